"""A forward pass in NumPy's float64, sharing no code with the engines, to check their answers against."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wattmark.workloads.cifar10.definition import LRN_ALPHA, LRN_BETA, LRN_BIAS, LRN_RADIUS

Values = NDArray[Any]


def _convolve(x: Values, kernel: Values, bias: Values) -> Values:
    patches = sliding_window_view(np.pad(x, [(0, 0), (2, 2), (2, 2), (0, 0)]), (5, 5), axis=(1, 2))
    return np.asarray(np.maximum(np.tensordot(patches, kernel, axes=([4, 5, 3], [0, 1, 2])) + bias, 0))


def _pool(x: Values) -> Values:
    padded = np.pad(x, [(0, 0), (0, 1), (0, 1), (0, 0)], constant_values=-np.inf)
    return np.asarray(sliding_window_view(padded, (3, 3), axis=(1, 2))[:, ::2, ::2].max(axis=(4, 5)))


def normalise(x: Values) -> Values:
    channels = np.arange(x.shape[-1])
    is_near = np.abs(channels[:, None] - channels) <= LRN_RADIUS
    return np.asarray(x / (LRN_BIAS + LRN_ALPHA * (x**2 @ is_near)) ** LRN_BETA)


def logits(weights: list[Values], images: Values) -> Values:
    x = normalise(_pool(_convolve(images.astype(np.float64), *weights[0:2])))
    x = _pool(normalise(_convolve(x, *weights[2:4]))).reshape(len(images), -1)
    x = np.maximum(x @ weights[4] + weights[5], 0)
    x = np.maximum(x @ weights[6] + weights[7], 0)
    return np.asarray(x @ weights[8] + weights[9])
