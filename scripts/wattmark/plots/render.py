"""A plot as SVG: the whole figure, or for the poster its panels alone. Lengths are points unless named."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wattmark.plots.looks import ALARM, GREY
from wattmark.plots.model import Chart, Field, KeyEntry, Panel, Plot
from wattmark.plots.painter import Painter
from wattmark.plots.svg import LINE_PT, SMALLEST_TYPE_PT, Canvas, height_pt, width_pt, wrapped
from wattmark.words import sentences

POINTS_AN_INCH = 72
GAP, KEY_MARK = 10, 22
# Of a whole figure, whose rows take the panels that fit in MOST_FILLED, and then grow by STRETCH.
NARROWEST, MOST_FILLED, STRETCH, MARGIN, TITLE_PT, MAGNIFICATION = 420, 860, 1.2, 8, 10, 1.25

PHONE_PT, PHONE_NAME_PT = 250, 85  # a whole figure's width there, and that of a bar's name

_painter = functools.lru_cache(maxsize=256)(Painter)


@dataclass(frozen=True)
class _Words:
    """A key and paragraphs, wrapped to a width. They stand apart from the data, so they cover none."""

    height: float
    lines: list[tuple[float, float, str, str, KeyEntry | None]]  # x, y, text, colour

    @classmethod
    def of(
        cls, width: float, key: Sequence[KeyEntry], alarms: Sequence[str], remarks: Sequence[str]
    ) -> "_Words":
        lines: list[tuple[float, float, str, str, KeyEntry | None]] = []
        x, y, bottom = 0.0, 2.0, 0.0
        for entry in key:
            text = wrapped(entry.text, width - KEY_MARK, SMALLEST_TYPE_PT)
            length = KEY_MARK + width_pt(text, size=SMALLEST_TYPE_PT)
            if x and x + length > width:
                x, y = 0, bottom
            lines.append((x + KEY_MARK, y, text, "black", entry))
            x, bottom = x + length + GAP, max(bottom, y + height_pt(text))
        for paragraphs, colour in ((alarms, ALARM), (remarks, GREY)):
            for text in (wrapped(each, width, SMALLEST_TYPE_PT) for each in paragraphs if each):
                lines.append((0, bottom + 1, text, colour, None))
                bottom += height_pt(text)
        return cls(bottom, lines)

    def draw(self, canvas: Canvas) -> None:
        for x, y, text, colour, entry in self.lines:
            canvas.text(x, y + height_pt(text) / 2, text, size=SMALLEST_TYPE_PT, fill=colour)
            if entry:
                canvas.line(entry.look, (x - KEY_MARK, y + LINE_PT / 2), (x - 4, y + LINE_PT / 2))
                canvas.marker(entry.look, x - 2 - KEY_MARK / 2, y + LINE_PT / 2)


@dataclass(frozen=True)
class _Row:
    """Panels side by side, whose axes are level."""

    cells: list[tuple[Panel, str, _Words]]  # each with its title, and what stands under it
    cell_width: float
    above: float
    body: float
    below: float


def _least_cell(plot: Plot) -> float:
    return max(map(_painter(plot).least_width, plot.panels))


def _columns(plot: Plot, width: float) -> int:
    """As many as fit, in rows of nearly equal length."""
    sets = math.ceil(len(plot.panels) / plot.together)
    fitting = max(int((width + GAP + 0.01) / (_least_cell(plot) + GAP) / plot.together), 1)
    return math.ceil(sets / math.ceil(sets / fitting)) * plot.together


def _rows(plot: Plot, painter: Painter, width: float, columns: int = 0, is_roomy: bool = False) -> list[_Row]:
    columns = columns or _columns(plot, width)
    cell, rows = (width + GAP) / columns - GAP, []
    for first in range(0, len(plot.panels), columns):
        panels = plot.panels[first : first + columns]
        titles = [wrapped(panel.title, cell) for panel in panels]
        words = [
            _Words.of(cell, [] if plot.key else panel.key, panel.alarms, panel.remarks) for panel in panels
        ]
        body = max(painter.least_height(panel, cell, is_roomy) for panel in panels)
        above, below = max(map(height_pt, titles)) + 3, max(each.height for each in words)
        rows.append(_Row(list(zip(panels, titles, words, strict=True)), cell, above, body, below))
    return rows


def _height(rows: list[_Row]) -> float:
    return sum(row.above + row.body + row.below + GAP for row in rows) - GAP + 2


def _draw(canvas: Canvas, painter: Painter, rows: list[_Row]) -> None:
    y = 0.0
    for row in rows:
        for column, (panel, title, words) in enumerate(row.cells):
            cell = canvas.at(column * (row.cell_width + GAP), y + row.above)
            cell.text(0, -3 - height_pt(title) / 2, title)
            painter.draw(cell, panel, row.cell_width, row.body)
            words.draw(cell.at(0, row.body))
        y += row.above + row.body + row.below + GAP


def least_width_in(plot: Plot) -> float:
    return ((_least_cell(plot) + GAP) * plot.together - GAP) / POINTS_AN_INCH


def least_height_in(plot: Plot, width_in: float) -> float:
    return _height(_rows(plot, _painter(plot), width_in * POINTS_AN_INCH)) / POINTS_AN_INCH


def panels_svg(plot: Plot, width_in: float, height_in: float) -> str:
    """Without the title, the plot's key and the footnotes. The size is at least the least."""
    width, height = width_in * POINTS_AN_INCH, height_in * POINTS_AN_INCH
    rows, canvas = _rows(plot, _painter(plot), width), Canvas.of_size(width, height)
    spare = (height - _height(rows)) / len(rows)
    _draw(canvas, _painter(plot), [replace(row, body=row.body + spare) for row in rows])
    return str(canvas)


def figure_svg(plot: Plot) -> str:
    """With everything, at a size that suits a page."""
    columns = _columns(plot, MOST_FILLED)
    width = max(STRETCH * columns * (_least_cell(plot) + GAP), NARROWEST)
    return _whole(
        plot, _painter(plot), width, _rows(plot, _painter(plot), width, columns, plot.together == 1)
    )


def phone_svg(plot: Plot) -> str:
    """The same in one narrow column, so that its type can be read on a phone."""
    painter = _painter(plot, PHONE_NAME_PT)
    rigid = (panel for panel in plot.panels if not isinstance(panel, Chart | Field))
    width = max([PHONE_PT, *map(painter.least_width, rigid)])
    return _whole(plot, painter, width, _rows(plot, painter, width, columns=1))


def _whole(plot: Plot, painter: Painter, width: float, rows: list[_Row]) -> str:
    title = wrapped(f"{plot.section}: {plot.title}", width / 1.16, TITLE_PT)  # bold type is wider
    words = _Words.of(
        width, plot.key, [], [sentences(plot.protocol, *plot.notes), *plot.footnotes[len(plot.notes) :]]
    )
    top = 1.25 * height_pt(title) + 6
    size = width + 2 * MARGIN, top + _height(rows) + words.height + 2 * MARGIN + 4
    canvas = Canvas.of_size(*size, MAGNIFICATION)
    canvas.rect(0, 0, *size, "white")
    canvas.text(MARGIN, MARGIN + top / 2 - 3, title, size=TITLE_PT, font_weight="bold")
    _draw(canvas.at(MARGIN, MARGIN + top), painter, rows)
    words.draw(canvas.at(MARGIN, MARGIN + top + _height(rows) + 4))
    return str(canvas)
