"""Power, temperature and clock over time, with the timed window shaded."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wattmark.figures import style
from wattmark.figures.data import SETTING, Data, Frame, batch_name, by_system, devices_name
from wattmark.figures.per_watt import SCOPES, has_other_gpu_power, no_power_reasons
from wattmark.figures.settings import setting_name

TITLE = "power, temperature and clock"
PANELS = {
    "power_w": "power, W",
    "temperature_c": "hottest, \N{DEGREE SIGN}C",
    "clock_mhz": "lowest clock, MHz",
}
MOST_COLUMNS = 4


def curve(axis: Axes, rows: Frame, colour: str, label: str, linestyle: str = "-") -> None:
    axis.fill_between(rows["time_s"], rows["min"], rows["max"], color=colour, alpha=0.25, linewidth=0)
    axis.plot(rows["time_s"], rows["median"], color=colour, linestyle=linestyle, linewidth=1.2, label=label)


def _column(axes: list[Axes], point: Frame, trace: Frame) -> None:
    row, colour = point.iloc[0], style.colour(point)
    curves = dict(list(trace.groupby("quantity")))
    for axis, (quantity, label) in zip(axes, PANELS.items(), strict=True):
        axis.axvspan(0, trace["window_s"].iloc[0], color="#EEEEEE", zorder=0)
        axis.set(ylabel=label, xlim=(trace["time_s"].min(), trace["time_s"].max()))
        if quantity in curves:
            curve(axis, curves[quantity], colour, SCOPES.get(row["power_scope"], ""))
            axis.set_ylim(0, curves[quantity]["max"].max() * (1.45 if quantity == "power_w" else 1.15) or 1)
        else:
            axis.text(0.5, 0.5, "no reading", transform=axis.transAxes, ha="center", color=style.GREY)
            axis.set_yticks([])
    if "power_w" in curves:
        if "gpu_power_w" in curves and has_other_gpu_power(row):
            curve(axes[0], curves["gpu_power_w"], colour, "GPUs in use", "--")
        if pd.notna(row["idle_power_w"]):
            axes[0].axhline(row["idle_power_w"], color=style.GREY, linestyle=":", linewidth=1, label="idle")
        axes[0].legend(
            loc="upper left", fontsize=7, ncols=3, handlelength=1.6, columnspacing=0.8, borderpad=0
        )
    details = [
        devices_name(row["devices"], row["device_kind"]),
        setting_name(*row[SETTING]),
        batch_name(point),
    ]
    details[-1] = details[-1].replace(" ", "\N{NO-BREAK SPACE}")
    flagged = " (flagged)" if row["flags"] else ""
    axes[0].set_title(
        f"{style.short(row['label'])}{flagged}\n{style.short(', '.join(filter(None, details)), 42)}"
    )
    axes[-1].set_xlabel("seconds from the window's start")


def draw(data: Data) -> style.Drawn:
    points = data.traced_points.drop_duplicates("system")
    if points.empty:
        return style.empty(
            data,
            "no sensor trace",
            no_power_reasons(data.measured) or ["The runs were too short, or came with no trace."],
        )
    systems = by_system(points)
    block_count = math.ceil(len(systems) / MOST_COLUMNS)
    columns = math.ceil(len(systems) / block_count)
    figure = Figure((max(4.0 * columns, style.NARROWEST_IN), 5.6 * block_count), layout="constrained")
    grid = figure.add_gridspec(len(PANELS) * block_count, columns)
    for index, point in enumerate(systems):
        block, column = divmod(index, columns)
        axes = [figure.add_subplot(grid[len(PANELS) * block + row, column]) for row in range(len(PANELS))]
        _column(axes, point, data.traces[data.traces["system"] == point["system"].iloc[0]])
    notes = ["Shaded: the timed window. Temperature and clock are of the devices in use."]
    untraced = data.measured[~data.measured["colour_index"].isin(points["colour_index"])]
    style.finish(figure, data, TITLE, points, [*notes, *no_power_reasons(untraced)])
    return style.Drawn(figure, data.traces)
