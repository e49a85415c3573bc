"""Throughput against batch size, on each system's fewest devices."""

import pandas as pd

from wattmark.figures import keys, style
from wattmark.figures.data import SETTING, SYSTEM, Data, Frame, by_system, devices_name
from wattmark.figures.settings import by_setting, joined

TITLE = "throughput by batch size"


def _too_big_for(panel: Frame, too_big: Frame) -> Frame:
    """Of the panel's curves, and of systems that have none because no batch fitted."""
    curveless = too_big[~too_big["colour_index"].isin(panel["colour_index"])]
    parts = ((too_big, [*SYSTEM, *SETTING]), (curveless, SETTING))
    return pd.concat(rows.merge(panel[keys].drop_duplicates()) for rows, keys in parts)


def _gpu_count(system: Frame) -> str:
    first = system.iloc[0]
    return "" if first["device_kind"] == "cpu" else devices_name(first["devices"], "gpu")


def draw(data: Data) -> style.Drawn:
    if data.measured.empty:
        return style.empty(data, TITLE, [])
    fewest = data.points["colour_index"].map(data.measured.groupby("colour_index")["devices"].min())
    points = data.points[(data.points["devices"] == fewest) & data.points["batch_size"].notna()]
    too_big = points[points["flags"].str.contains("out_of_memory")]
    settings, notes = by_setting(points[points["median"].notna()])
    if not settings:
        return style.empty(data, TITLE, ["No result states its batch size."])
    figure, axes = keys.curve_panels(settings, 3.6, sharey=True, sharex=True)
    for axis, (name, panel) in zip(axes, settings.items(), strict=True):
        for system in by_system(panel):
            style.line(axis, system, "batch_size")
        for level, system in enumerate(by_system(_too_big_for(panel, too_big))):
            heights = [0.04 + 0.04 * level] * len(system)
            axis.scatter(
                system["batch_size"],
                heights,
                marker="x",
                color=style.colour(system),
                transform=axis.get_xaxis_transform(),
            )
        axis.set(title=style.short(name, 56), xlabel="images a device", ylabel=data.unit)
    rows = joined(settings.values())
    sizes = sorted(points["batch_size"].unique())
    axes[0].set_xscale("log", base=2)
    axes[0].set_xticks(
        sizes[:: 1 + len(sizes) // 9], [f"{size:.0f}" for size in sizes[:: 1 + len(sizes) // 9]]
    )
    axes[0].set(xlim=(sizes[0] / 1.3, sizes[-1] * 1.3), ylim=(0, rows["max"].max() * 1.1))
    axes[0].minorticks_off()
    keys.key(figure, axes, settings, _gpu_count)
    crosses = ["A cross marks a batch that does not fit."] if len(too_big) else []
    return style.finish(figure, data, TITLE, rows, [*crosses, *notes])
