"""What the steps of all engines share. It imports no framework."""

from abc import ABC, abstractmethod
from typing import Any

from wattmark.worker.engines.base import DTYPES, Tensor
from wattmark.worker.replicas import Array
from wattmark.workloads.resnet50 import definition


class Recipe:
    """Where training starts, and the constants of its steps."""

    def __init__(self, precision: str, weights: list[Array], statistics: list[Array]) -> None:
        self.compute_dtype = DTYPES[precision]
        self.loss_scale = definition.FP16_LOSS_SCALE if precision == "fp16" else 1.0
        self.initial_weights, self.initial_statistics = weights, statistics
        # Batch norm is excepted: it has every vector but the classifier's bias.
        self.decays = [
            definition.WEIGHT_DECAY if weight.shape[-1] == definition.CLASSES or weight.ndim > 1 else 0.0
            for weight in weights
        ]

    @staticmethod
    def labels_at(step: Tensor, labels: Tensor) -> Tensor:
        return (labels + step % definition.CLASSES * definition.LABEL_STRIDE) % definition.CLASSES


class Training(Recipe, ABC):
    """One replica's arithmetic as pure functions. The engines add devices, compilation and the all-reduce."""

    @abstractmethod
    def logits(self, weights: list[Tensor], statistics: list[Tensor], images: Tensor) -> Tensor: ...

    @abstractmethod
    def scaled_loss(
        self, weights: list[Tensor], statistics: list[Tensor], images: Tensor, labels: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The mean cross-entropy times the loss scale, and the new batch-norm statistics."""

    def laid_out(self, images: Tensor) -> Tensor:
        """The resident batch, as the two functions above take it."""
        return images

    def gradients(self, summed: list[Tensor], weights: list[Tensor], replicas: int) -> list[Tensor]:
        """From the replicas' summed, scaled gradients to their mean, with weight decay."""
        factor = 1 / (self.loss_scale * replicas)
        means: list[Any] = summed if factor == 1 else [gradient * factor for gradient in summed]
        return [
            gradient + decay * weight if decay else gradient
            for gradient, weight, decay in zip(means, weights, self.decays, strict=True)
        ]
