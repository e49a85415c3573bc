"""The solver on one device, under the roofline that was measured on its system."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from wattmark.figures import style
from wattmark.figures.data import SYSTEM, Data, Frame, by_system, read_data
from wattmark.figures.detonation.rows import cell_count, timed_metric, with_metrics

TITLE = "the solver on its system's roofline"
PEAKS = ("peak_compute", "peak_bandwidth")
_SAME_ROOF = ["system", "origin", "device_kind", "backend", "precision"]
INTENSITIES = (0.25, 256.0)


def placements(data: Data) -> Frame:
    """For each system and precision: its finest grid on one device, with its roof if there is one."""
    rows = with_metrics(timed_metric(data, "flop_rate"), data, "memory_rate")
    rows = rows[rows["devices"] == 1].assign(cell_count=lambda rows: rows["case"].map(cell_count))
    rows = rows.sort_values(["cell_count", "median"]).drop_duplicates([*SYSTEM, "precision"], keep="last")
    roofs = read_data(data.results, "roofline", "roofline").with_references()
    for peak in PEAKS:
        best = roofs.metric(peak).sort_values("median").drop_duplicates(_SAME_ROOF, keep="last")
        roof = best[[*_SAME_ROOF, "median", "flags"]].rename(columns={"median": peak, "flags": "roof_flags"})
        rows = rows.merge(roof, how="left")
        # Doubt about the roof is doubt about the share.
        cells = zip(rows["flags"], rows.pop("roof_flags").fillna(""), strict=True)
        rows["flags"] = [
            ";".join(sorted({*own.split(";"), *other.split(";")} - {""})) for own, other in cells
        ]
    intensity = rows["median"] / rows["memory_rate"]
    bound = np.minimum(rows["peak_compute"], intensity * rows["peak_bandwidth"])
    return rows.assign(flop_per_byte=intensity, bound_gflop_s=bound, share_pct=100 * rows["median"] / bound)


def _panel(axis: Axes, rows: Frame) -> None:
    colour = style.colour(rows)
    for row in rows.sort_values("precision", ascending=False).itertuples():
        is_double, words = row.precision == "fp64", "no roofline measured"
        if pd.notna(row.share_pct):
            intensities = np.sort([*INTENSITIES, row.peak_compute / row.peak_bandwidth])
            roof = np.minimum(row.peak_compute, intensities * row.peak_bandwidth)
            axis.plot(intensities, roof, color=colour, linestyle="-" if is_double else "--")
            axis.vlines(row.flop_per_byte, row.median, row.bound_gflop_s, style.GREY, ":")
            words = f"{row.share_pct:.0f}% of its bound"
        axis.errorbar(
            row.flop_per_byte,
            row.median,
            [[row.median - row.min], [row.max - row.median]],
            marker="o" if is_double else "^",
            color=colour,
            linestyle="none",
            markerfacecolor="white" if row.flags else colour,
            label=f"{row.precision}, {row.cells}: {words}",
        )
    axis.set(xscale="log", yscale="log", xlim=INTENSITIES, xlabel="operations a byte", ylabel="GFLOP/s")
    axis.set_title(style.short(rows["label"].iloc[0], 40))
    for side in (axis.xaxis, axis.yaxis):
        side.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.legend(loc="lower right", fontsize=8, frameon=True)  # or its markers would pass for results
    axis.grid(True)


def draw(data: Data) -> style.Drawn:
    if data.measured.empty or (rows := placements(data)).empty:
        return style.empty(data, TITLE, ["This needs a timed case on one device."])
    systems = by_system(rows)
    figure, axes = style.panels(len(systems), 4.2, 3.4, sharey=True)
    for axis, system in zip(axes, systems, strict=True):
        _panel(axis, system)
    axes[0].set_ylim(rows["min"].min() / 10, 2 * rows[["max", "peak_compute"]].max(axis=None))
    notes = [
        "One device. Solid roof: fp64; dashed: fp32.",
        "A division or a square root counts as one operation, and bytes are the least that two stages move.",
    ]
    if rows["share_pct"].isna().any():
        notes.append("For a roof, run the `roofline` workload with the same back end and precision.")
    return style.finish(figure, data, TITLE, rows, notes)
