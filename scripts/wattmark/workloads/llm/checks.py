"""Is the answer right? Each check returns what it saw, or raises WrongAnswerError."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from wattmark.worker.engines.base import Tensor
from wattmark.worker.errors import WrongAnswerError

# Relative errors, for a model of up to 16 layers. They add up as the root of a deeper one's depth.
TOLERANCE = {"fp32": 1e-4, "tf32": 1e-2, "fp16": 1e-2, "bf16": 8e-2}


def quick_attention() -> Any:
    """A context for work outside the window. cuDNN would take a second to prepare each new shape."""
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


def relative_error(values: Tensor, reference: Tensor) -> float:
    error = float((values.float() - reference.float()).norm() / reference.float().norm())
    return error if math.isfinite(error) else math.inf


def check_close(what: str, errors: Iterable[float], reference: str, precision: str, layers: int = 1) -> str:
    worst, allowed = max(errors), TOLERANCE[precision] * math.sqrt(max(layers / 16, 1))
    if worst > allowed:
        raise WrongAnswerError(
            f"The {what} differ by {worst:.1e} from {reference}; {precision} allows {allowed:.0e}."
        )
    return f"{what} within {worst:.1e} of {reference}"


def check_steps(counted: list[int], expected: int) -> None:
    if set(counted) != {expected}:
        raise WrongAnswerError(f"The devices counted {counted} steps, not {expected}.")


def fingerprint(weight: Tensor) -> float:
    """Equal weights give equal numbers, to the last bit. It is not finite if any of them is not."""
    return float(weight.float().sum(dim=-1).sum(dtype=torch.float64))


def has_moved(column: Tensor, before: Tensor) -> bool:
    """Weight decay moves a weight even if no gradient reaches it, but only ever towards zero."""
    return bool((column.abs() > before.to(column.dtype).abs()).any())


def check_training(losses: list[float], fingerprints: list[list[float]], moved: list[bool]) -> str:
    """`losses` and `fingerprints` are by rank, and `moved` by matrix."""
    if not all(map(math.isfinite, losses)):
        raise WrongAnswerError("The loss is not finite.")
    if not all(math.isfinite(each) for own in fingerprints for each in own):
        raise WrongAnswerError("Some weights are not finite.")
    if not all(moved):
        raise WrongAnswerError(
            f"{moved.count(False)} of {len(moved)} matrices did not move, beyond weight decay."
        )
    for rank, own in enumerate(fingerprints):
        if own != fingerprints[0]:
            raise WrongAnswerError(f"Replica {rank} disagrees with replica 0: the all-reduce is broken.")
    return f"loss {losses[0]:.4f}; {len(moved)} matrices moved; {len(losses)} replica(s) agree"
