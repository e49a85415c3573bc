"""JAX, and one program run on each of its devices."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from wattmark.backends.errors import NoDeviceError
from wattmark.worker.engines import base
from wattmark.worker.engines.base import Settings, Tensor
from wattmark.worker.replicas import BatchOf, ReplicaState

jax = base.ImportedOnUse("jax")

AXIS = "replica"
PRODUCT_PRECISIONS = {"fp64": "highest", "fp32": "highest", "tf32": "tensorfloat32"}
# XLA's trials of kernels of its own take most of a cold start, and on an H100 gain nothing on the vendor's.
SLOW_TO_COMPILE = ("xla_gpu_enable_triton_gemm", "xla_gpu_experimental_enable_fusion_autotuner")
State = dict[str, Any]
ReplicaStep = Callable[[State, State, Tensor, Tensor], tuple[State, Tensor]]


class Jax(base.Engine):
    title = "JAX"
    package = "jax"
    rank = 2
    distributions = ("jax", "jaxlib", "keras")
    xla = True
    little_memory = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def environment(self, settings: Settings, cache: Path, vendor: str | None) -> dict[str, str]:
        share = "XLA_PYTHON_CLIENT_MEM_FRACTION"
        return {
            **base.keras_environment("jax", cache),
            **base.tf32_switch(settings),
            # Naming the platform makes JAX fail where it would fall back to the CPU.
            "JAX_PLATFORMS": {"nvidia": "cuda", "amd": "rocm", None: "cpu"}[vendor],
            "JAX_COMPILATION_CACHE_DIR": str(cache / "jax"),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            # JAX's own 75% would halve the largest batch; the rest is for NCCL and the driver.
            share: settings.get("env", {}).get(share, "0.9"),
        }

    def open_devices(self, settings: Settings) -> list[Any]:
        if settings["device_kind"] == "cpu":
            jax.config.update("jax_num_cpu_devices", settings["devices"])
        try:
            devices = list(jax.devices(settings["device_kind"]))
        except (RuntimeError, AssertionError) as error:
            raise NoDeviceError(self.title, 0, settings) from error
        if len(devices) != settings["devices"]:
            raise NoDeviceError(self.title, len(devices), settings)
        return devices

    def use_precision(self, precision: str) -> None:
        jax.config.update("jax_default_matmul_precision", PRODUCT_PRECISIONS.get(precision))

    def compiled(self, function: Callable[..., Any], xla: bool = True) -> Any:
        return jax.jit(function)

    def wait(self, *results: Tensor) -> None:
        jax.block_until_ready(results)

    def trial(self, device: Any) -> float:
        ones = (jax.numpy.ones(shape, device=device) for shape in base.TRIAL_SHAPES)
        return float(self.compiled(base.keras_trial)(*ones))


ENGINE = Jax()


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


def _sharding(devices: list[Any], *split_over: str) -> Any:
    mesh = jax.sharding.Mesh(np.array(devices), (AXIS,))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*split_over))


def resident_batch(devices: list[Any], batch_of: BatchOf, dtype: str) -> list[Tensor]:
    """Images and labels, split over the devices. The host holds one replica's at a time."""
    images, labels = [], []
    for replica, device in enumerate(devices):
        host_images, host_labels = batch_of(replica)
        images.append(jax.device_put(host_images.astype(jax.numpy.dtype(dtype)), device))
        labels.append(jax.device_put(host_labels, device))
    return [
        jax.make_array_from_single_device_arrays(
            (len(parts[0]) * len(parts), *parts[0].shape[1:]), _sharding(devices, AXIS), parts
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
        on_all = _sharding(devices)
        copied, split = on_all.spec, jax.sharding.PartitionSpec(AXIS)
        self._devices, self._batch = devices, batch
        self._state, self._fixed = jax.device_put((state, fixed), on_all)
        self._output: Tensor = None
        # A plain sharded jit would take batch-norm statistics over all replicas.
        on_each_device = jax.shard_map(
            step,
            mesh=on_all.mesh,
            in_specs=(copied, copied, split, split),
            out_specs=(copied, copied),
            check_vma=False,
        )
        self._step = jax.jit(on_each_device, donate_argnums=0, compiler_options=compiler_options)

    def step(self) -> None:
        self._state, self._output = self._step(self._state, self._fixed, *self._batch)

    def wait(self) -> None:
        ENGINE.wait(self._state["steps"], self._output)

    def replicas(self) -> list[ReplicaState]:
        held = self._fixed | self._state
        wanted = held["steps"], self._output, held["weights"], held.get("statistics", [])

        def on(device: Any) -> ReplicaState:
            def copy(array: Tensor) -> Any:
                return next(np.array(part.data) for part in array.addressable_shards if part.device == device)

            steps, *arrays = jax.tree.map(copy, wanted)
            return ReplicaState(int(steps), *arrays)

        return [on(device) for device in self._devices]
