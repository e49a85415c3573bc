"""The product on PyTorch: one call of the vendor's library, which writes over its last result."""

from functools import partial
from typing import Any

import torch

from wattmark.backends.errors import UnavailableError
from wattmark.worker.engines.base import Settings
from wattmark.worker.engines.pytorch import ENGINE, dtype_of
from wattmark.workloads.matmul.definition import Inputs, Matrix

FP8_SIZE_MULTIPLE = 16


def _fp8_dtype(device: Any) -> Any:
    """Both have four bits of exponent and three of mantissa. The MI300 has only its own."""
    is_mi300 = torch.version.hip and torch.cuda.get_device_properties(device).gcnArchName.startswith("gfx94")
    return torch.float8_e4m3fnuz if is_mi300 else torch.float8_e4m3fn


class Product:
    def __init__(self, device: Any, given: Inputs, precision: str, variant: str) -> None:
        ENGINE.use_precision(precision)
        if precision == "fp8" and given.size % FP8_SIZE_MULTIPLE:
            raise UnavailableError(f"An fp8 product needs a size that is a multiple of {FP8_SIZE_MULTIPLE}.")
        dtype = torch.bfloat16 if precision == "fp8" else dtype_of(precision)  # of the result
        left, right, bias = (torch.from_numpy(array).to(device) for array in given.to_send(precision))
        stacking = torch.arange(given.size, device=device) % len(left)
        bias, self._is_dense = bias.to(dtype), variant == "dense"
        self._product = torch.empty((given.size, given.size), dtype=dtype, device=device)
        if precision == "fp8":
            # The matrix units take the right matrix only by columns. Not every device can index fp8 itself.
            fp8, one = _fp8_dtype(device), torch.ones((), device=device)
            left, right = (block.to(fp8).view(torch.uint8)[stacking] for block in (left, right))
            operands = left.view(fp8), right.T.contiguous().view(fp8).T, one, one
            self._multiply = partial(
                torch._scaled_mm, *operands, bias if self._is_dense else None, None, dtype
            )
        else:
            left, right = (block.to(dtype)[stacking] for block in (left, right))
            multiply = partial(torch.addmm, bias) if self._is_dense else torch.mm
            self._multiply = partial(multiply, left, right)

    def step(self) -> None:
        self._multiply(out=self._product)
        if self._is_dense:
            self._product.relu_()

    def wait(self) -> None:
        ENGINE.wait()

    def rows(self, indices: list[int]) -> Matrix:
        rows: Matrix = self._product[indices].cpu().double().numpy()
        return rows


class Port:
    def __init__(self, settings: Settings) -> None:
        self.versions = ENGINE.versions()
        (self._device,) = ENGINE.open_devices(settings)

    def product(self, given: Inputs, precision: str, variant: str) -> Product:
        return Product(self._device, given, precision, variant)
