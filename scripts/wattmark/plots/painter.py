"""Each kind of panel, between its title and its key: its room in points, and drawing it."""

import base64
import io

import matplotlib as mpl
from matplotlib.colors import to_hex
from PIL import Image

from wattmark.plots import chart
from wattmark.plots.looks import ALARM, GREY, Look
from wattmark.plots.model import Axis, Bar, Bars, Cell, Chart, Curve, Diagram, Field, Grid, Lines, Panel, Plot
from wattmark.plots.scales import scales_of
from wattmark.plots.svg import HATCH, LINE_PT, SMALLEST_TYPE_PT, Canvas, height_pt, width_pt, wrapped

SPINE = Look("#777777", width_pt=0.6)
GRID_LINE = Look("#E4E4E4", width_pt=0.6)
ERROR_BAR = Look("black", width_pt=0.8)
LINES_PT, CELL_PT = (210, 112), (27, 18)  # the least width and height
SHORTEST_BAR_PT, THICKEST_BAR_PT, LONGEST_NAME_PT = 90, 20, 170
TICKS_PT, ROW_NAMES_PT, COLOUR_BAR_PT = 14, 30, 48


class Painter:
    """Of one plot, whose panels share their scales, and whose bars all start and end in line."""

    def __init__(self, plot: Plot, longest_name_pt: float = LONGEST_NAME_PT) -> None:
        self.scales = scales_of(plot)
        bars = [bar for panel in plot.panels if isinstance(panel, Bars) for bar in panel.bars]
        self._names = {bar.name: wrapped(bar.name, longest_name_pt) for bar in bars}
        self._names_pt = width_pt(*self._names.values()) + 5
        self._texts_pt = max(width_pt(*(bar.text for bar in bars)) + 8, 20)

    def least_width(self, panel: Panel) -> float:
        if isinstance(panel, Chart):
            return chart.least_width(panel)
        if isinstance(panel, Bars):
            return self._names_pt + SHORTEST_BAR_PT + self._texts_pt
        if isinstance(panel, Grid):
            return ROW_NAMES_PT + CELL_PT[0] * len(panel.column_names) + COLOUR_BAR_PT
        if isinstance(panel, Field):
            return 1.7 * LINES_PT[0]
        return panel.width_pt if isinstance(panel, Diagram) else LINES_PT[0]

    def least_height(self, panel: Panel, width: float, is_roomy: bool = False) -> float:
        if isinstance(panel, Chart):
            return chart.ChartPainter(panel, self.scales, width).least_height
        if isinstance(panel, Bars):
            label = wrapped(panel.axis.label, width - self._names_pt)
            pitch = max(self._row_pt(panel), 20 if is_roomy and len(panel.bars) <= 10 else 0)
            return pitch * len(panel.bars) + TICKS_PT + height_pt(label)
        if isinstance(panel, Grid):
            return max(CELL_PT[1] * len(panel.row_names), 50) + TICKS_PT
        if isinstance(panel, Field):
            shape = max(panel.y.includes) / max(panel.x.includes)
            return (width - COLOUR_BAR_PT - 40) * shape + TICKS_PT + LINE_PT + 4
        return (
            panel.height_pt
            if isinstance(panel, Diagram)
            else max(LINES_PT[1], min(0.4 * width, 130), 180 if is_roomy else 0)
        )

    def draw(self, canvas: Canvas, panel: Panel, width: float, height: float) -> None:
        if isinstance(panel, Bars):
            self._bars(canvas, panel, width, height)
        elif isinstance(panel, Chart):
            chart.ChartPainter(panel, self.scales, width).draw(canvas, height)
        elif isinstance(panel, Lines):
            self._lines(canvas, panel, width, height)
        elif isinstance(panel, Grid):
            self._grid(canvas, panel, width, height)
        elif isinstance(panel, Field):
            self._field(canvas, panel, width, height)
        elif isinstance(panel, Diagram):
            _diagram(canvas.at((width - panel.width_pt) / 2, 0), panel)

    def _x_axis(self, canvas: Canvas, axis: Axis, width: float, height: float, room: float) -> None:
        """`room` is the width that its words may take."""
        for x, label in self.scales[axis.label].ticks(width):
            canvas.line(GRID_LINE, (x, 0), (x, height + 2))
            if x + width_pt(label) / 2 <= room + 4:
                canvas.text(x, height + 8, label, "middle", 7.5)
        canvas.line(SPINE, (0, 0), (0, height), (width, height))
        label = wrapped(axis.label, room)
        canvas.text(
            max(width, width_pt(label)) / 2, height + TICKS_PT + height_pt(label) / 2, label, "middle"
        )

    def _frame(
        self, canvas: Canvas, x: Axis, y: Axis, width: float, height: float
    ) -> tuple[Canvas, float, float]:
        """Draws both axes. Returns what they enclose, with its size."""
        height -= TICKS_PT + LINE_PT + 4
        label, ticks = wrapped(y.label, height + 20), self.scales[y.label].ticks(height, is_upright=True)
        left = height_pt(label) + width_pt(*(text for _, text in ticks)) + 6
        canvas.at(height_pt(label) / 2, 4 + max(height, width_pt(label)) / 2, -90).text(0, 0, label, "middle")
        inside, width = canvas.at(left, 4), width - left - 6
        for up, text in ticks:
            inside.line(GRID_LINE, (-2, height - up), (width, height - up))
            inside.text(-4, height - up, text, "end", 7.5)
        self._x_axis(inside, x, width, height, width + 6)
        return inside, width, height

    def _row_pt(self, panel: Bars) -> float:
        return max(height_pt(text) for bar in panel.bars for text in (self._names[bar.name], bar.text)) + 3

    def _bars(self, canvas: Canvas, panel: Bars, width: float, height: float) -> None:
        room = width - self._names_pt
        height -= TICKS_PT + height_pt(wrapped(panel.axis.label, room))
        pitch = height / len(panel.bars)
        canvas, length = canvas.at(self._names_pt, 0), room - self._texts_pt
        self._x_axis(canvas, panel.axis, length, height, room)
        if panel.rule is not None:
            x = length * self.scales[panel.axis.label].share(panel.rule)
            canvas.line(Look(dash="dashed", width_pt=0.7), (x, 0), (x, height))
        for index, bar in enumerate(panel.bars):
            self._bar(
                canvas.at(0, pitch * (index + 0.5)), bar, panel, length, min(0.7 * pitch, THICKEST_BAR_PT)
            )

    def _bar(self, canvas: Canvas, bar: Bar, panel: Bars, length: float, thickness: float) -> None:
        scale, value = self.scales[panel.axis.label], bar.value
        colour = ALARM if bar.is_alarm else bar.look.colour
        ends = (value.low, value.median, value.high) if value else (0, 0, 0)
        zero, low, middle, high = (length * scale.share(end) for end in (0, *ends))
        if value and scale.is_log:
            canvas.line(GRID_LINE, (0, 0), (low, 0))
            canvas.line(Look(colour), (low, 0), (high, 0))
            canvas.marker(bar.look, middle, 0, bool(value.flags))
        elif value:
            left, top = min(zero, middle), -thickness / 2
            for part, fill in bar.parts or [(value.median, colour)]:
                canvas.rect(left, top, span := abs(length * scale.share(part) - zero), thickness, fill)
                left += span
            if value.flags:
                canvas.rect(
                    min(zero, middle),
                    top,
                    abs(middle - zero),
                    thickness,
                    HATCH,
                    stroke=GREY if bar.parts else colour,
                )
            if high > low:
                canvas.line(ERROR_BAR, (low, -2), (low, 2), (low, 0), (high, 0), (high, 2), (high, -2))
        canvas.text(-4, 0, self._names[bar.name], "end")
        if panel.rule is not None:  # or its dashes would cross the words
            canvas.rect(max(high, zero) + 3, -LINE_PT / 2, width_pt(bar.text) + 3, LINE_PT, "white")
        canvas.text(max(high, zero) + 5, 0, bar.text, fill=ALARM if bar.is_alarm else "black")

    def _lines(self, canvas: Canvas, panel: Lines, width: float, height: float) -> None:
        canvas, width, height = self._frame(canvas, panel.x, panel.y, width, height)
        if panel.shaded:
            start, end = (width * self.scales[panel.x.label].share(x) for x in panel.shaded)
            canvas.rect(start, 0, end - start, height, "black", opacity=0.07)
        if not panel.curves:
            canvas.text(width / 2, height / 2, "no reading", "middle", fill=GREY)
        for curve in panel.curves:
            self._curve(canvas, panel, curve, width, height)

    def _curve(self, canvas: Canvas, panel: Lines, curve: Curve, width: float, height: float) -> None:
        across, up, look = self.scales[panel.x.label], self.scales[panel.y.label], curve.look
        lows, middles, highs = (
            [(width * across.share(x), height * (1 - up.share(getattr(y, end)))) for x, y in curve.points]
            for end in ("low", "median", "high")
        )
        canvas.line(look, *middles)
        if look.marker:
            for low, middle, high, (_, y) in zip(lows, middles, highs, curve.points, strict=True):
                canvas.line(Look(look.colour), low, high)
                canvas.marker(look, *middle, bool(y.flags))
        elif lows != highs:
            canvas.shape([*lows, *reversed(highs)], fill=look.colour, opacity=0.25)

    def _colour_bar(self, canvas: Canvas, axis: Axis, colours: str, height: float) -> None:
        for step in range(32):
            colour = to_hex(mpl.colormaps[colours](1 - step / 31))
            canvas.rect(6, height * step / 32, 6, height / 32, colour, shape_rendering="crispEdges")
        for up, text in self.scales[axis.label].ticks(height, is_upright=True):
            canvas.text(14, height - up, text, size=SMALLEST_TYPE_PT)
        canvas.at(COLOUR_BAR_PT - 5, height / 2, -90).text(0, 0, axis.label, "middle")

    def _grid(self, canvas: Canvas, panel: Grid, width: float, height: float) -> None:
        across = min((width - ROW_NAMES_PT - COLOUR_BAR_PT) / len(panel.column_names), 2 * CELL_PT[0])
        down = min((height - TICKS_PT) / len(panel.row_names), across)
        xs = {name: ROW_NAMES_PT + across * (index + 0.5) for index, name in enumerate(panel.column_names)}
        ys = {name: down * (index + 0.5) for index, name in enumerate(panel.row_names)}
        canvas.rect(ROW_NAMES_PT, 0, across * len(xs), down * len(ys), "#F4F4F4")
        for name, x in xs.items():
            canvas.text(x, down * len(ys) + 7, name, "middle", SMALLEST_TYPE_PT)
        for name, y in ys.items():
            canvas.text(ROW_NAMES_PT - 3, y, name, "end", SMALLEST_TYPE_PT)
        for (row, column), cell in panel.cells.items():
            share = 0 if cell.value is None else self.scales[panel.axis.label].share(cell.value)
            _cell(canvas.at(xs[column], ys[row]), cell, share, across / 2, down / 2)
        self._colour_bar(canvas.at(ROW_NAMES_PT + across * len(xs), 0), panel.axis, "YlGnBu", down * len(ys))

    def _field(self, canvas: Canvas, panel: Field, width: float, height: float) -> None:
        height = min(height, self.least_height(panel, width))
        canvas, width, height = self._frame(canvas, panel.x, panel.y, width - COLOUR_BAR_PT, height)
        scale, png = self.scales[panel.axis.label], io.BytesIO()
        shares = (panel.values[::-1] - scale.low) / (scale.high - scale.low)
        Image.fromarray(mpl.colormaps["inferno"](shares, bytes=True)).save(png, "png")
        address = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        canvas.add("image", width=width, height=height, preserveAspectRatio="none", href=address)
        self._colour_bar(canvas.at(width, 0), panel.axis, "inferno", height)


def _cell(canvas: Canvas, cell: Cell, share: float, right: float, down: float) -> None:
    """The canvas starts at its middle."""
    if cell.value is None:
        canvas.text(0, 0, "\N{EN DASH}", "middle")
        return
    ink, digits = (
        "white" if share > 0.6 else "black",
        0 if cell.value >= 99.5 else 1 if cell.value >= 1 else 2,
    )
    canvas.rect(-right, -down, 2 * right, 2 * down, to_hex(mpl.colormaps["YlGnBu"](share)))
    canvas.text(0, 0, f"{cell.value:.{digits}f}\n{cell.word}", "middle", SMALLEST_TYPE_PT, fill=ink)
    if cell.is_flagged:
        canvas.add("circle", cx=right - 3, cy=3 - down, r=1.5, fill="none", stroke=ink, stroke_width=0.5)
    if cell.is_alarm:
        canvas.rect(1 - right, 1 - down, 2 * right - 2, 2 * down - 2, "none", stroke=ALARM, stroke_width=2)


def _diagram(canvas: Canvas, panel: Diagram) -> None:
    for stroke in panel.strokes:
        canvas.line(stroke.look, *stroke.points)
    for label in panel.labels:
        ink = ALARM if label.is_alarm else GREY
        if label.fill:
            width, height = width_pt(label.text, size=SMALLEST_TYPE_PT) + 8, height_pt(label.text) + 4
            frame = {"rx": 3, "stroke": ink, "stroke_width": 1.6 if label.is_alarm else 0.6}
            canvas.rect(label.x - width / 2, label.y - height / 2, width, height, label.fill, **frame)
        anchor, ink = ("middle", "black") if label.fill else ("start", ink)
        canvas.text(label.x, label.y, label.text, anchor, SMALLEST_TYPE_PT, fill=ink)
