"""Is the answer right? Each check returns what it saw, or raises WrongAnswerError."""

from dataclasses import dataclass

import numpy as np

from wattmark.workloads.resnet50.definition import Array
from wattmark.workloads.worker import WrongAnswerError

# Relative error of the logits. The fp32 bound is one that TF32 arithmetic fails.
LOGIT_TOLERANCE = {"fp32": 3e-5, "tf32": 5e-3, "fp16": 5e-3, "bf16": 2e-2}


@dataclass(frozen=True)
class ReplicaState:
    """What a replica holds after its last step, on the host."""

    steps: int
    output: Array  # the loss in training, the logits in inference
    weights: list[Array]
    statistics: list[Array]


def relative_error(values: Array, reference: Array) -> float:
    return float(np.linalg.norm(values.astype(np.float64) - reference) / np.linalg.norm(reference))


def check_steps(replicas: list[ReplicaState], expected: int) -> None:
    if (counted := [replica.steps for replica in replicas]) != [expected] * len(replicas):
        raise WrongAnswerError(f"The devices counted {counted} steps, not {expected}.")


def check_training(replicas: list[ReplicaState], initial: list[Array]) -> str:
    first = replicas[0]
    if not all(np.isfinite(replica.output) for replica in replicas):
        raise WrongAnswerError("The loss is not finite.")
    if not all(np.isfinite(tensor).all() for tensor in first.weights + first.statistics):
        raise WrongAnswerError("Some weights or batch-norm statistics are not finite.")
    # Weight decay moves a kernel even if no gradient reaches it, but only ever towards zero. A batch
    # norm's scale is left out: its gradient can be too small for fp32 to add.
    kernels = [(now, before) for now, before in zip(first.weights, initial, strict=True) if before.ndim > 1]
    if still := sum(not (np.abs(now) > np.abs(before)).any() for now, before in kernels):
        raise WrongAnswerError(f"{still} of {len(kernels)} kernels did not move, beyond weight decay.")
    for index, replica in enumerate(replicas[1:], start=1):
        for ours, theirs, before in zip(first.weights, replica.weights, initial, strict=True):
            if not np.linalg.norm(ours - theirs) <= 1e-3 * np.linalg.norm(ours - before):
                raise WrongAnswerError(f"Replica {index} disagrees with replica 0: the all-reduce is broken.")
    return f"loss {float(first.output):.4f}; {len(kernels)} kernels moved; {len(replicas)} replica(s) agree"


def check_inference(replicas: list[ReplicaState], references: list[Array], precision: str) -> str:
    """`references` holds the logits of each replica's first image."""
    if not all(np.isfinite(replica.output).all() for replica in replicas):
        raise WrongAnswerError("The logits are not finite.")
    pairs = zip(replicas, references, strict=True)
    error = max(relative_error(replica.output[0], reference) for replica, reference in pairs)
    if not error <= LOGIT_TOLERANCE[precision]:
        raise WrongAnswerError(
            f"The logits are off by {error:.1e}; {precision} allows {LOGIT_TOLERANCE[precision]:.0e}."
        )
    return f"logits within {error:.1e} of NumPy's"
