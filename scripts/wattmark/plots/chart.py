"""Drawing a chart: named rows, with a column of bars for each of its axes and a remark at the end."""

from collections.abc import Sequence

from wattmark.plots.looks import GREY, Look, guide
from wattmark.plots.model import Bar, Chart, ChartRow
from wattmark.plots.scales import Scale
from wattmark.plots.svg import HATCH, LINE_PT, SMALLEST_TYPE_PT, Canvas, height_pt, width_pt, wrapped
from wattmark.words import joined

BOLD = 1.14  # bold type is so much wider
LONGEST_NAME_PT, LONGEST_REMARK_PT, SHORTEST_COLUMN_PT, GAP_PT = 200, 170, 130, 10
BAR_PT, THICKEST_BAR_PT, PADDING_PT, TICKS_PT = 10, 15, 3, 12
LINE, GRID_LINE, WHISKER = (
    Look("#333333", width_pt=0.8),
    Look("#DDDDDD", width_pt=0.5),
    Look("black", width_pt=0.7),
)
STRIPE, FAINT = "#F3F5F8", 0.3


def _word_widths(chart: Chart) -> tuple[float, float]:
    """Of the names, and of the remarks."""
    rows = chart.all_rows
    names = max(
        BOLD * width_pt(*(row.name for row in rows)),
        width_pt(*(r.detail for r in rows), size=SMALLEST_TYPE_PT),
    )
    remarks = width_pt(*(row.remark for row in rows), size=SMALLEST_TYPE_PT)
    remarks = remarks and max(remarks, BOLD * width_pt(chart.remark_heading))
    return min(names, LONGEST_NAME_PT) + GAP_PT, remarks and min(remarks, LONGEST_REMARK_PT) + GAP_PT


def least_width(chart: Chart) -> float:
    return sum(_word_widths(chart)) + SHORTEST_COLUMN_PT * max(len(chart.axes), 1.5)


class ChartPainter:
    """With less than its least width, as on a phone, each row's words stand above its bars."""

    def __init__(self, chart: Chart, scales: dict[str, Scale], width: float) -> None:
        self._chart, self._width, self._scales = chart, width, [scales[axis.label] for axis in chart.axes]
        self._is_stacked = width < least_width(chart) - 1
        self._names_pt, self._remarks_pt = (0.0, 0.0) if self._is_stacked else _word_widths(chart)
        self._column_pt = (width - self._names_pt - self._remarks_pt) / len(chart.axes)
        self._headings = [wrapped(axis.label, self._column_pt / BOLD) for axis in chart.axes]
        self._top = max(map(height_pt, self._headings)) + (LINE_PT if chart.hints else 0) + TICKS_PT
        self._sections = {heading: rows for heading, rows in chart.sections.items() if rows}
        self._spans = [self._span(column) for column in range(len(chart.axes))]

    def _span(self, column: int) -> tuple[float, float]:
        """Where its axis starts and how long it is, with room for the words at either end of a bar."""
        bars = [bar for row in self._chart.all_rows for bar in row.cells[column] if bar.value]
        left = [bar.text for bar in bars if bar.value and bar.value.median < self._chart.origin]
        before, after = width_pt(*left) + 8, width_pt(*(bar.text for bar in bars)) + 12
        return self._names_pt + column * self._column_pt + before, self._column_pt - before - after

    def _x(self, column: int, value: float) -> float:
        start, length = self._spans[column]
        return start + length * self._scales[column].share(value)

    def _words(self, row: ChartRow) -> tuple[str, str, str]:
        room = (self._width if self._is_stacked else self._names_pt - GAP_PT) + 0.1
        name = wrapped(row.name, room / BOLD)
        if self._is_stacked:
            remark, heading = ", ".join(row.remark.splitlines()), self._chart.remark_heading
            is_headed = remark and heading and row in next(iter(self._sections.values()))
            detail = joined(row.detail, f"{heading}: {remark}" if is_headed else remark, joint="\n")
            return name, wrapped(detail, room, SMALLEST_TYPE_PT), ""
        remark = row.remark and wrapped(row.remark, self._remarks_pt - GAP_PT + 0.1, SMALLEST_TYPE_PT)
        return name, wrapped(row.detail, room, SMALLEST_TYPE_PT), remark

    def _row_pt(self, row: ChartRow) -> float:
        name, detail, remark = self._words(row)
        bars = BAR_PT * (2 if self._chart.as_markers else len(row.cells[0]))
        words = height_pt(name, detail)
        return PADDING_PT + (words + bars + 2 if self._is_stacked else max(words, bars, height_pt(remark)))

    @property
    def least_height(self) -> float:
        headings = (LINE_PT + 2 * PADDING_PT) * (len(self._sections) - 1)
        return self._top + headings + sum(map(self._row_pt, self._chart.all_rows)) + 2

    def draw(self, canvas: Canvas, height: float) -> None:
        spare = (height - self.least_height) / len(self._chart.all_rows)
        under, y = canvas.at(0, 0), self._top
        self._head(canvas)
        for index, (heading, rows) in enumerate(self._sections.items()):
            y += (LINE_PT + 2 * PADDING_PT) if index else 0
            if index or not self._is_stacked:
                canvas.text(0, y - 6, heading.upper(), size=SMALLEST_TYPE_PT, fill=GREY, font_weight="bold")
            canvas.line(LINE, (0, y), (self._width, y))
            for count, row in enumerate(rows):
                pitch = self._row_pt(row) + spare
                if count % 2:
                    under.rect(0, y, self._width, pitch, STRIPE)
                self._row(under, canvas, row, y, pitch)
                y += pitch

    def _head(self, canvas: Canvas) -> None:
        chart = self._chart
        for column, (heading, (start, length)) in enumerate(zip(self._headings, self._spans, strict=True)):
            middle = self._names_pt + (column + 0.5) * self._column_pt
            canvas.text(middle, height_pt(heading) / 2, heading, "middle", font_weight="bold")
            for hint in chart.hints[column : column + 1]:
                canvas.text(middle, height_pt(heading) + 4, hint, "middle", SMALLEST_TYPE_PT, fill=GREY)
            for x, label in self._scales[column].ticks(length):
                canvas.text(start + x, self._top - 6, label, "middle", SMALLEST_TYPE_PT)
        if self._remarks_pt:
            canvas.text(
                self._width - self._remarks_pt + GAP_PT, LINE_PT / 2, chart.remark_heading, font_weight="bold"
            )

    def _row(self, under: Canvas, canvas: Canvas, row: ChartRow, top: float, pitch: float) -> None:
        name, detail, remark = self._words(row)
        words = height_pt(name, detail)
        y = top + (2 if self._is_stacked else (pitch - words) / 2)
        canvas.text(0, y + height_pt(name) / 2, name, font_weight="bold")
        canvas.text(
            0, y + height_pt(name) + height_pt(detail) / 2 - 0.5, detail, size=SMALLEST_TYPE_PT, fill=GREY
        )
        canvas.text(self._width - self._remarks_pt + GAP_PT, top + pitch / 2, remark, size=SMALLEST_TYPE_PT)
        if self._is_stacked:
            top, pitch = top + words + 2, pitch - words - 2
        for column, bars in enumerate(row.cells[: len(self._spans)]):
            if bars and bars[0].text and not bars[0].value:  # why it has none
                room = self._column_pt - GAP_PT
                reason = wrapped(bars[0].text, room, SMALLEST_TYPE_PT)
                canvas.text(self._spans[column][0], top + pitch / 2, reason, size=SMALLEST_TYPE_PT, fill=GREY)
            elif bars:
                self._lines(under, column, top, top + pitch)
                self._marks(canvas.at(0, top + pitch / 2), column, bars, pitch - PADDING_PT)

    def _lines(self, canvas: Canvas, column: int, top: float, bottom: float) -> None:
        start, length = self._spans[column]
        upright = [(GRID_LINE, start + x) for x, _ in self._scales[column].ticks(length)]
        upright += [(guide("black"), self._x(0, value)) for value in self._chart.guides if not column]
        for look, x in [*upright, (LINE, self._x(column, self._chart.origin))]:
            canvas.line(look, (x, top), (x, bottom))

    def _marks(self, canvas: Canvas, column: int, bars: Sequence[Bar], room: float) -> None:
        """The canvas starts at the row's middle."""
        chart, step = self._chart, min(room / len(bars), THICKEST_BAR_PT + 2)
        medians = sorted(bar.value.median for bar in bars if bar.value)
        for index, bar in enumerate(bars):
            if not (value := bar.value):
                continue
            y = step * (index - (len(bars) - 1) / 2) * (0.8 if chart.as_markers else 1)
            zero, low, middle, high = (
                self._x(column, x) for x in (chart.origin, value.low, value.median, value.high)
            )
            mark = canvas.add("g", opacity=FAINT if bar.is_faint else 1)
            if chart.as_markers:
                mark.line(Look(bar.look.colour), (low, y), (high, y))
                mark.marker(bar.look, middle, y, bool(value.flags))
            else:
                box = min(zero, middle), y - 0.4 * step, abs(middle - zero), 0.8 * step
                mark.rect(*box, bar.look.colour)
                if value.flags:
                    mark.rect(*box, HATCH, stroke=bar.look.colour, stroke_width=0.6)
                if high > low:
                    canvas.line(
                        WHISKER, (low, y - 2), (low, y + 2), (low, y), (high, y), (high, y + 2), (high, y - 2)
                    )
            is_left, ink = value.median < chart.origin, GREY if bar.is_faint else "black"
            # Among markers, only the outermost have room for their numbers.
            if not chart.as_markers or value.median == medians[0 if is_left else -1]:
                medians[0 if is_left else -1] = float("nan")
                x, anchor = (low - 4, "end") if is_left else (high + 4, "start")
                for crossed in sorted(self._x(0, each) for each in chart.guides if not (column or is_left)):
                    x = crossed + 3 if x - 3 < crossed < x + width_pt(bar.text) + 1 else x
                canvas.text(x, 0 if chart.as_markers else y, bar.text, anchor, fill=ink)
