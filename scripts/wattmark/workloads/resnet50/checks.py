"""Is the answer right? Each check returns what it saw, or raises WrongAnswerError."""

from dataclasses import dataclass

import numpy as np

from wattmark.workloads.resnet50.definition import LEARNING_RATE, MOMENTUM, WEIGHT_DECAY, Array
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


def _decay_alone(steps: int) -> float:
    """The share of itself that a weight loses to weight decay when its gradient is zero."""
    weight, velocity = 1.0, 0.0
    for _ in range(steps):
        velocity = MOMENTUM * velocity + WEIGHT_DECAY * weight
        weight -= LEARNING_RATE * (WEIGHT_DECAY * weight + MOMENTUM * velocity)
    return 1 - weight


def check_training(replicas: list[ReplicaState], initial: list[Array]) -> str:
    first = replicas[0]
    if not all(np.isfinite(replica.output) for replica in replicas):
        raise WrongAnswerError("The loss is not finite.")
    if not all(np.isfinite(tensor).all() for tensor in first.weights + first.statistics):
        raise WrongAnswerError("Some weights or batch-norm statistics are not finite.")
    changes = [
        float(np.linalg.norm(now - before)) for now, before in zip(first.weights, initial, strict=True)
    ]
    # Kernels only: a batch norm's scale can have a gradient too small for fp32 to add.
    margins = [
        change / (_decay_alone(first.steps) * float(np.linalg.norm(before)))
        for change, before in zip(changes, initial, strict=True)
        if before.ndim > 1
    ]
    if still := sum(margin < 2 for margin in margins):
        raise WrongAnswerError(f"{still} of {len(margins)} kernels did not move, beyond weight decay.")
    for index, replica in enumerate(replicas[1:], start=1):
        for ours, theirs, change in zip(first.weights, replica.weights, changes, strict=True):
            if not np.linalg.norm(ours - theirs) <= 1e-3 * change:
                raise WrongAnswerError(f"Replica {index} disagrees with replica 0: the all-reduce is broken.")
    return (
        f"loss {float(first.output):.4f}; every kernel moved at least {min(margins):.0f} times as far as "
        f"weight decay alone would move it; {len(replicas)} replica(s) agree"
    )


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
