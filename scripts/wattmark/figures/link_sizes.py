"""Small transfers: bandwidth against size, and latency."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, NullLocator, StrMethodFormatter

from wattmark.figures import style
from wattmark.figures.data import Data, Frame
from wattmark.figures.link_data import (
    METHODS,
    PATHS,
    SystemLinks,
    method_colour,
    method_marker,
    nothing_to_show,
    path_of,
    size_name,
    systems_of,
)

SIZE_TITLE, LATENCY_TITLE = "bandwidth against size", "latency"
NO_LADDER = "No run has measured small transfers. `ladder: false` and `duration_s` leave them out."


def _legend(figure: Figure, rows: Frame) -> None:
    methods = [method for method in METHODS if method in set(rows["variant"])]
    handles = [
        Line2D([], [], color=method_colour(method), marker=method_marker(method)) for method in methods
    ]
    figure.set_figwidth(figure.get_figwidth() + 2)
    figure.legend(handles, [METHODS[method] for method in methods], loc="outside right center", fontsize=9)


def _marks(axis: Axes, method: str, x: Frame, y: Frame | list[float], flags: list[str]) -> None:
    faces = ["white" if flag else method_colour(method) for flag in flags]
    axis.scatter(
        x, y, 20, marker=method_marker(method), facecolors=faces, edgecolors=method_colour(method), zorder=3
    )


def _ladders(system: SystemLinks) -> list[tuple[str, Frame]]:
    rows, panels = system.measured("bandwidth"), []
    for (source, target), link in rows.groupby(["source", "target"], sort=False):
        if link["transfer_bytes"].nunique() > 1:
            curves = link.groupby(["variant", "mode"]).filter(lambda curve: len(curve) > 1)
            title = f"{style.short(system.label, 40)}\n{source} to {target} ({system.kind(source, target)})"
            panels.append(((PATHS.index(path_of(source, target)) - 1) % 3, title, curves))
    return [(title, curves) for _, title, curves in sorted(panels, key=lambda panel: panel[0])]


def _ladder(axis: Axes, title: str, rows: Frame) -> None:
    for (method, mode), curve in rows.sort_values("transfer_bytes").groupby(["variant", "mode"]):
        errors = [curve["median"] - curve["min"], curve["max"] - curve["median"]]
        dashes = "--" if mode == "both_ways" else "-"
        axis.errorbar(
            curve["transfer_bytes"], curve["median"], errors, color=method_colour(method), ls=dashes, lw=1.2
        )
        _marks(axis, method, curve["transfer_bytes"], curve["median"], list(curve["flags"]))
    axis.set(xscale="log", yscale="log", ylabel="GB/s")
    axis.set_title(title, size=9)
    ticks = [
        size for size in (1 << 10, 1 << 15, 1 << 20, 1 << 25, 1 << 30) if size <= rows["transfer_bytes"].max()
    ]
    axis.set_xticks(ticks, map(size_name, ticks), fontsize=8)
    axis.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    for scale in (axis.xaxis, axis.yaxis):
        scale.set_minor_locator(NullLocator())
    axis.grid(True)


def draw(data: Data) -> style.Drawn:
    systems = list(filter(None, map(_ladders, systems_of(data))))
    if not systems:
        return nothing_to_show(data, SIZE_TITLE, NO_LADDER)
    most = max(map(len, systems))
    figure, axes = style.panels(most * len(systems), 3.5, 3.1, most if len(systems) > 1 else 3, sharey=True)
    for index, axis in enumerate(axes):
        row, column = divmod(index, most)
        if column < len(systems[row]):
            _ladder(axis, *systems[row][column])
        else:
            axis.remove()
    rows = pd.concat(curves for panels in systems for _, curves in panels)
    _legend(figure, rows)
    notes = [
        "One link of each kind. Copies follow each other without a wait, so small ones show the host's pace."
    ]
    notes += ["Dashed: both ways at once, added up."] * ("both_ways" in set(rows["mode"]))
    return style.finish(figure, data, SIZE_TITLE, rows, notes)


def _latencies(axis: Axes, system: SystemLinks) -> None:
    rows = system.measured("latency")
    links = list(zip(rows["source"], rows["target"], strict=True))
    rows = rows.assign(sort=[f"{path_of(*link)}\n{system.kind(*link)}" for link in links])
    names = sorted(set(rows["sort"]))
    for (name, method), group in rows.groupby(["sort", "variant"]):
        y = names.index(name) + 0.14 * (list(METHODS).index(method) - 2)
        axis.hlines(y, group["min"].min(), group["max"].max(), color=method_colour(method), linewidth=1.2)
        _marks(axis, method, group["median"].agg(["median"]), [y], ["".join(group["flags"])])
    axis.set_yticks(range(len(names)), names, fontsize=8)
    axis.set(
        xscale="log",
        xlabel="microseconds",
        ylim=(len(names) - 0.5, -0.5),
        title=style.short(system.label, 44),
    )
    axis.hlines(
        [y + 0.5 for y in range(len(names) - 1)], 0, 1, "#E4E4E4", transform=axis.get_yaxis_transform()
    )
    axis.tick_params(axis="y", length=0)
    axis.grid(True, axis="x")


def draw_latency(data: Data) -> style.Drawn:
    systems = [system for system in systems_of(data) if len(system.measured("latency"))]
    if not systems:
        return nothing_to_show(data, LATENCY_TITLE, NO_LADDER)
    rows = pd.concat(system.measured("latency") for system in systems)
    most = max(min(len(system.measured("latency").groupby(["source", "target"])), 9) for system in systems)
    figure, axes = style.panels(len(systems), 5.2, 1.1 + 0.5 * most, sharex=True)
    for axis, system in zip(axes, systems, strict=True):
        _latencies(axis, system)
    low, high = rows["min"].min() / 1.5, rows["max"].max() * 1.5
    ticks = [
        step * 10.0**power for power in range(-4, 7) for step in (1, 2, 5)[: 3 if high < 1e3 * low else 1]
    ]
    axes[0].set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes[0].set_xlim(low, high)
    axes[0].xaxis.set_minor_formatter(NullFormatter())
    _legend(figure, rows)
    note = (
        "From asking for 256 bytes until the host knows that they have arrived. "
        "Where a kind has several links, the mark is their median and the line spans them all."
    )
    return style.finish(figure, data, LATENCY_TITLE, rows, [note])
