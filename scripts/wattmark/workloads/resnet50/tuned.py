"""The tuned step: the same network and arithmetic in JAX itself, laid out for a GPU."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
from jax import lax

from wattmark.worker.engines.base import Tensor
from wattmark.worker.replicas import Array
from wattmark.workloads.resnet50 import definition, tuned_stem
from wattmark.workloads.resnet50.definition import BATCH_NORM_DECAY, BATCH_NORM_EPSILON, CLASSES, STAGES
from wattmark.workloads.resnet50.training import Training


class _Pass:
    """One forward pass. It takes the variables in the definition's order."""

    def __init__(self, weights: list[Tensor], statistics: list[Tensor], training: bool, as_products: bool):
        self._weights: Iterator[Tensor] = iter(weights)
        self._statistics: Iterator[Tensor] = iter(statistics)
        self._training, self._as_products = training, as_products
        self.statistics: list[Tensor] = []

    def _weight_for(self, x: Tensor) -> Tensor:
        return next(self._weights).astype(x.dtype)

    def _normalised(self, x: Tensor) -> Tensor:
        gamma, beta, wide = next(self._weights), next(self._weights), x.astype(jnp.float32)
        mean, variance = moving = next(self._statistics), next(self._statistics)
        if self._training:
            mean = wide.mean(axis=(0, 1, 2))
            variance = jnp.maximum(jnp.square(wide).mean(axis=(0, 1, 2)) - jnp.square(mean), 0)
            count = x.size // x.shape[-1]
            for old, new in zip(moving, (mean, variance * (count / (count - 1))), strict=True):
                self.statistics.append(old * BATCH_NORM_DECAY + new * (1 - BATCH_NORM_DECAY))
        scale = gamma * lax.rsqrt(variance + BATCH_NORM_EPSILON)
        return (wide * scale + (beta - mean * scale)).astype(x.dtype)

    def _layer(self, x: Tensor) -> Tensor:
        kernel = self._weight_for(x)
        if self._as_products and len(kernel) == 1:
            return self._normalised((x.reshape(-1, x.shape[-1]) @ kernel[0, 0]).reshape(*x.shape[:3], -1))
        return self._normalised(
            lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=tuned_stem.LAYOUTS)
        )

    def logits(self, images: Tensor) -> Tensor:
        x = self._normalised(tuned_stem.convolve(images, self._weight_for(images)))
        x = tuned_stem.max_pool(jax.nn.relu(x))
        for _, blocks, stride in STAGES:
            # Both of a stage's strided convolutions are 1x1, so they read the same pixels.
            x = lax.slice(x, (0, 0, 0, 0), x.shape, (1, stride, stride, 1))
            for block in range(blocks):
                shortcut = self._layer(x) if block == 0 else x
                x = jax.nn.relu(self._layer(jax.nn.relu(self._layer(x))))
                x = jax.nn.relu(shortcut + self._layer(x))
        x = x.mean(axis=(1, 2))
        return (x @ self._weight_for(x) + self._weight_for(x)).astype(jnp.float32)


class TunedArithmetic(Training):
    def __init__(
        self, precision: str, keeps_channels_last: bool, variables: list[Array] | None = None
    ) -> None:
        super().__init__(
            precision, *definition.weights_and_statistics(variables or definition.initial_weights())
        )
        # Without matrix units, the vendor's product is much faster than its 1x1 convolution.
        self._as_products = keeps_channels_last and precision == "fp32"
        self._folded_channels = 12 if precision == "fp32" else 16  # matrix units take multiples of 8

    def laid_out(self, images: Tensor) -> Tensor:
        return jax.jit(tuned_stem.fold_images, static_argnums=1)(images, self._folded_channels)

    def logits(self, weights: list[Tensor], statistics: list[Tensor], images: Tensor) -> Tensor:
        return _Pass(weights, statistics, training=False, as_products=self._as_products).logits(images)

    def scaled_loss(
        self, weights: list[Tensor], statistics: list[Tensor], images: Tensor, labels: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        forward = _Pass(weights, statistics, training=True, as_products=self._as_products)
        log_likelihoods = jax.nn.log_softmax(forward.logits(images))
        losses = -jnp.sum(log_likelihoods * jax.nn.one_hot(labels, CLASSES), axis=-1)
        return losses.mean() * self.loss_scale, forward.statistics
