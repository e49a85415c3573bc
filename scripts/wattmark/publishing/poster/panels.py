"""Making the panels, and finding how many fit on the sheet and how large."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wattmark.analysis.spreadsheet import read_table
from wattmark.figures.data import read_data
from wattmark.figures.registry import FIGURES
from wattmark.publishing.catalogue import Plate
from wattmark.publishing.poster import layout
from wattmark.publishing.poster.chart import Chart
from wattmark.publishing.poster.narrowing import narrowed
from wattmark.publishing.poster.words import clipped

POINTS_AN_INCH = 72
LEAST_MAGNIFICATION = 2.0  # a figure's smallest type is 7 pt
SHAPED_BY_THEMSELVES = ("trace", "endurance", "link_map", "link_map_both_ways")
LONGEST_NOTE = 900
_PROTOCOL = re.compile(r"Effort: [^.]*\. Median and range of \S+ repeat\(s\)\.")


@dataclass(frozen=True, eq=False)
class Panel:
    words: dict[str, Any]
    plate: Plate | None = None
    chart: Chart | None = None  # a table has none


@dataclass(frozen=True)
class Frame:
    """What Typst has measured of a panel: its words and padding, for each span."""

    inner_width_pt: dict[int, float]
    words_height_pt: dict[int, float]


def panels_of(plates: list[Plate], results: Path, most_settings: int, sole_label: str) -> Iterator[Panel]:
    """Drawn one at a time, since the sheet may be full before the last."""
    data_of = functools.cache(functools.partial(read_data, results))
    protocols = {
        (row["effort"], row["repeats"]) for row in read_table(results / "summary.csv") if row["median"]
    }
    for plate in plates:
        kinds = (row["kind"] for row in read_table(plate.file("csv")) if "kind" in row)
        data, narrowing = narrowed(plate, data_of(plate.subject, next(kinds, None)), most_settings)
        drawn = FIGURES[plate.name](data)
        if "reason" in drawn.rows:
            continue
        has_picture = any(axis.images for axis in drawn.figure.axes)
        chart = Chart(drawn.figure, has_picture or plate.name in SHAPED_BY_THEMSELVES, sole_label)
        # A protocol that every number shares is stated once, under the method.
        footnote = _PROTOCOL.sub("", chart.footnote) if len(protocols) == 1 else chart.footnote
        words = {
            "section": clipped(plate.section),
            "heading": clipped(chart.heading.removeprefix(f"{plate.subject}: "), 120),
            "key": chart.key,
            "note": clipped(f"{narrowing} {footnote}", LONGEST_NOTE),
        }
        yield Panel(words, plate, chart)


def inches(length_pt: float, magnification: float) -> float:
    return length_pt / POINTS_AN_INCH / magnification


def height_of(panel: Panel, frame: Frame, magnification: float) -> layout.Height:
    def height_pt(span: int) -> float:
        is_whole_row = span == layout.GRID_COLUMNS
        if panel.chart is None:
            return frame.words_height_pt[span] if is_whole_row else math.inf
        width_in = inches(frame.inner_width_pt[span], magnification)
        if width_in < panel.chart.least_width_in and not is_whole_row:
            return math.inf
        chart_pt = panel.chart.least_height_in(width_in) * POINTS_AN_INCH * magnification
        return frame.words_height_pt[span] + chart_pt

    return functools.cache(height_pt)


def packed(frames: dict[Panel, Frame], magnification: float) -> tuple[layout.Packing, list[layout.Height]]:
    heights = [height_of(panel, frame, magnification) for panel, frame in frames.items()]
    return layout.pack(heights), heights


def fits(frames: dict[Panel, Frame], magnification: float, room_pt: float) -> bool:
    return packed(frames, magnification)[0].height_pt <= room_pt


def largest_magnification(frames: dict[Panel, Frame], least: float, room_pt: float) -> float:
    """Rows change in jumps, so a step that fails may be followed by one that fits."""
    steps = [least * 1.04**step for step in range(20)]
    return next((step for step in reversed(steps) if fits(frames, step, room_pt)), least)
