"""One replica's arithmetic as pure functions. The engines add devices, compilation and the all-reduce."""

from typing import Any, Protocol

import keras
from keras import ops

from wattmark.workloads.resnet50 import definition, network
from wattmark.workloads.resnet50.checks import ReplicaState
from wattmark.workloads.resnet50.network import Tensor


class Engine(Protocol):
    arithmetic: "Arithmetic"
    versions: dict[str, str]

    def step(self) -> None:
        """Enqueue one step on every device, without waiting for it."""

    def synchronise(self) -> None: ...

    def replicas(self) -> list[ReplicaState]: ...


class Arithmetic:
    def __init__(self, precision: str, use_fused_op: bool) -> None:
        self.model, variables = network.build(precision, use_fused_op)
        self.compute_dtype: str = keras.config.dtype_policy().compute_dtype
        self.loss_scale = definition.FP16_LOSS_SCALE if precision == "fp16" else 1.0
        initial = dict(zip(map(id, variables), definition.initial_weights(), strict=True))
        self.initial_weights = [initial[id(variable)] for variable in self.model.trainable_variables]
        self.initial_statistics = [initial[id(variable)] for variable in self.model.non_trainable_variables]
        self.decays = [
            0.0 if variable.name in ("gamma", "beta") else definition.WEIGHT_DECAY
            for variable in self.model.trainable_variables
        ]

    def logits(self, weights: list[Tensor], statistics: list[Tensor], images: Tensor) -> Tensor:
        return ops.cast(self.model.stateless_call(weights, statistics, images, training=False)[0], "float32")

    @staticmethod
    def labels_at(step: Tensor, labels: Tensor) -> Tensor:
        return (labels + step % definition.CLASSES * definition.LABEL_STRIDE) % definition.CLASSES

    def scaled_loss(
        self, weights: list[Tensor], statistics: list[Tensor], images: Tensor, labels: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The mean cross-entropy times the loss scale, and the new batch-norm statistics."""
        logits, statistics = self.model.stateless_call(weights, statistics, images, training=True)
        log_likelihoods = ops.log_softmax(ops.cast(logits, "float32"))
        losses = -ops.sum(log_likelihoods * ops.one_hot(labels, definition.CLASSES, dtype="float32"), axis=-1)
        return ops.mean(losses) * self.loss_scale, statistics

    def gradients(self, summed: list[Tensor], weights: list[Tensor], replicas: int) -> list[Tensor]:
        """From the replicas' summed, scaled gradients to their mean, with weight decay."""
        factor = 1 / (self.loss_scale * replicas)
        means: list[Any] = summed if factor == 1 else [gradient * factor for gradient in summed]
        return [
            gradient + decay * weight if decay else gradient
            for gradient, weight, decay in zip(means, weights, self.decays, strict=True)
        ]
