"""A small kernel's rate in each of its variants, as it is and for each nominal GFLOP/s."""

import json

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wattmark.figures import style
from wattmark.figures.data import MOST_PANELS, SYSTEM, Data, Frame, by_system, todays
from wattmark.figures.settings import beside_own
from wattmark.records.cases import case_text

WITHIN_A_PANEL = ("bins", "block")
MOST_LABELLED_SYSTEMS = 4
MOST_WAYS_AS_BARS = 2
HOST = "c"  # the back end of work that stays on the host


def _panel_name(row: "pd.Series[str]") -> str:
    """Unlike work is never in one panel."""
    case = {key: value for key, value in json.loads(row["case"]).items() if key not in WITHIN_A_PANEL}
    return case_text({"variant": row["variant"], **case} if "bins" in row else case)


def _curves(axis: Axes, rows: Frame) -> None:
    for system in by_system(rows):
        style.line(axis, system, "bins")
    axis.set(yscale="log", xlabel="bins", ylabel=rows["unit"].iloc[0])
    axis.set_xscale("log", base=2)
    style.plain_log_labels(axis.yaxis)
    ticks = sorted(rows["bins"].unique())
    ticks = ticks[:: 1 + len(ticks) // 9]
    axis.set_xticks(ticks, [f"{bins:.0f}" for bins in ticks], fontsize=8)


def _bars(axis: Axes, rows: Frame) -> None:
    rows = rows.sort_values(["way", *SYSTEM])
    names = [f"{style.short(row.label, 44)}\n{row.way}".strip() for row in rows.itertuples()]
    style.bars(axis, rows, names, list(map(style.number, rows["median"])))
    style.leave_room_for_text([axis], rows, "max", 1.2)
    axis.set_xlabel(rows["unit"].iloc[0])


def _dots(axis: Axes, rows: Frame) -> None:
    names, systems = (
        list(dict.fromkeys(rows.sort_values(["precision", "variant", "block"])["way"])),
        by_system(rows),
    )
    for index, system in enumerate(systems):
        alone = system["way"].map(rows["way"].value_counts()) == 1
        heights = system["way"].map(names.index) + np.where(
            alone, 0, 0.7 * ((index + 0.5) / len(systems) - 0.5)
        )
        colour, middle = style.colour(system), system["median"]
        axis.errorbar(
            middle, heights, xerr=[middle - system["min"], system["max"] - middle], fmt="none", color=colour
        )
        faces = ["white" if flags else colour for flags in system["flags"]]
        axis.scatter(
            middle, heights, 30, marker=style.marker(system), facecolors=faces, edgecolors=colour, zorder=3
        )
        if len(systems) <= MOST_LABELLED_SYSTEMS:
            for value, high, height in zip(middle, system["max"], heights, strict=True):
                axis.annotate(
                    style.number(value),
                    (high, height),
                    (6, 0),
                    textcoords="offset points",
                    va="center",
                    fontsize=8,
                )
    axis.set(xscale="log", xlabel=rows["unit"].iloc[0], ylim=(len(names) - 0.5, -0.5))
    axis.set_yticks(range(len(names)), names, fontsize=9)
    axis.set_yticks(np.arange(len(names)) + 0.5, minor=True)
    axis.tick_params(axis="y", which="both", length=0)
    axis.grid(True, axis="x")
    axis.grid(True, axis="y", which="minor")
    style.plain_log_labels(axis.xaxis)


def _draw(data: Data, rows: Frame, title: str, notes: list[str]) -> style.Drawn:
    rows, stored_count = todays(rows.dropna(subset=rows.columns.intersection(["bins"]))), len(rows)
    notes += style.others_note(stored_count - len(rows))
    rows = rows.assign(block=rows.get("block", np.nan), panel=rows.apply(_panel_name, axis=1))
    rows = rows.assign(
        way=[
            ", ".join(
                filter(None, [row.precision, row.variant, f"block {row.block:.0f}" * pd.notna(row.block)])
            )
            + " (CPU)" * (row.backend == HOST)
            for row in rows.itertuples()
        ]
    )
    panels = beside_own(rows, ["panel"]).groupby("panel")
    groups = sorted((group for _, group in panels), key=lambda group: -group["size"].max())
    left_out = [f"{len(groups) - MOST_PANELS} more size(s) are in summary.csv."] * (len(groups) > MOST_PANELS)
    groups = groups[:MOST_PANELS]
    rows = pd.concat(groups)
    systems = rows[rows["backend"] != HOST]  # a host has its system's colour, and its row says CPU
    draw_panel = _curves if "bins" in rows else _dots if rows["way"].nunique() > MOST_WAYS_AS_BARS else _bars
    if draw_panel is _curves:
        figure, axes = style.panels(len(groups), 4.6, 3.7, most_columns=2, sharey=True)
    elif draw_panel is _bars:
        figure, axes = style.panels(len(groups), 6.5, 1.1 + 0.36 * max(map(len, groups)), most_columns=2)
    else:
        row_in = 0.2 + 0.11 * min(len(by_system(systems)), 6)
        height_in = max(1.1 + row_in * rows["way"].nunique(), 0.3 * len(by_system(systems)))
        figure, axes = style.panels(len(groups), 4.8, height_in, sharex=True)
        axes[0].set(xscale="log", xlim=(rows["min"].min() / 1.6, rows["max"].max() * 4))
    for axis, group in zip(axes, groups, strict=True):
        draw_panel(axis, group)
        axis.set_title(style.short(group["panel"].iloc[0], 45))
    if draw_panel is not _bars:
        style.legend(figure, systems)
    return style.finish(figure, data, title, rows, [*notes, *left_out])


def draw(data: Data) -> style.Drawn:
    rows = data.metric("rate", "size")
    return (
        style.empty(data, "rates", [style.NO_SIZE])
        if rows.empty
        else _draw(data, rows, rows["unit"].iloc[0], [])
    )


def draw_per_nominal(data: Data) -> style.Drawn:
    title, rows = "rate for each nominal GFLOP/s", data.metric("per_nominal", "size")
    if rows.empty:
        return style.empty(data, title, ["No device measured has a known nominal rate. A CPU has none."])
    note = (
        "Nominal: 2 x GHz x multiprocessors x fp32 lanes. This compares architectures, whatever their size."
    )
    return _draw(data, rows, title, [note])
