"""Longer windows on a node whose meter is slow. They are no part of a point, so nothing is measured again."""

import math
from collections.abc import Callable

from wattmark.records.model import Power, Window
from wattmark.sensors.machine import Machine
from wattmark.sensors.whole_node import shortest_window_s
from wattmark.study.points import Planned
from wattmark.workloads.base import Outcome, Settings

MARGIN = 1.5  # over the shortest window that gives a number, for a meter's lag
LONGEST_DEFAULT_S = 300  # a meter that needs more would turn a study of minutes into one of days
_LENGTH_KEYS = ("window_s", "steps", "duration_s")


def wanted_window_s(planned: Planned, machine: Machine, idle: Power | None, timeout_s: float) -> float:
    """0 where the usual length stays. Many servers show a meter that never answers, as `idle` tells."""
    workload, options = planned.entry.workload, planned.entry.options
    is_chosen = any(getattr(options, key, None) for key in _LENGTH_KEYS)
    if workload.category != "application" or workload.is_users_program or is_chosen:
        return 0
    infos = (sensor.info for sensor in machine.sensors)
    working = (info for info in infos if info.is_configured or (idle and info.name == idle.whole_node_meter))
    wanted_s = MARGIN * min(map(shortest_window_s, working), default=0)
    cases = planned.point.settings.get("cases")
    count = sum(not (isinstance(c, dict) and c.get("burst")) for c in cases) if isinstance(cases, list) else 1
    return wanted_s if wanted_s <= LONGEST_DEFAULT_S and count * wanted_s <= timeout_s / 2 else 0


def _shortest(windows: list[Window]) -> tuple[float, int]:
    """The seconds and the steps of the shortest that has a power."""
    timed = (each for each in windows if not each.burst and each.end_s is not None)
    return min((((each.end_s or 0) - (each.start_s or 0), each.steps or 0) for each in timed), default=(0, 0))


def run_long_enough(
    settings: Settings,
    wanted_s: float,
    earlier: list[Window],
    run: Callable[[Settings, list[Window]], Outcome],
) -> Outcome:
    """`earlier` has the windows of the point's finished repeats, whose length the others keep."""
    earlier_s, earlier_steps = _shortest(earlier)
    if not wanted_s or (earlier and earlier_s < wanted_s / MARGIN):
        return run(settings, earlier)
    if not settings.get("steps"):
        longer = {"window_s": max(settings["window_s"], wanted_s)} if "window_s" in settings else {}
        return run(settings | longer, earlier)
    if earlier:
        return run(settings | {"steps": max(settings["steps"], earlier_steps)}, earlier)
    # Only a run can tell how long its steps take.
    outcome = run(settings, earlier)
    length_s, steps = _shortest(outcome.windows)
    if outcome.status != "ok" or not 0 < length_s < 0.8 * wanted_s:
        return outcome
    more = math.ceil((steps or settings["steps"]) * (wanted_s / length_s - 1))
    return run(settings | {"steps": settings["steps"] + more}, outcome.windows)
