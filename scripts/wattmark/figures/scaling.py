"""The result against the number of GPUs, with dashed ideal lines."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from wattmark.figures import keys, style
from wattmark.figures.data import Data, Frame, by_system, direction, one_batch_each
from wattmark.figures.keys import note_batches as note_batches
from wattmark.figures.settings import by_setting, joined

TITLE = "result by number of devices"


def gpu_axis(axis: Axes, rows: Frame) -> None:
    counts = sorted(rows["devices"].unique())
    axis.set_xticks(
        counts if len(counts) <= 10 else [count for count in counts if count % 2 == 0 or count == 1]
    )
    axis.set_xlabel("GPUs")
    if (rows["device_kind"] == "cpu").all():
        axis.set_xticks([1], ["CPU"])
        axis.set_xlabel("")


def _curves(axis: Axes, rows: Frame) -> None:
    for system in by_system(rows):
        style.line(axis, system, "devices")
        if system["device_kind"].iloc[0] == "cpu":
            axis.axhline(system["median"].iloc[0], color=style.colour(system), linestyle=":", linewidth=1)
        base = system[system["devices"] == 1]
        if len(base) and len(system) > 1:
            counts = np.linspace(1, system["devices"].max())
            ideal = base["median"].iloc[0] * counts ** direction(system)
            axis.plot(counts, ideal, color=style.colour(system), linestyle="--", linewidth=0.8, alpha=0.7)
    gpu_axis(axis, rows)
    if len(rows) < 3 and rows["devices"].nunique() == 1:  # a lone mark is hard to read off
        for side, row in zip(("left", "right"), rows.itertuples(), strict=False):
            offset = (8 if side == "left" else -8, 0)
            place: dict[str, Any] = {"textcoords": "offset points", "ha": side, "va": "center"}
            axis.annotate(style.number(row.median), (row.devices, row.median), offset, fontsize=9, **place)


def draw(data: Data) -> style.Drawn:
    if data.measured.empty:
        return style.empty(data, TITLE, [])
    settings, notes = by_setting(one_batch_each(data.measured))
    rows = joined(settings.values())
    is_sweep = rows["devices"].nunique() > 1
    title = f"{data.unit}{' by number of GPUs' * is_sweep} ({rows['better'].iloc[0]} is better)"
    if not is_sweep:  # a line through one point would say nothing
        tallest = max(map(len, settings.values()))
        figure, axes = style.panels(
            len(settings), 6.5, 1.1 + 0.45 * tallest, most_columns=1 if tallest < 3 else 2
        )
        for axis, (name, panel) in zip(axes, settings.items(), strict=True):
            names = [style.bar_name(row) for row in panel.itertuples()]
            style.bars(axis, panel, names, [style.number(value) for value in panel["median"]])
            axis.set(title=style.short(name, 60), xlabel=data.unit)
        style.leave_room_for_text(axes, rows, "max", 1.2)
        return style.finish(figure, data, title, rows, notes)

    figure, axes = keys.curve_panels(settings, 3.9)
    for axis, (name, panel) in zip(axes, settings.items(), strict=True):
        axis.set(title=style.short(name, 56), ylabel=data.unit)
        _curves(axis, panel)
        axis.set_ylim(min(panel["min"].min(), 0), axis.get_ylim()[1] * 1.03)
    keys.key_with_batches(figure, axes, settings, "upper left")
    cpu_note = ["Dotted: a CPU, for comparison."] if (rows["device_kind"] == "cpu").any() else []
    return style.finish(figure, data, title, rows, ["Dashed: ideal scaling from one GPU.", *cpu_note, *notes])
