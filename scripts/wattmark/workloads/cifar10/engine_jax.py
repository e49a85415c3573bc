"""The JAX engine: a step is one compiled program, data parallel."""

from functools import partial
from typing import Any

import jax
import numpy as np

from wattmark.workloads.cifar10.definition import initial_weights, synthetic_batch
from wattmark.workloads.cifar10.jax_ops import OPS
from wattmark.workloads.cifar10.network import Network, normalise
from wattmark.workloads.engines import on_jax
from wattmark.workloads.engines.checks import ReplicaState
from wattmark.workloads.engines.on_jax import AXIS, DataParallel, State, Tensor

_copied = jax.jit(lambda weights: [jax.numpy.copy(weight) for weight in weights])


class JaxProgram(DataParallel):
    def restart(self) -> None:
        self._state["weights"] = _copied(self._fixed["initial"])  # a step uses up the weights it is given

    def replicas(self) -> list[ReplicaState]:
        return [ReplicaState.of(held) for held in self.held("steps", "weights")]


class JaxEngine:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.versions = {"jax": jax.__version__}
        self._devices = on_jax.open_devices(settings)
        on_jax.use_precision(settings["precision"])
        self._network = Network(settings["precision"], partial(normalise, ops=OPS), OPS)

    def program(self, mode: str, batch_size: int) -> JaxProgram:
        batch = on_jax.resident_batch(
            self._devices, partial(synthetic_batch, batch_size), self._network.dtype
        )
        counter: State = {"steps": np.int32(0)}
        model: State = {"weights": initial_weights()}
        if mode == "training":
            options = on_jax.quick_compile_options()  # inference is so short that XLA's own products pay
            return JaxProgram(
                self._devices, self._train, counter | model, {"initial": initial_weights()}, batch, options
            )
        return JaxProgram(self._devices, self._infer, counter, model, batch)

    def _train(self, state: State, fixed: State, images: Tensor, labels: Tensor) -> tuple[State, Tensor]:
        differentiate = jax.grad(self._network.scaled_loss, has_aux=True)
        local, logits = differentiate(state["weights"], images, labels)
        rate = self._network.rate(len(self._devices))
        weights = jax.tree.map(lambda w, g: w - rate * g, state["weights"], jax.lax.psum(local, AXIS))
        return {"steps": state["steps"] + 1, "weights": weights}, logits

    def _infer(self, state: State, fixed: State, images: Tensor, labels: Tensor) -> tuple[State, Tensor]:
        return {"steps": state["steps"] + 1}, self._network.logits(fixed["weights"], images)
