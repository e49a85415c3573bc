"""`batch_size: auto`: the largest power of two that fits, found by trying."""

import math
from collections.abc import Callable

from wattmark.workloads.base import Outcome, Settings

# Above this the first layer's output has more than 2**31 elements, which vendor libraries refuse.
LARGEST_BATCH = 2048


def first_guess(settings: Settings, memory_bytes: int | None) -> int:
    """Only decides where the search starts; each wrong guess costs one more trial."""
    image_bytes = 90e6 if settings["mode"] == "training" else 12e6
    if settings["precision"] in ("fp16", "bf16"):
        image_bytes /= 2
    images = min(max((memory_bytes or 16e9) / image_bytes, 1), LARGEST_BATCH)
    return 1 << int(math.log2(images))


def run_at_largest_batch(
    settings: Settings, memory_bytes: int | None, trial_steps: int, run: Callable[[Settings], Outcome]
) -> Outcome:
    """Climb with short trials until one does not fit, then descend with whole runs until one does."""
    trial = {key: value for key, value in settings.items() if key not in ("window_s", "duration_s")}
    trial |= {"warmup_steps": 1, "steps": trial_steps}
    batch = first_guess(settings, memory_bytes)
    while batch < LARGEST_BATCH:
        outcome = run({**trial, "batch_size": batch * 2})
        if outcome.status == "out_of_memory":
            break
        if outcome.status != "ok":
            return outcome
        batch *= 2
    while (outcome := run({**settings, "batch_size": batch})).status == "out_of_memory" and batch > 1:
        batch //= 2
    return outcome
