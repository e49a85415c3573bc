"""`batch_size: auto`: the largest power of two that fits, found by trying."""

import logging
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, WrapValidator

from wattmark.options import Count
from wattmark.records.model import Window
from wattmark.workloads.base import AUTO, Outcome, Settings

LARGEST_BATCH = 65536

log = logging.getLogger(__name__)


def _one_message(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValueError:
        raise ValueError(
            f"{value!r} is no batch size. Give a whole number from 1 to {LARGEST_BATCH}, or auto"
        ) from None


BatchSize = Annotated[
    Annotated[Count, Field(le=LARGEST_BATCH)] | Literal["auto"], WrapValidator(_one_message)
]


def settle_batch(
    settings: Settings,
    earlier: list[Window],
    run: Callable[[Settings], Outcome],
    guess: float,
    largest: int,
    trial_steps: int = 1,
) -> Outcome:
    """Climb with short trials until one does not fit, then descend with whole runs until one does.

    `guess` only decides where the search starts: each wrong doubling costs one more trial.
    """
    if settings.get("batch_size") != AUTO:
        return run(settings)
    if earlier:
        return run({**settings, "batch_size": earlier[0].params["batch_size"]})

    def run_aloud(doing: str, chosen: Settings, batch: int) -> Outcome:
        log.info("    %s batch %d.", doing, batch)
        outcome = run({**chosen, "batch_size": batch})
        if outcome.status == "out_of_memory":
            log.info("    Batch %d does not fit in memory.", batch)
        return outcome

    trial = {key: value for key, value in settings.items() if key not in ("window_s", "duration_s")}
    trial |= {"warmup_steps": 1, "steps": trial_steps}
    batch = 1 << int(math.log2(min(max(guess, 1), largest)))
    while batch < largest:
        outcome = run_aloud("Looking for the largest batch that fits: trying", trial, batch * 2)
        if outcome.status == "out_of_memory":
            break
        if outcome.status != "ok":
            return outcome
        batch *= 2
    while (outcome := run_aloud("Measuring", settings, batch)).status == "out_of_memory" and batch > 1:
        batch //= 2
    return outcome
