"""The rows that the detonation figures share."""

import json
from dataclasses import replace

from wattmark.figures.data import WINDOW, Data, Frame


def _of_any_point(data: Data, name: str) -> Frame:
    return replace(data, rows=data.unthinned).metric(name, "cells")


def timed_metric(data: Data, name: str) -> Frame:
    """Another metric of the timed windows that the other figures show."""
    return _of_any_point(data, name).merge(data.measured[WINDOW])


def with_metrics(rows: Frame, data: Data, *names: str) -> Frame:
    """A column for the median of each of these metrics of the same windows."""
    for name in names:
        rows = rows.merge(
            _of_any_point(data, name)[[*WINDOW, "median"]].rename(columns={"median": name}), how="left"
        )
    return rows


def cell_count(case: str) -> int:
    around, along = json.loads(case)["cells"].split("x")
    return int(around) * int(along)


def weak_note(rows: Frame) -> list[str]:
    return ["Weak: each GPU has a grid of that size."] * bool((rows["variant"] == "weak").any())
