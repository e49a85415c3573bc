"""One axes in poster type: the room that it needs, and what to adjust once it has its size.

Lengths are the figure's own inches, which the sheet magnifies.
"""

import functools
import math
import re
import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import ScaledTranslation

from wattmark.figures import style
from wattmark.publishing.poster.words import printable

POINTS_AN_INCH = 72
TYPE_PT, HEADING_PT = 8.0, 8.5
RC: dict[Any, Any] = style.RC | {
    "font.size": TYPE_PT,
    "axes.titlesize": HEADING_PT,
    "axes.titlepad": 4,
    "axes.labelpad": 2,
    "axes.edgecolor": "#777777",
    "svg.hashsalt": "poster",
}
LINE_IN = 0.145
PLOT_IN = (2.5, 1.4)  # the least that a curve can be read in
SHORTEST_BARS_IN, THICKEST_BAR_IN = 1.1, 0.36
FLATTEST_PLOT = 0.4
HALF_A_TICK_LABEL_PT = 14
LONGEST_NAME_ON_A_LINE, LONGEST_X_LABEL, LONGEST_Y_LABEL = 52, 44, 26


class Need(NamedTuple):
    """Of one axes with its labels."""

    width_in: float
    height_in: float
    aspect: float = 0  # the least height for each inch of width


@functools.cache
def size_in(text: str) -> tuple[float, float]:
    lines, font = text.splitlines(), FontProperties(size=TYPE_PT)
    widths_pt = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines if line]
    return max(widths_pt, default=0) / POINTS_AN_INCH, LINE_IN * len(lines)


def _has_rows(axis: Axes) -> bool:
    """Bars or dots, with a name for each row."""
    return axis.yaxis_inverted() and not axis.images


def _bar_texts(axis: Axes) -> list[Annotation]:
    return [text for text in axis.texts if isinstance(text, Annotation) and text.xycoords == "data"]


def without(label: str, text: str) -> str:
    return re.sub(rf"^{re.escape(label)}(, |\n|$)", "", text) if label else text


def take_remark(axis: Axes) -> str:
    """Sentences under an axes are set by Typst, which can wrap them."""
    remarks = [
        text for text in axis.texts if isinstance(text, Annotation) and text.xycoords == "axes fraction"
    ]
    for text in remarks:
        text.remove()
    return " ".join(f"{axis.get_title()}: {text.get_text()}" for text in remarks)


def is_below(legend: Legend, axis: Axes) -> bool:
    return bool(legend.get_bbox_to_anchor().y1 <= axis.bbox.y0)


def tighten(axis: Axes, sole_label: str) -> None:
    if _has_rows(axis):
        names = [without(sole_label, label.get_text()) for label in axis.get_yticklabels()]
        if len(names) > 4 and max(map(len, names)) <= LONGEST_NAME_ON_A_LINE:
            names = [name.replace("\n", ", ") for name in names]
        axis.set_yticks(axis.get_yticks(), list(map(printable, names)))
        for number in _bar_texts(axis):
            number.set_in_layout(False)  # `fit` makes room for them
    axis.tick_params(labelsize=TYPE_PT - 0.5)
    legend = axis.get_legend()
    if legend and is_below(legend, axis):
        under_the_labels = axis.transAxes + ScaledTranslation(0, -0.38, axis.figure.dpi_scale_trans)
        legend.set_bbox_to_anchor((0, 0), under_the_labels)
        legend.set_loc("upper left")
        legend.borderaxespad = legend.borderpad = 0
    for text in (*axis.texts, axis.xaxis.label, axis.yaxis.label, *(legend.get_texts() if legend else ())):
        words = printable(text.get_text()).replace("  ", "\N{EN SPACE} ")  # SVG joins plain spaces
        text.set(fontsize=min(float(text.get_fontsize()), TYPE_PT), text=words)
    axis.title.set_text(printable(without(sole_label, axis.get_title())))
    for label, length in ((axis.xaxis.label, LONGEST_X_LABEL), (axis.yaxis.label, LONGEST_Y_LABEL)):
        label.set_text(textwrap.fill(label.get_text(), length, max_lines=2, placeholder="..."))


def need(axis: Axes) -> Need:
    title_in, title_height_in = size_in(axis.get_title())
    label_in, label_height_in = size_in(axis.get_xlabel())
    title_in, frame_in = max(title_in, label_in), title_height_in + 0.3 + label_height_in
    if _has_rows(axis):
        names = [size_in(label.get_text()) for label in axis.get_yticklabels()]
        texts = [size_in(text.get_text()) for text in _bar_texts(axis)] or [(0.8, 0)]
        body_in = max(SHORTEST_BARS_IN + max(width for width, _ in texts), 1.05 * title_in)
        # Dots of several systems share a row.
        pitch_in = max(0.025 * len(axis.collections) * (not axis.patches), *(h for _, h in names + texts))
        bottom, top = axis.get_ylim()
        return Need(
            max(width for width, _ in names) + body_in + 0.15,
            frame_in + (pitch_in + (0.035 if len(names) > 4 else 0.1)) * (bottom - top),
        )
    width_in, height_in = max(PLOT_IN[0] + 0.6, 1.07 * title_in + 0.6), PLOT_IN[1] + frame_in
    if legend := axis.get_legend():
        entries = [size_in(text.get_text())[0] for text in legend.get_texts()]
        width_in = max(width_in, max(entries) + 1)
        height_in += LINE_IN * len(entries) * (1.2 if is_below(legend, axis) else 0.5)
    return Need(width_in, height_in, FLATTEST_PLOT)


def _fit_bars(axis: Axes) -> None:
    """Bars end where their numbers still fit, and do not swell to fill a tall place."""
    width_in, height_in = (length_pt / POINTS_AN_INCH for length_pt in axis.bbox.size)
    bottom, top = axis.get_ylim()
    for bar in axis.patches:
        if isinstance(bar, Rectangle):
            thickness = min(bar.get_height(), THICKEST_BAR_IN * (bottom - top) / height_in)
            bar.set(y=bar.get_y() + (bar.get_height() - thickness) / 2, height=thickness)
    if axis.get_xscale() == "linear":
        left, right = axis.get_xlim()
        for text in _bar_texts(axis):
            share = max(1 - (1.1 * size_in(text.get_text())[0] + 0.1) / width_in, 0.2)
            right = max(right, left + (text.xy[0] - left) / share)
        axis.set_xlim(left, right)
        axis.locator_params(axis="x", nbins=min(max(int(width_in / 0.7), 2), 6))


def _fit_plot(axis: Axes) -> None:
    """Labels along the bottom do not touch, and a wide key stands above the curves."""
    box = axis.bbox
    if isinstance(axis.xaxis.get_major_locator(), FixedLocator):
        ticks, names = axis.get_xticks(), [label.get_text() for label in axis.get_xticklabels()]
        if len(ticks) > 1:
            places_pt = axis.transData.transform([(x, 1) for x in ticks])[:, 0]
            pitch_in = min(abs(np.diff(places_pt))) / POINTS_AN_INCH
            step = math.ceil((max(size_in(name)[0] for name in names) + 0.08) / pitch_in)
            limits = axis.get_xlim()
            axis.set_xticks(ticks[::step], names[::step])
            axis.set_xlim(limits)
    if (legend := axis.get_legend()) and legend.get_title().get_text():
        free_share = max((legend.get_window_extent().y0 - box.y0) / box.height - 0.08, 0.3)
        axis.set_ylim(top=max(axis.get_ylim()[1], axis.dataLim.y1 / free_share))


def fit(axes: list[Axes]) -> None:
    """Bars that were drawn to one scale keep one."""
    limits = {axis: axis.get_xlim() for axis in filter(_has_rows, axes)}
    for axis in axes:
        (_fit_bars if _has_rows(axis) else _fit_plot)(axis)
    for axis, before in limits.items():
        left, right = axis.set_xlim(
            right=max(other.get_xlim()[1] for other in limits if limits[other] == before)
        )
        if axis.get_xscale() == "linear":  # a label at the very end would hang over the edge
            last = right - (right - left) * HALF_A_TICK_LABEL_PT / axis.bbox.width
            axis.set_xticks([tick for tick in axis.get_xticks() if left <= tick <= last])
