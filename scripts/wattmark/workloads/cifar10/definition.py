"""The network's constants, and its seeded weights and data. NumPy only, so both engines start alike."""

import numpy as np
from numpy.typing import NDArray

from wattmark.workloads.engines.checks import Array

IMAGE_SHAPE = (24, 24, 3)
CLASSES = 10
# Each layer's kernel, the deviation of its first weights and its first bias, as the tutorial has them.
LAYERS = (
    ((5, 5, 3, 64), 0.05, 0.0),
    ((5, 5, 64, 64), 0.05, 0.1),
    ((6 * 6 * 64, 384), 0.04, 0.1),
    ((384, 192), 0.04, 0.1),
    ((192, CLASSES), 1 / 192, 0.0),
)
LRN_RADIUS, LRN_BIAS, LRN_ALPHA, LRN_BETA = 4, 1.0, 0.001 / 9, 0.75
LEARNING_RATE = 0.01  # a tenth of the tutorial's, so that a batch of one image is stable too
# Training starts again after this many steps, so that the last hour of a run does the work of its first
# second. Left alone, the network learns its batch by heart; given changing labels, its ReLUs die.
RESTART_STEPS = 500
FP16_LOSS_SCALE = 128.0
DTYPES = {"fp32": "float32", "tf32": "float32", "fp16": "float16", "bf16": "bfloat16"}


def initial_weights() -> list[Array]:
    """Each layer's kernel, then its bias."""
    random = np.random.default_rng(0)
    weights = []
    for shape, deviation, bias in LAYERS:
        weights.append(random.standard_normal(shape, np.float32) * np.float32(deviation))
        weights.append(np.full(shape[-1], bias, np.float32))
    return weights


def synthetic_batch(batch_size: int, replica: int) -> tuple[Array, NDArray[np.int32]]:
    """A replica's images and labels. The first images are the same at any batch size."""
    random = np.random.default_rng([1, replica])
    images = random.standard_normal((batch_size, *IMAGE_SHAPE), np.float32)
    return images, random.integers(CLASSES, size=batch_size, dtype=np.int32)
