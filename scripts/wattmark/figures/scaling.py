"""The result against the number of GPUs, with dashed ideal lines."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from wattmark.figures import style
from wattmark.figures.data import Data, Frame, batch_name, by_system, direction, one_batch_each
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


def name_ways(axis: Axes, rows: Frame, details: Sequence[str] = ()) -> None:
    """Each curve's engine and XLA setting, where they differ."""
    systems = by_system(rows)
    names = [
        style.with_way(detail, system.iloc[0]) or "as in the title"
        for system, detail in zip(systems, details or [""] * len(systems), strict=True)
    ]
    if rows["ran_with"].any():
        style.key_below(axis, list(map(style.handle, systems)), names)


def note_batches(axis: Axes, rows: Frame, corner: Literal["upper left", "lower left"]) -> None:
    """Each system's batch size and engine, which may differ from panel to panel."""
    systems = by_system(rows)
    names = list(map(batch_name, systems))
    if len(set(names)) == 1:
        axis.set_title(style.short(", ".join(filter(None, [axis.get_title(), names[0]])), 52))
        name_ways(axis, rows)
    elif rows["ran_with"].any():
        name_ways(axis, rows, names)
    else:
        axis.legend(
            list(map(style.handle, systems)),
            [name or "batch not stated" for name in names],
            loc=corner,
            fontsize=7,
            ncols=1 + len(names) // 5,
            handlelength=1,
            columnspacing=1,
        )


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
    note_batches(axis, rows, "upper left")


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

    figure, axes = style.panels(len(settings), 4.6, 3.9 + style.key_height_in(settings.values()))
    for axis, (name, panel) in zip(axes, settings.items(), strict=True):
        axis.set(title=style.short(name, 45), ylabel=data.unit)
        _curves(axis, panel)
        axis.set_ylim(bottom=min(panel["min"].min(), 0))
    style.legend(figure, rows)
    cpu_note = ["Dotted: a CPU, for comparison."] if (rows["device_kind"] == "cpu").any() else []
    return style.finish(figure, data, title, rows, ["Dashed: ideal scaling from one GPU.", *cpu_note, *notes])
