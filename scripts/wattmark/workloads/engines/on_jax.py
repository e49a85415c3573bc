"""JAX's devices, and one program run on each of them."""

import functools
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from wattmark.workloads.worker import CannotRunError, wrong_device_count

AXIS = "replica"
MATMUL_PRECISIONS = {"fp64": "highest", "fp32": "highest", "tf32": "tensorfloat32"}
# XLA's trials of kernels of its own take most of a cold start, and on an H100 gain nothing on the vendor's.
SLOW_TO_COMPILE = ("xla_gpu_enable_triton_gemm", "xla_gpu_experimental_enable_fusion_autotuner")
Tensor = Any
State = dict[str, Any]
ReplicaStep = Callable[[State, State, Tensor, Tensor], tuple[State, Tensor]]


def open_devices(settings: dict[str, Any]) -> list[Any]:
    if settings["device_kind"] == "cpu":
        jax.config.update("jax_num_cpu_devices", settings["devices"])
    try:
        devices = list(jax.devices(settings["device_kind"]))
    except (RuntimeError, AssertionError) as error:
        raise CannotRunError(wrong_device_count("JAX", 0, settings)) from error
    if len(devices) != settings["devices"]:
        raise CannotRunError(wrong_device_count("JAX", len(devices), settings))
    return devices


def use_precision(precision: str) -> None:
    """Left to itself, JAX computes fp32 as TF32."""
    jax.config.update("jax_default_matmul_precision", MATMUL_PRECISIONS.get(precision))


@functools.cache
def quick_compile_options() -> dict[str, bool]:
    """Those that this version of XLA knows, and that the user's own flags leave open."""

    def is_known(option: str) -> bool:
        try:
            jax.jit(lambda: 0, compiler_options={option: False}).lower().compile()
        except RuntimeError:
            return False
        return True

    users = os.environ.get("XLA_FLAGS", "")
    return {option: False for option in SLOW_TO_COMPILE if option not in users and is_known(option)}


def resident_batch(
    devices: list[Any], batch_of: Callable[[int], tuple[Any, Any]], dtype: str
) -> list[Tensor]:
    """Images and labels, split over the devices. The host holds one replica's at a time."""
    images, labels = [], []
    for replica, device in enumerate(devices):
        host_images, host_labels = batch_of(replica)
        images.append(jax.device_put(host_images.astype(jax.numpy.dtype(dtype)), device))
        labels.append(jax.device_put(host_labels, device))
    split = NamedSharding(Mesh(np.array(devices), (AXIS,)), PartitionSpec(AXIS))
    return [
        jax.make_array_from_single_device_arrays(
            (len(parts[0]) * len(parts), *parts[0].shape[1:]), split, parts
        )
        for parts in (images, labels)
    ]


class DataParallel:
    """Each device keeps its own copy of the state; a workload's check shows that the copies stay equal.

    A step returns `state` and not `fixed`: handing on a model's buffers in inference would cost more
    host time than a small batch takes on the GPU.
    """

    def __init__(
        self,
        devices: list[Any],
        step: ReplicaStep,
        state: State,
        fixed: State,
        batch: list[Tensor],
        compiler_options: dict[str, bool] | None = None,
    ) -> None:
        mesh = Mesh(np.array(devices), (AXIS,))
        copied, split = PartitionSpec(), PartitionSpec(AXIS)
        self._devices, self._batch = devices, batch
        self._state, self._fixed = jax.device_put((state, fixed), NamedSharding(mesh, copied))
        self._output: Tensor = None
        # A plain sharded jit would take batch-norm statistics over all replicas.
        on_each_device = jax.shard_map(
            step,
            mesh=mesh,
            in_specs=(copied, copied, split, split),
            out_specs=(copied, copied),
            check_vma=False,
        )
        self._step = jax.jit(on_each_device, donate_argnums=0, compiler_options=compiler_options)

    def step(self) -> None:
        self._state, self._output = self._step(self._state, self._fixed, *self._batch)

    def synchronise(self) -> None:
        jax.block_until_ready((self._state["steps"], self._output))

    def held(self, *names: str) -> list[State]:
        """Each device's copy of these parts of the state, and its last `output`, on the host."""
        wanted = {name: (self._fixed | self._state)[name] for name in names} | {"output": self._output}

        def on(device: Any) -> Any:
            def copy(array: Tensor) -> Any:
                return next(np.array(part.data) for part in array.addressable_shards if part.device == device)

            return jax.tree.map(copy, wanted)

        return [on(device) for device in self._devices]
