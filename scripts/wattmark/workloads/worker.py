"""What a built-in workload uses inside its worker: timing, reporting, and the ways to fail.

It needs only the standard library, and reports in lines that worker_reader.py reads.
"""

import json
import math
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

PREFIX = "WATTMARK event "
OUT_OF_MEMORY = re.compile(
    r"RESOURCE_EXHAUSTED|ResourceExhaustedError|MemoryError|[Oo]ut of memory|OUT_OF_MEMORY|OutOfMemory"
    r"|OOM when allocating|bad_alloc|_STATUS_ALLOC_FAILED"
)


class CannotRunError(Exception):
    """The message names the cause and the remedy."""


class WrongAnswerError(Exception):
    """The workload ran, and its answer failed the check."""


def wrong_device_count(framework: str, seen: int, settings: dict[str, Any]) -> str:
    return (
        f"{framework} sees {seen} of {settings['devices']} {settings['device_kind'].upper()}(s) asked for. "
        "Use a build for this GPU and its driver (`make setup GPU=...`, or another `container`), "
        "and in a container check `container_flags`."
    )


def report(event: str, **content: Any) -> None:
    # One write, on a fresh line: a framework's threads log to the same terminal.
    os.write(sys.stdout.fileno(), f"\n{PREFIX}{json.dumps({'event': event, **content})}\n".encode())


@dataclass(frozen=True)
class Timed:
    start_s: float
    end_s: float
    steps: int
    steps_before: int

    def report(self, metrics: list[dict[str, Any]], check: str, params: dict[str, Any]) -> None:
        report(
            "window",
            start_s=self.start_s,
            end_s=self.end_s,
            steps=self.steps,
            params=params,
            metrics=metrics,
            check={"passed": True, "detail": check},
        )


def time_steps(step: Callable[[], None], synchronise: Callable[[], None], settings: dict[str, Any]) -> Timed:
    """Warm up, then time `steps` steps, or as many as fill `window_s`. Nothing waits inside the loop."""

    def run(count: int) -> tuple[float, float]:
        start_s = time.monotonic()
        for _ in range(count):
            step()
        synchronise()
        return start_s, time.monotonic()

    steps_before = settings["warmup_steps"]
    run(steps_before)
    steps = settings.get("steps")
    if steps is None:
        pacing_steps = 5
        start_s, end_s = run(pacing_steps)
        steps_before += pacing_steps
        steps = max(pacing_steps, math.ceil(settings["window_s"] * pacing_steps / (end_s - start_s)))
    report("edge")
    start_s, end_s = run(steps)
    report("edge")
    return Timed(start_s, end_s, steps, steps_before)
