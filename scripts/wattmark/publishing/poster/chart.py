"""A figure made over for the poster: its words go to Typst, and its axes take the shape of their place.

Lengths are the figure's own inches, which the sheet magnifies.
"""

import io
import math
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FixedLocator

from wattmark.figures import style
from wattmark.publishing.poster.words import printable

TYPE_PT, HEADING_PT = 8.0, 8.5
RC: dict[Any, Any] = style.RC | {
    "font.size": TYPE_PT,
    "axes.titlesize": HEADING_PT,
    "axes.titlepad": 4,
    "axes.labelpad": 2,
    "axes.edgecolor": "#777777",
    "svg.hashsalt": "poster",
}
CHARACTER_IN, LINE_IN = 0.57 * TYPE_PT / 72, 0.145
PLOT_IN = (2.5, 1.55)  # the least that a curve can be read in
SHORTEST_BARS_IN, THICKEST_BAR_IN = 1.1, 0.36
FLATTEST_PLOT = 0.4
LONGEST_NAME_ON_A_LINE = 52
MARKS = dict(zip("osD^vP<X>*|x", "●■◆▲▼✚◀✖▶★|✕", strict=True))


@dataclass(frozen=True)
class Need:
    """Of one axes with its labels."""

    width_in: float
    height_in: float
    aspect: float = 0  # the least height for each inch of width


def _size_in(text: str) -> tuple[float, float]:
    lines = text.splitlines()
    return CHARACTER_IN * max(map(len, lines), default=0), LINE_IN * len(lines)


def _has_rows(axis: Axes) -> bool:
    """Bars or dots, with a name for each row."""
    return axis.yaxis_inverted() and not axis.images


def _bar_texts(axis: Axes) -> list[Annotation]:
    return [text for text in axis.texts if isinstance(text, Annotation) and text.xycoords == "data"]


def _without(label: str, text: str) -> str:
    return re.sub(rf"^{re.escape(label)}(, |\n|$)", "", text) if label else text


def _take_remark(axis: Axes) -> str:
    """Sentences under an axes are set by Typst, which can wrap them."""
    remarks = [
        text for text in axis.texts if isinstance(text, Annotation) and text.xycoords == "axes fraction"
    ]
    for text in remarks:
        text.remove()
    return " ".join(f"{axis.get_title()}: {text.get_text()}" for text in remarks)


def _tighten(axis: Axes, sole_label: str) -> None:
    if _has_rows(axis):
        names = [_without(sole_label, label.get_text()) for label in axis.get_yticklabels()]
        if len(names) > 4 and max(map(len, names)) <= LONGEST_NAME_ON_A_LINE:
            names = [name.replace("\n", ", ") for name in names]
        axis.set_yticks(axis.get_yticks(), list(map(printable, names)))
    axis.tick_params(labelsize=TYPE_PT - 0.5)
    legend = axis.get_legend()
    for text in (*axis.texts, axis.xaxis.label, axis.yaxis.label, *(legend.get_texts() if legend else ())):
        words = printable(text.get_text()).replace("  ", "\N{EN SPACE} ")  # SVG joins plain spaces
        text.set(fontsize=min(float(text.get_fontsize()), TYPE_PT), text=words)
    axis.title.set_text(printable(_without(sole_label, axis.get_title())))


def _need(axis: Axes) -> Need:
    title_in, title_height_in = _size_in(axis.get_title())
    frame_in = title_height_in + 0.3 + LINE_IN * bool(axis.get_xlabel())
    if _has_rows(axis):
        names = [_size_in(label.get_text()) for label in axis.get_yticklabels()]
        texts = [_size_in(text.get_text()) for text in _bar_texts(axis)] or [(0.8, 0)]
        body_in = max(SHORTEST_BARS_IN + max(width for width, _ in texts), 0.95 * title_in)
        # Dots of several systems share a row.
        pitch_in = max(0.025 * len(axis.collections) * (not axis.patches), *(h for _, h in names + texts))
        bottom, top = axis.get_ylim()
        return Need(
            max(width for width, _ in names) + body_in + 0.15,
            frame_in + (pitch_in + (0.035 if len(names) > 4 else 0.1)) * (bottom - top),
        )
    width_in, height_in = max(PLOT_IN[0] + 0.6, title_in + 0.65), PLOT_IN[1] + frame_in
    if legend := axis.get_legend():
        entries = [_size_in(text.get_text())[0] for text in legend.get_texts()]
        width_in = max(width_in, max(entries) + 1)
        height_in += 0.85 * LINE_IN * min(len(entries), 8)
    return Need(width_in, height_in, FLATTEST_PLOT)


def _key_entry(handle: Any, text: Text) -> dict[str, str]:
    is_line = isinstance(handle, Line2D)
    return {
        "mark": MARKS.get(str(handle.get_marker()), "━") if is_line else "■",
        "colour": to_hex(handle.get_color() if is_line else handle.get_facecolor()),
        "text": " ".join(text.get_text().split()) + " (dashed)" * (handle.get_linestyle() == "--"),
    }


class Chart:
    """Make and draw it inside `mpl.rc_context(RC)`."""

    def __init__(self, figure: Figure, keeps_its_shape: bool, sole_label: str) -> None:
        self.figure = figure
        self.heading = figure.get_suptitle()
        self.footnote = " ".join(figure.get_supxlabel().split())
        self.key = [
            _key_entry(handle, text)
            for legend in figure.legends
            for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True)
        ]
        if len(self.key) == 1 and sole_label:
            self.key = [
                entry | {"text": text} for entry in self.key if (text := _without(sole_label, entry["text"]))
            ]
        self.footnote = " ".join([*map(_take_remark, figure.axes), self.footnote])
        legends_in = 2 * bool(figure.legends)
        figure.legends.clear()
        for text in figure.texts:
            text.set(visible=False, in_layout=False)
        # Text is measured as it will be set, without the hinting of a screen.
        FigureCanvasSVG(figure)
        figure.set_dpi(72)
        for axis in figure.axes:
            _tighten(axis, sole_label)
        self._axes = [] if keeps_its_shape else figure.axes
        if keeps_its_shape:
            width_in, height_in = figure.get_figwidth() - legends_in, figure.get_figheight() - 0.7
            self._need = Need(0.72 * width_in, 0, height_in / width_in)
        else:
            needs = list(map(_need, figure.axes))
            self._need = Need(
                *map(max, zip(*((n.width_in, n.height_in, n.aspect) for n in needs), strict=True))
            )

    @property
    def least_width_in(self) -> float:
        return self._need.width_in

    def _grid(self, width_in: float) -> tuple[int, int]:
        count = max(len(self._axes), 1)
        rows = math.ceil(count / max(int(width_in / self._need.width_in), 1))
        return rows, math.ceil(count / rows)

    def least_height_in(self, width_in: float) -> float:
        rows, columns = self._grid(width_in)
        return rows * max(self._need.height_in, self._need.aspect * width_in / columns)

    def _fit_bars(self, axis: Axes) -> None:
        """Bars end where their numbers still fit, and do not swell to fill a tall place."""
        box = axis.get_position()
        width_in, height_in = box.width * self.figure.get_figwidth(), box.height * self.figure.get_figheight()
        bottom, top = axis.get_ylim()
        for bar in axis.patches:
            if isinstance(bar, Rectangle):
                thickness = min(bar.get_height(), THICKEST_BAR_IN * (bottom - top) / height_in)
                bar.set(y=bar.get_y() + (bar.get_height() - thickness) / 2, height=thickness)
        if axis.get_xscale() == "linear":
            left, right = axis.get_xlim()
            for text in _bar_texts(axis):
                share = max(1 - (_size_in(text.get_text())[0] + 0.12) / width_in, 0.2)
                right = max(right, left + (text.xy[0] - left) / share)
            axis.set_xlim(left, right)
            axis.locator_params(axis="x", nbins=min(max(int(width_in / 0.7), 2), 6))

    def _fit_plot(self, axis: Axes) -> None:
        """Labels along the bottom do not touch, and a wide key stands above the curves."""
        box = axis.get_window_extent()
        if isinstance(axis.xaxis.get_major_locator(), FixedLocator):
            ticks, names = axis.get_xticks(), [label.get_text() for label in axis.get_xticklabels()]
            if len(ticks) > 1:
                pitch_in = min(abs(np.diff(axis.transData.transform([(x, 1) for x in ticks])[:, 0]))) / 72
                step = math.ceil((max(_size_in(name)[0] for name in names) + 0.08) / pitch_in)
                limits = axis.get_xlim()
                axis.set_xticks(ticks[::step], names[::step])
                axis.set_xlim(limits)
        if (legend := axis.get_legend()) and legend.get_title().get_text():
            free_share = max((legend.get_window_extent().y0 - box.y0) / box.height - 0.08, 0.3)
            axis.set_ylim(top=max(axis.get_ylim()[1], axis.dataLim.y1 / free_share))

    def svg(self, width_in: float, height_in: float, layout_width_in: float) -> bytes:
        """`layout_width_in` is the width that its height was asked for."""
        self.figure.set_size_inches(width_in, height_in)
        grid = self.figure.add_gridspec(*self._grid(layout_width_in))
        for index, axis in enumerate(self._axes):
            axis.set_subplotspec(grid[index])
        with_rows = list(filter(_has_rows, self._axes))
        for axis in with_rows:
            for text in _bar_texts(axis):
                text.set_in_layout(False)
        content = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # Typst sets the text, with more fonts
            ConstrainedLayoutEngine(h_pad=0.05, w_pad=0.05, wspace=0.03, compress=not self._axes).execute(
                self.figure
            )
            self.figure.set_layout_engine("none")
            for axis in self._axes:
                (self._fit_bars if _has_rows(axis) else self._fit_plot)(axis)
            self.figure.savefig(content, format="svg", transparent=False, metadata={"Date": None})
        return content.getvalue()
