"""The JAX engine: one compiled program, data parallel."""

from functools import partial
from typing import Any

import jax
import keras
import numpy as np

from wattmark.workloads.engines import on_jax
from wattmark.workloads.engines.on_jax import AXIS, State, Tensor
from wattmark.workloads.resnet50.checks import ReplicaState
from wattmark.workloads.resnet50.definition import LEARNING_RATE, MOMENTUM, synthetic_batch
from wattmark.workloads.resnet50.step import Arithmetic


class JaxEngine:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.versions = {"jax": jax.__version__, "keras": keras.__version__}
        self._devices = on_jax.open_devices(settings)
        on_jax.use_precision(settings["precision"])
        self.arithmetic = Arithmetic(settings["precision"], use_fused_op=False)

        weights = self.arithmetic.initial_weights
        model = {"weights": weights, "statistics": self.arithmetic.initial_statistics}
        batch_of = partial(synthetic_batch, settings["batch_size"])
        batch = on_jax.resident_batch(self._devices, batch_of, self.arithmetic.compute_dtype)
        state: State = {"steps": np.int32(0)}
        if settings["mode"] == "training":
            state |= model | {"velocities": [np.zeros_like(weight) for weight in weights]}
            self._program = on_jax.DataParallel(self._devices, self._train, state, {}, batch)
        else:
            self._program = on_jax.DataParallel(self._devices, self._infer, state, model, batch)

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
        self._program.step()

    def synchronise(self) -> None:
        self._program.synchronise()

    def replicas(self) -> list[ReplicaState]:
        return [ReplicaState.of(held) for held in self._program.held("steps", "weights", "statistics")]
