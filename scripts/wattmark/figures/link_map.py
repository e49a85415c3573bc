"""A heat map of every link for each method, at the largest size."""

import functools
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from matplotlib.transforms import Affine2D

from wattmark.figures import style
from wattmark.figures.data import Data, Frame
from wattmark.figures.link_data import (
    ALARM,
    METHODS,
    SystemLinks,
    end_order,
    nothing_to_show,
    size_name,
    systems_of,
)

TITLES = {
    "one_way": "bandwidth of each link, one way",
    "both_ways": "bandwidth of each link, both ways at once",
}
CELL_IN = 0.3
MOST_NUMBERED_ENDS = 20


@functools.cache
def _outline(text: str, size: float, rise: float) -> Path:
    """Centred, then raised by a share of its size."""
    path = TextPath((0, 0), text, size)
    xs = np.asarray(path.vertices)[:, 0]
    return path.transformed(Affine2D().translate(-(xs.min() + xs.max()) / 2, (rise - 0.36) * size))


def _write_cells(axis: Axes, rows: Frame, size: float) -> None:
    """As one collection of outlines: thousands of separate texts would take minutes to draw."""
    cells = []
    for row in rows.itertuples():
        if pd.isna(row.median):
            outlines = [_outline("\N{EN DASH}", size, 0)]
        else:
            is_staged = "staged" in row.flags
            digits = 0 if row.median >= 99.5 else 1 if row.median >= 0.995 else 2
            outlines = [_outline(f"{row.median:.{digits}f}", size, 0.35 * is_staged)]
            outlines += [_outline("staged", 0.75 * size, -0.9)] * is_staged
        cells += [(outline, (row.x, row.y), row.ink) for outline in outlines]
    paths, places, inks = zip(*cells, strict=True)
    numbers = PathCollection(paths, [1], offsets=places, offset_transform=axis.transData, fc=inks, lw=0)
    numbers.set(transform=Affine2D(), in_layout=False)
    axis.add_collection(numbers, autolim=False)


def _heat_map(axis: Axes, rows: Frame, ends: list[str], norm: LogNorm, slow: set[tuple[str, str]]) -> Any:
    place = {name: index for index, name in enumerate(ends)}
    inks = np.where(rows["median"] > norm.inverse(0.6), "white", "black")
    rows = rows.assign(x=rows["target"].map(place), y=rows["source"].map(place), ink=inks)
    values, is_small = np.full((len(ends), len(ends)), np.nan), len(ends) <= 5
    values[rows["y"], rows["x"]] = rows["median"]
    if len(ends) <= MOST_NUMBERED_ENDS:
        _write_cells(axis, rows, 9 if is_small else 7)
    doubted = rows[rows["median"].notna() & ~rows["flags"].isin(["", "staged"])]
    if len(doubted):
        corner = doubted["x"] + 0.38, doubted["y"] - 0.38
        axis.scatter(*corner, 20 if is_small else 6, facecolors="none", edgecolors=doubted["ink"], lw=0.6)
    for row in rows.itertuples():
        if (row.source, row.target) in slow or (row.mode == "both_ways" and (row.target, row.source) in slow):
            axis.add_patch(Rectangle((row.x - 0.5, row.y - 0.5), 1, 1, fill=False, ec=ALARM, lw=2, zorder=3))
    image = axis.imshow(values, norm=norm, cmap="YlGnBu")
    axis.set_xticks(range(len(ends)), ends, fontsize=8, rotation=0 if len(ends) <= 3 else 90)
    axis.set_yticks(range(len(ends)), ends, fontsize=8)
    axis.tick_params(length=0)
    axis.set_facecolor("#F4F4F4")
    axis.spines[:].set_visible(False)
    return image


def _why_not(axis: Axes, rows: Frame, width_in: float) -> None:
    reason = rows["notes"].iloc[0]
    text = textwrap.fill(reason, int(13 * width_in), max_lines=9)
    axis.text(0.5, 0.5, text, ha="center", va="center", fontsize=8, color=style.GREY, in_layout=False)
    axis.set(aspect="equal")
    axis.set_axis_off()


def _large(system: SystemLinks, mode: str) -> Frame:
    return system.rows[(system.rows["mode"] == mode) & (system.rows["transfer_bytes"] == system.size_bytes)]


def _draw(data: Data, mode: str) -> style.Drawn:
    systems = [system for system in systems_of(data) if _large(system, mode)["median"].notna().any()]
    if not systems:
        return nothing_to_show(data, TITLES[mode], "No run has mapped the links.")
    rows = pd.concat([_large(system, mode) for system in systems])
    methods = [method for method in METHODS if method in set(rows["variant"])]
    ends = [sorted({*system.rows["source"], *system.rows["target"]}, key=end_order) for system in systems]
    side_in = max(CELL_IN * min(max(map(len, ends)), MOST_NUMBERED_ENDS) + 0.7, 2.3)
    # An imported log has one method, and a row of holes beside it would say nothing.
    maps = [
        (position, method)
        for position, system in enumerate(systems)
        for method in methods
        if method in set(_large(system, mode)["variant"])
    ]
    is_grid = len(systems) > 1 and len(methods) > 1 and len(maps) == len(systems) * len(methods)
    figure, axes = style.panels(
        len(maps), side_in + 0.2, side_in + 0.4, len(methods) if is_grid else 3 + (len(maps) > 6)
    )
    norm = LogNorm(rows["median"].min() / 1.2, rows["median"].max() * 1.2)
    for axis, (position, method) in zip(axes, maps, strict=True):
        system = systems[position]
        ours = _large(system, mode).query("variant == @method")
        axis.set_title(
            f"{style.short(system.label, 40)}\n{METHODS[method]}, {size_name(system.size_bytes)}", size=9, y=1
        )
        if ours["median"].isna().all():
            _why_not(axis, ours, side_in)
            continue
        slow = system.links[(system.links["slow"] == "true") & (system.links["method"] == method)]
        image = _heat_map(
            axis, ours, ends[position], norm, set(zip(slow["source"], slow["target"], strict=True))
        )
    bar = figure.colorbar(
        image, ax=axes, label="GB/s", shrink=min(0.9, 2.5 / len(systems)), aspect=30, pad=0.01
    )
    bar.ax.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )
    notes = [
        "From the row to the column." if mode == "one_way" else "The two directions are added up.",
        "Host memory is pinned, unless it is called pageable or is managed. The ranges are in the CSV.",
        *["A red frame marks a link that is slow for its kind."]
        * any("true" in set(s.links["slow"]) for s in systems),
        *["A dash has no number."] * bool(rows["median"].isna().any()),
    ]
    style.finish(figure, data, TITLES[mode], rows[rows["median"].notna()], notes)
    return style.Drawn(figure, rows)


def draw(data: Data) -> style.Drawn:
    return _draw(data, "one_way")


def draw_both_ways(data: Data) -> style.Drawn:
    return _draw(data, "both_ways")
