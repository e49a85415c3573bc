"""The product's inputs, its cost and its check. NumPy only, so all engines multiply the same numbers."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wattmark.worker.errors import WrongAnswerError

Matrix = NDArray[Any]

ELEMENT_BYTES = {"fp64": 8, "fp32": 4, "tf32": 4, "fp16": 2, "bf16": 2, "fp8": 1}
# Of a row, with the rounding of the inputs. The fp32 bound is one that TF32 arithmetic fails.
TOLERANCE = {"fp64": 1e-12, "fp32": 3e-5, "tf32": 3e-3, "fp16": 2e-3, "bf16": 2e-2, "fp8": 8e-2}
BLOCK_ROWS = 251  # a prime, so that the repeats line up with no library's tiles
SAMPLED_ROWS = 16


@dataclass(frozen=True, eq=False)
class Inputs:
    """The device makes each matrix by stacking its block, so the host never holds a whole one."""

    left_block: Matrix
    right_block: Matrix
    bias: Matrix

    @property
    def size(self) -> int:
        return len(self.bias)

    def to_send(self, precision: str) -> list[Matrix]:
        dtype = np.float64 if precision == "fp64" else np.float32
        return [array.astype(dtype) for array in (self.left_block, self.right_block, self.bias)]


@functools.lru_cache(maxsize=1)
def inputs(size: int) -> Inputs:
    random = np.random.default_rng([2, size])
    left, right = random.standard_normal((2, min(BLOCK_ROWS, size), size))
    # As large as the product's elements, so that the check notices its absence in any precision.
    return Inputs(left, right, random.standard_normal(size) * size**0.5)


def operations(size: int) -> int:
    return 2 * size**3 - size**2


def needed_bytes(size: int, precision: str, device_kind: str) -> int:
    """Two inputs and the product. A CPU widens 16-bit copies to fp32, and its libraries repack an input."""
    element_bytes = ELEMENT_BYTES[precision]
    if device_kind == "gpu":
        return (2 * element_bytes + max(element_bytes, 2)) * size**2  # the product of fp8 is in bf16
    return (4 * element_bytes + (12 if element_bytes == 2 else 0)) * size**2


def sampled_rows(size: int) -> list[int]:
    """With the first and the last, where a tiled kernel has its edge cases."""
    between = np.random.default_rng(size).choice(np.arange(1, size - 1), SAMPLED_ROWS - 2, replace=False)
    return [0, *sorted(map(int, between)), size - 1]


@functools.lru_cache(maxsize=2)  # every precision has the same
def reference_rows(given: Inputs, variant: str) -> Matrix:
    period = len(given.left_block)
    left = given.left_block[np.array(sampled_rows(given.size)) % period]
    # Elements that meet the same row of the right block are added first.
    folded = np.pad(left, [(0, 0), (0, -given.size % period)]).reshape(len(left), -1, period).sum(axis=1)
    # Not `@`: the threads of NumPy's BLAS would still be spinning during the next burst.
    product: Matrix = np.einsum("ik,kj->ij", folded, given.right_block)
    return np.maximum(product + given.bias, 0) if variant == "dense" else product


def check_rows(rows: Matrix, given: Inputs, variant: str, precision: str) -> str:
    reference = reference_rows(given, variant)
    scale = np.sqrt(np.mean(reference**2))  # of all rows, since a ReLU can leave little of a short one
    errors = np.sqrt(np.mean((rows.astype(np.float64) - reference) ** 2, axis=1)) / scale
    if not errors.max() <= TOLERANCE[precision]:
        raise WrongAnswerError(
            f"A row of the {variant} product of size {given.size} is off by {errors.max():.1e}; "
            f"{precision} allows {TOLERANCE[precision]:.0e}."
        )
    return f"{len(rows)} rows within {errors.max():.1e} of float64"
