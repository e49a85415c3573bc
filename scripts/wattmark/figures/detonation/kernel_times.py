"""Where a step's time goes, on the fewest and the most devices of each system."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from wattmark.figures import style
from wattmark.figures.data import Data, Frame, by_system
from wattmark.figures.detonation.rows import weak_note, with_metrics
from wattmark.figures.settings import by_setting, joined

TITLE = "time of a step, by kernel"
# Not the systems' colours, which mean something else in every other figure.
PARTS = {
    "first_stage_time": ("first stage", "#9DB8D2"),
    "second_stage_time": ("second stage, with the reaction", "#3F6489"),
    "clock_time": ("time step", "#222222"),
    "halo_time": ("packing halos and waiting for them", "#E3A857"),
}


def _fewest_and_most(rows: Frame) -> Frame:
    return pd.concat(
        system[system["devices"].isin([system["devices"].min(), system["devices"].max()])].sort_values(
            "devices"
        )
        for system in by_system(rows)
    )


def _stacks(axis: Axes, rows: Frame) -> None:
    times, positions = rows[list(PARTS)].fillna(0), range(len(rows))
    ends = times.cumsum(axis=1)
    for part, (_, colour) in PARTS.items():
        bars = axis.barh(positions, times[part], 0.68, ends[part] - times[part], color=colour)
        for bar, flags in zip(bars, rows["flags"], strict=True):
            bar.set(hatch="////" if flags else None, edgecolor="white", linewidth=0)
    totals = times.sum(axis=1)
    for position, total, halo in zip(positions, totals, times["halo_time"], strict=True):
        text = style.number(total) + f" ({halo / total:.0%} halos)" * (halo > 0)
        axis.annotate(text, (total, position), (5, 0), textcoords="offset points", va="center", fontsize=9)
    axis.set_yticks(positions, [style.bar_name(row) for row in rows.itertuples()], fontsize=9)
    axis.set(ylim=(len(rows) - 0.4, -0.6), xlim=(0, 1.35 * totals.max()), xlabel="ms on each device")
    axis.tick_params(axis="y", length=0)
    axis.grid(True, axis="x")


def draw(data: Data) -> style.Drawn:
    rows = with_metrics(data.measured, data, *PARTS).dropna(subset="first_stage_time")
    if rows.empty:
        return style.empty(data, TITLE, ["No timed case has a number; summary.csv says why."])
    settings, notes = by_setting(rows)
    settings = {name: _fewest_and_most(panel) for name, panel in settings.items()}
    rows, tallest = joined(settings.values()), max(map(len, settings.values()))
    figure, axes = style.panels(len(settings), 7, 1.2 + 0.38 * tallest, most_columns=1 if tallest < 3 else 2)
    for axis, (name, panel) in zip(axes, settings.items(), strict=True):
        _stacks(axis, panel)
        axis.set_title(style.short(name, 60))
    handles = [Patch(color=colour, label=style.short(name, 20)) for name, colour in PARTS.values()]
    figure.set_figwidth(figure.get_figwidth() + 2)
    figure.legend(handles=handles, loc="outside right center", fontsize=9)
    method = "Bars are medians only, by the devices' own clocks, over steps that follow the timed window."
    return style.finish(figure, data, TITLE, rows, [method, *weak_note(rows), *notes])
