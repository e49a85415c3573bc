"""AdamW on fp32 weights, in one kernel that reads a 16-bit gradient and writes the model's 16-bit copy."""

import torch
import triton
import triton.language as tl

from wattmark.worker.engines.base import Tensor

BLOCK = 1024


@triton.jit
def _adamw(
    weights, means, squares, gradients, copies, count, kept, rate, square_correction, epsilon,
    FIRST_BETA: tl.constexpr, SECOND_BETA: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    gradient = tl.load(gradients + at, inside, 0).to(tl.float32)
    mean = FIRST_BETA * tl.load(means + at, inside, 0) + (1 - FIRST_BETA) * gradient
    square = SECOND_BETA * tl.load(squares + at, inside, 0) + (1 - SECOND_BETA) * gradient * gradient
    weight = kept * tl.load(weights + at, inside, 0) - rate * mean / (
        tl.sqrt(square * square_correction) + epsilon
    )
    tl.store(means + at, mean, inside)
    tl.store(squares + at, square, inside)
    tl.store(weights + at, weight, inside)
    tl.store(copies + at, weight, inside)


class MixedAdamW:
    """Its options are those of torch.optim.AdamW."""

    def __init__(
        self,
        weights: list[Tensor],
        copies: list[Tensor],
        lr: float,
        betas: tuple[float, float],
        eps: float,
        weight_decay: float,
    ) -> None:
        self._states = [(weight, torch.zeros_like(weight), torch.zeros_like(weight)) for weight in weights]
        self._copies, self._steps = copies, 0
        self._rate, self._betas, self._epsilon, self._kept = lr, betas, eps, 1 - lr * weight_decay

    def step(self) -> None:
        self._steps += 1
        first, second = (1 / (1 - beta**self._steps) for beta in self._betas)
        factors = self._kept, self._rate * first, second, self._epsilon
        for state, copy in zip(self._states, self._copies, strict=True):
            count = copy.numel()
            _adamw[(triton.cdiv(count, BLOCK),)](
                *state, copy.grad, copy.data, count, *factors, *self._betas, BLOCK
            )

    def zero_grad(self) -> None:
        for copy in self._copies:
            copy.grad = None
