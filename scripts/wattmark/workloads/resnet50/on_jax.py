"""The port to JAX: one compiled program, data parallel."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from wattmark.worker.engines import jax as on_jax
from wattmark.worker.engines.base import Settings, Tensor
from wattmark.worker.engines.jax import AXIS, ENGINE, DataParallel, State
from wattmark.worker.replicas import Array, Batch
from wattmark.workloads.resnet50.definition import LEARNING_RATE, MOMENTUM, initial_weights, synthetic_batch
from wattmark.workloads.resnet50.training import Training
from wattmark.workloads.resnet50.tuned import TunedArithmetic


def _keeps_channels_last(device: Any) -> bool:
    """In every precision. Elsewhere a matrix product between convolutions would cost two transposes."""
    is_nvidia = "cuda" in device.client.platform_version
    return device.platform == "cpu" or (is_nvidia and float(device.compute_capability) >= 9)


class Port:
    def __init__(self, settings: Settings) -> None:
        self.versions = ENGINE.versions()
        with ThreadPoolExecutor() as pool:  # the random numbers are drawn while the devices start
            first_batch = [pool.submit(synthetic_batch, settings["batch_size"], 0)]
            drawn = pool.submit(initial_weights) if settings.get("tuned") else None
            self._devices = ENGINE.open_devices(settings)
            ENGINE.use_precision(settings["precision"])
            self.arithmetic = self._arithmetic(settings, drawn.result() if drawn else None)
        options = on_jax.quick_compile_options() if settings.get("tuned") else {}

        def batch_of(replica: int) -> Batch:
            return synthetic_batch(settings["batch_size"], replica) if replica else first_batch.pop().result()

        weights = self.arithmetic.initial_weights
        model = {"weights": weights, "statistics": self.arithmetic.initial_statistics}
        images, labels = on_jax.resident_batch(self._devices, batch_of, self.arithmetic.compute_dtype)
        batch = [self.arithmetic.laid_out(images), labels]
        state: State = {"steps": np.int32(0)}
        if settings["mode"] == "training":
            state |= model | {"velocities": [np.zeros_like(weight) for weight in weights]}
            self.program = DataParallel(self._devices, self._train, state, {}, batch, options)
        else:
            self.program = DataParallel(self._devices, self._infer, state, model, batch, options)

    def _arithmetic(self, settings: Settings, variables: list[Array] | None) -> Training:
        if settings.get("tuned"):
            return TunedArithmetic(settings["precision"], _keeps_channels_last(self._devices[0]), variables)
        import keras  # it takes seconds

        from wattmark.workloads.resnet50.step import Arithmetic

        self.versions["keras"] = keras.__version__
        return Arithmetic(settings["precision"], use_fused_op=False)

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
