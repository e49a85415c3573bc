"""From values to places along an axis, which all of a plot's panels share if it has the same label."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.ticker import LogLocator, MaxNLocator

from wattmark.plots.model import Axis, Bars, Chart, Field, Grid, Lines, Panel, Plot
from wattmark.plots.svg import LINE_PT, width_pt
from wattmark.results.grouping import grouped
from wattmark.words import table_number

MARGIN = 0.05  # of its length, beyond the data


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool
    named_ticks: dict[float, str]

    def share(self, value: float) -> float:
        """0 at its low end, and 1 at its high one."""
        if self.is_log:
            return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def _round_values(self, count: int) -> list[float]:
        if not self.is_log or self.high < 5 * self.low:
            return list(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        is_short = self.high < 300 * self.low
        return list(
            LogLocator(subs=(1, 2, 5) if is_short else (1,), numticks=99).tick_values(self.low, self.high)
        )

    def ticks(self, length_pt: float, is_upright: bool = False) -> list[tuple[float, str]]:
        """Places from the low end, and labels: as many as do not touch."""
        values = self.named_ticks or self._round_values(
            min(max(int(length_pt / (18 if is_upright else 30)), 2), 7)
        )
        ticks = [
            (self.share(value) * length_pt, self.named_ticks.get(value) or table_number(value))
            for value in sorted(values)
            if self.low <= value <= self.high
        ]
        room_pt = LINE_PT if is_upright else width_pt(*(label for _, label in ticks)) + 3
        kept = ticks[:1]
        for tick in ticks[1:]:
            if tick[0] - kept[-1][0] >= room_pt:
                kept.append(tick)
        return kept


def _values(panel: Panel) -> Iterator[tuple[Axis, list[float]]]:
    if isinstance(panel, Bars):
        yield panel.axis, [end for bar in panel.bars if bar.value for end in (bar.value.low, bar.value.high)]
    elif isinstance(panel, Chart):
        for column, axis in enumerate(panel.axes):
            bars = (bar for row in panel.all_rows for bar in row.cells[column])
            yield axis, [end for bar in bars if bar.value for end in (bar.value.low, bar.value.high)]
    elif isinstance(panel, Lines):
        points = [point for curve in panel.curves for point in curve.points]
        yield panel.x, [x for x, _ in points]
        ends = [end for _, y in points for end in (y.low, y.high)]
        # A log axis has no zero, so over a short span it would make a small difference look large.
        yield panel.y, [*ends, max(ends) / 4] if ends and panel.y.is_log and not panel.y.ticks else ends
    elif isinstance(panel, Grid):
        yield panel.axis, [cell.value for cell in panel.cells.values() if cell.value is not None]
    elif isinstance(panel, Field):
        yield from ((panel.axis, []), (panel.x, []), (panel.y, []))


def _scale(uses: list[tuple[Axis, list[float]]]) -> Scale:
    is_log, fixed = uses[0][0].is_log, {value for axis, _ in uses for value in axis.includes}
    values = [value for _, own in uses for value in (*own, *fixed) if value > 0 or not is_log] or [1]
    low, high = min(values), max(values)
    ticks = {value: label for axis, _ in uses for value, label in axis.ticks.items()}
    if is_log:
        factor = max((high / low) ** MARGIN, 1.2)
        return Scale(low if low in fixed else low / factor, high * factor, True, ticks)
    margin = MARGIN * (high - low or abs(high) or 1)
    return Scale(
        low if low in fixed else low - margin, high if high in fixed - {low} else high + margin, False, ticks
    )


def scales_of(plot: Plot) -> dict[str, Scale]:
    """By the axes' labels."""
    uses = (use for panel in plot.panels for use in _values(panel))
    return {own[0][0].label: _scale(own) for own in grouped(uses, lambda use: use[0].label)}
