"""The time that a fixed number of steps takes, against the number of GPUs."""

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from wattmark.figures import style
from wattmark.figures.data import Data, Frame, by_system
from wattmark.figures.detonation.rows import timed_metric, weak_note
from wattmark.figures.scaling import gpu_axis
from wattmark.figures.settings import by_setting, joined

TITLE = "time to solution (lower is better)"


def _curves(axis: Axes, rows: Frame) -> None:
    for system in by_system(rows):
        style.line(axis, system, "devices")
        base, counts = system.loc[system["devices"].idxmin()], system["devices"].sort_values()
        ideal = base["median"] * (base["devices"] / counts) ** (base["variant"] == "strong")
        axis.plot(counts, ideal, color=style.colour(system), linestyle=":", linewidth=0.9)
    axis.set(xscale="log", yscale="log", ylim=(rows["min"].min() / 1.5, rows["max"].max() * 1.5))
    axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for side in (axis.xaxis, axis.yaxis):
        side.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        side.set_minor_locator(NullLocator())
    gpu_axis(axis, rows)


def draw(data: Data) -> style.Drawn:
    rows = timed_metric(data, "time_to_solution")
    if rows.empty:
        return style.empty(data, TITLE, ["No timed case has a number; summary.csv says why."])
    settings, notes = by_setting(rows)
    rows, unit = joined(settings.values()), rows["unit"].iloc[0]
    notes = ["At the pace of the timed window.", *weak_note(rows), *notes]
    if rows["devices"].nunique() == 1:  # a line through one point would say nothing
        tallest = max(map(len, settings.values()))
        figure, axes = style.panels(len(settings), 6.5, 1.1 + 0.45 * tallest, 1 if tallest < 3 else 2)
        for axis, (name, panel) in zip(axes, settings.items(), strict=True):
            names = [style.bar_name(row) for row in panel.itertuples()]
            style.bars(axis, panel, names, [style.number(value) for value in panel["median"]])
            style.leave_room_for_text([axis], panel, "max", 1.2)
            axis.set(title=style.short(name, 60), xlabel=unit)
        return style.finish(figure, data, TITLE, rows, notes)
    figure, axes = style.panels(len(settings), 4.6, 3.9)
    for axis, (name, panel) in zip(axes, settings.items(), strict=True):
        axis.set(title=style.short(name, 45), ylabel=unit)
        _curves(axis, panel)
    style.legend(figure, rows)
    return style.finish(figure, data, TITLE, rows, ["Dotted: ideal scaling from the fewest GPUs.", *notes])
