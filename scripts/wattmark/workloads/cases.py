"""Many cases in one process, so that a ladder does not pay a start-up for each rung.

A case is a window's parameters. One with `burst` true is timed briefly and without power, unless the
effort is full.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from wattmark.errors import UserError
from wattmark.workloads.base import Defaults, Options, Settings, Variant

MOST_CASES = 500
# NVML's readings change every 0.1 s, and a window needs twenty of them to be trusted.
WINDOW_S = {"quick": 2.1, "full": 10.0}


def as_variants(
    shared: Settings, cases: Iterable[Settings], window_s: float | None, options: Options, defaults: Defaults
) -> Iterator[Variant]:
    listed = list(islice(cases, MOST_CASES + 1))
    if len(listed) > MOST_CASES:
        raise UserError(
            f"workloads: one has more than {MOST_CASES} cases, which is the limit. Shorten its lists."
        )
    if options.duration_s:  # each case that has power is held in a run of its own
        for case in listed:
            if not case.get("burst"):
                yield Variant({**shared, "cases": [_kept(case)]})
    elif listed:
        kept = [_kept(case, may_burst=defaults.effort == "quick") for case in listed]
        yield Variant({**shared, "cases": kept, "window_s": window_s or WINDOW_S[defaults.effort]})


def _kept(case: Settings, may_burst: bool = False) -> Settings:
    return {
        key: value
        for key, value in case.items()
        if value is not None and (key != "burst" or (value and may_burst))
    }
