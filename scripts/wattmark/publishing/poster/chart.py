"""A figure made over for the poster: its words go to Typst, and its axes take the shape of their place."""

import io
import math
from typing import Any

from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text

from wattmark.publishing.poster import axes
from wattmark.publishing.poster.axes import Need
from wattmark.publishing.poster.words import printable

MARKS = dict(zip("osD^vP<X>*|x", "●■◆▲▼✚◀✖▶★|✕", strict=True))
# What a figure's own size allows for its key, and for its title and footnote.
KEY_IN, WORDS_IN = 2.0, 0.7
WIDEST_KEY_IN = 5.0


def _key_entry(handle: Any, text: Text) -> dict[str, str]:
    is_line = isinstance(handle, Line2D)
    return {
        "mark": MARKS.get(str(handle.get_marker()), "━") if is_line else "■",
        "colour": to_hex(handle.get_color() if is_line else handle.get_facecolor()),
        "text": " ".join(text.get_text().split()) + " (dashed)" * (handle.get_linestyle() == "--"),
    }


def _take_key(figure: Figure, sole_label: str) -> list[dict[str, str]]:
    """The figure's own, or else the one under its only axes."""
    legends: list[Legend] = list(figure.legends)
    first, *others = figure.axes
    if not (legends or others) and (own := first.get_legend()) and axes.is_below(own, first):
        legends.append(own)
    key: list[dict[str, str]] = []
    for legend in legends:
        key += map(_key_entry, legend.legend_handles, legend.get_texts())
        legend.remove()
    if len(key) == 1:
        key = [key[0] | {"text": text}] if (text := axes.without(sole_label, key[0]["text"])) else []
    return key


class Chart:
    """Make and draw it inside `mpl.rc_context(axes.RC)`. Lengths are in the figure's own inches."""

    def __init__(self, figure: Figure, least_share: float | None, sole_label: str) -> None:
        """With `least_share`, the axes keep their order and shape, and that share of their width."""
        self.figure = figure
        width_in = figure.get_figwidth() - KEY_IN * bool(figure.legends)
        self.heading = figure.get_suptitle()
        self.footnote = " ".join([*map(axes.take_remark, figure.axes), figure.get_supxlabel()])
        self.key = _take_key(figure, sole_label)
        for text in figure.texts:
            text.set(visible=False, in_layout=False)
        # Text is measured as it will be set, without the hinting of a screen.
        FigureCanvasSVG(figure)
        figure.set_dpi(axes.POINTS_AN_INCH)
        for axis in figure.axes:
            axes.tighten(axis, sole_label)
        self._axes = [] if least_share else figure.axes
        if least_share:
            height_in = figure.get_figheight() - WORDS_IN
            aspect = height_in / width_in if any(axis.images for axis in figure.axes) else 0
            self._need = Need(least_share * width_in, least_share * height_in, aspect)
        else:
            self._need = Need(*map(max, zip(*map(axes.need, figure.axes), strict=True)))
        key_in = max((axes.size_in(printable(entry["text"]))[0] + 0.2 for entry in self.key), default=0)
        self.least_width_in = self._need.width_in
        self.wanted_width_in = max(self.least_width_in, min(key_in, WIDEST_KEY_IN))

    def _grid(self, width_in: float) -> tuple[int, int]:
        count = max(len(self._axes), 1)
        rows = math.ceil(count / max(int(width_in / self._need.width_in), 1))
        return rows, math.ceil(count / rows)

    def least_height_in(self, width_in: float) -> float:
        rows, columns = self._grid(width_in)
        return rows * max(self._need.height_in, self._need.aspect * width_in / columns)

    def svg(self, width_in: float, height_in: float, layout_width_in: float) -> bytes:
        """`layout_width_in` is the width that its height was asked for."""
        self.figure.set_size_inches(width_in, height_in)
        grid = self.figure.add_gridspec(*self._grid(layout_width_in))
        for index, axis in enumerate(self._axes):
            axis.set_subplotspec(grid[index])
        engine = ConstrainedLayoutEngine(h_pad=0.05, w_pad=0.05, wspace=0.03, compress=not self._axes)
        engine.execute(self.figure)
        self.figure.set_layout_engine("none")  # saving would lay it out again
        limits = [axis.get_ylim() for axis in self._axes]
        axes.fit(self._axes)
        if limits != [axis.get_ylim() for axis in self._axes]:  # a raised axis may have wider tick labels
            engine.execute(self.figure)
        content = io.BytesIO()
        self.figure.savefig(content, format="svg", metadata={"Date": None})
        return content.getvalue()
