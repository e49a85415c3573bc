"""The JAX engine: one compiled program, data parallel."""

from typing import Any

import jax
import keras
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from wattmark.workloads.resnet50.checks import ReplicaState
from wattmark.workloads.resnet50.definition import IMAGE_SHAPE, LEARNING_RATE, MOMENTUM, synthetic_batch
from wattmark.workloads.resnet50.network import Tensor
from wattmark.workloads.resnet50.step import Arithmetic
from wattmark.workloads.worker import CannotRunError, wrong_device_count

AXIS = "replica"
State = dict[str, Any]


def _devices(settings: dict[str, Any]) -> list[Any]:
    if settings["device_kind"] == "cpu":
        jax.config.update("jax_num_cpu_devices", settings["devices"])
    try:
        devices = list(jax.devices(settings["device_kind"]))
    except (RuntimeError, AssertionError) as error:
        raise CannotRunError(wrong_device_count("JAX", 0, settings)) from error
    if len(devices) != settings["devices"]:
        raise CannotRunError(wrong_device_count("JAX", len(devices), settings))
    return devices


class JaxEngine:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.versions = {"jax": jax.__version__, "keras": keras.__version__}
        self._devices = _devices(settings)
        tf32 = settings["precision"] == "tf32"
        if tf32 or settings["precision"] == "fp32":
            jax.config.update("jax_default_matmul_precision", "tensorfloat32" if tf32 else "highest")
        self.arithmetic = Arithmetic(settings["precision"], use_fused_op=False)
        training = settings["mode"] == "training"

        mesh = Mesh(np.array(self._devices), (AXIS,))
        # Each device keeps its own copy of the state; the check shows that the copies stay equal.
        copied, split = PartitionSpec(), PartitionSpec(AXIS)
        weights = self.arithmetic.initial_weights
        model = {"weights": weights, "statistics": self.arithmetic.initial_statistics}
        state: State = {"steps": np.int32(0)}
        if training:
            state |= model | {"velocities": [np.zeros_like(weight) for weight in weights]}
        # In inference a step does not return the model: handing on 267 buffers would cost more
        # host time than a small batch takes on the GPU.
        self._state, self._fixed = jax.device_put(
            (state, {} if training else model), NamedSharding(mesh, copied)
        )
        self._batch = self._resident_batch(settings["batch_size"], NamedSharding(mesh, split))
        self._output: Tensor = None
        # A plain sharded jit would take batch-norm statistics over all replicas.
        on_each_device = jax.shard_map(
            self._train if training else self._infer,
            mesh=mesh,
            in_specs=(copied, copied, split, split),
            out_specs=(copied, copied),
            check_vma=False,
        )
        self._step = jax.jit(on_each_device, donate_argnums=0)

    def _resident_batch(self, batch_size: int, sharding: Any) -> tuple[Tensor, Tensor]:
        images, labels = [], []
        dtype = jax.numpy.dtype(self.arithmetic.compute_dtype)
        for replica, device in enumerate(self._devices):
            host_images, host_labels = synthetic_batch(batch_size, replica)
            images.append(jax.device_put(host_images.astype(dtype), device))
            labels.append(jax.device_put(host_labels, device))
        total = batch_size * len(self._devices)
        assemble = jax.make_array_from_single_device_arrays
        return assemble((total, *IMAGE_SHAPE), sharding, images), assemble((total,), sharding, labels)

    def _train(self, state: State, fixed: State, images: Tensor, labels: Tensor) -> tuple[State, Tensor]:
        arithmetic, weights = self.arithmetic, state["weights"]
        labels = arithmetic.labels_at(state["steps"], labels)
        loss_and_gradients = jax.value_and_grad(arithmetic.scaled_loss, has_aux=True)
        (loss, statistics), local = loss_and_gradients(weights, state["statistics"], images, labels)
        gradients = arithmetic.gradients(jax.lax.psum(local, AXIS), weights, len(self._devices))
        velocities = jax.tree.map(lambda v, g: MOMENTUM * v + g, state["velocities"], gradients)
        weights = jax.tree.map(
            lambda w, v, g: w - LEARNING_RATE * (g + MOMENTUM * v), weights, velocities, gradients
        )
        state = {"steps": state["steps"] + 1, "weights": weights, "velocities": velocities}
        return {**state, "statistics": statistics}, loss / arithmetic.loss_scale

    def _infer(self, state: State, fixed: State, images: Tensor, labels: Tensor) -> tuple[State, Tensor]:
        logits = self.arithmetic.logits(fixed["weights"], fixed["statistics"], images)
        return {"steps": state["steps"] + 1}, logits

    def step(self) -> None:
        self._state, self._output = self._step(self._state, self._fixed, *self._batch)

    def synchronise(self) -> None:
        jax.block_until_ready((self._state["steps"], self._output))

    def replicas(self) -> list[ReplicaState]:
        def on(device: Any, array: Tensor) -> Any:
            return next(np.array(shard.data) for shard in array.addressable_shards if shard.device == device)

        state = self._fixed | self._state
        return [
            ReplicaState(
                steps=int(on(device, state["steps"])),
                output=on(device, self._output),
                weights=[on(device, weight) for weight in state["weights"]],
                statistics=[on(device, statistic) for statistic in state["statistics"]],
            )
            for device in self._devices
        ]
