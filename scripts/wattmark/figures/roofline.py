"""The roofline: measured points, both roofs, the ridge, and the nominal peaks where they are known."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wattmark.figures import style
from wattmark.figures.data import SYSTEM, Data, Frame, by_system, precision_rank, todays
from wattmark.figures.settings import beside_own, own

TITLE = "rate by arithmetic intensity"
CASE = [*SYSTEM, "precision", "case"]
ROOFS = ["peak_bandwidth", "peak_compute", "ridge", "nominal_bandwidth", "nominal_compute"]
INTENSITIES = (0.08, 2600.0)


def _largest_working_set(rows: Frame) -> Frame:
    """A user's smaller sizes measure a cache. They are in the tables."""
    if rows.empty:
        return rows
    rows = todays(rows)
    sizes = rows.reindex(columns=["size"])["size"].fillna(np.inf)  # none: fitted to outgrow the caches
    return rows[sizes == sizes.groupby([rows[column] for column in [*SYSTEM, "precision"]]).transform("max")]


def _roof(axis: Axes, gb_s: float | None, gflop_s: float | None, **look: object) -> None:
    """Either may be missing."""
    if gb_s or gflop_s:
        ridge = [gflop_s / gb_s] if gb_s and gflop_s else []
        intensities = np.array(sorted([*INTENSITIES, *ridge]))
        heights = np.minimum(intensities * (gb_s or np.inf), gflop_s or np.inf)
        axis.plot(intensities, heights, scaley=bool(gflop_s), **look)  # type: ignore[arg-type]


def _system(axis: Axes, rows: Frame) -> str:
    """Draws one system and back end, and returns its line in the panel's key."""
    colour, roofs = style.colour(rows), dict(zip(rows["metric"], rows["median"], strict=True))
    gb_s, gflop_s = roofs.get("peak_bandwidth"), roofs.get("peak_compute")
    if nominal_gflop_s := roofs.get("nominal_compute"):
        _roof(
            axis,
            roofs.get("nominal_bandwidth") or gb_s,
            nominal_gflop_s,
            color=colour,
            linestyle=":",
            linewidth=0.8,
        )
    _roof(
        axis,
        gb_s,
        gflop_s,
        color=colour,
        linestyle=style.linestyle(rows),
        linewidth=1.2,
        zorder=style.layer(rows) - 1,
    )
    points = rows[rows["metric"] == "rate"]
    if len(points):
        errors = [points["median"] - points["min"], points["max"] - points["median"]]
        axis.errorbar(points["intensity"], points["median"], errors, fmt="none", color=colour, capsize=2)
        faces = ["white" if flags else colour for flags in points["flags"]]
        axis.scatter(
            points["intensity"],
            points["median"],
            18,
            marker=style.marker(rows),
            facecolors=faces,
            edgecolors=colour,
            zorder=3,
        )
    words = [f"{style.number(gflop_s)}"] if gflop_s else []
    words += [f"({gflop_s / nominal_gflop_s:.0%})"] if gflop_s and nominal_gflop_s else []
    words += [f"| {style.number(gb_s)} GB/s"] if gb_s else []
    if gb_s and gflop_s:
        axis.scatter([gflop_s / gb_s], [gflop_s], 130, marker="|", color=colour, zorder=4)
        words.append(f"| ridge {gflop_s / gb_s:.1f}")
    if "size" in rows and pd.notna(size := rows["size"].iloc[0]):
        words.append(f"| size {size:,.0f}")
    is_flagged = (rows[rows["metric"].isin(ROOFS)]["flags"] != "").any()
    return " ".join([*words, *["(flagged)"] * bool(is_flagged)]).removeprefix("| ")


def draw(data: Data) -> style.Drawn:
    stored = pd.concat(map(data.metric, ["rate", *ROOFS]))
    rows = _largest_working_set(stored)
    if rows.empty:
        return style.empty(data, TITLE, [])
    intensities = data.metric("intensity")[[*CASE, "median"]].drop_duplicates(CASE)
    rows = rows.merge(intensities.rename(columns={"median": "intensity"}), how="left")
    rows = beside_own(rows, ["precision"])
    precisions = sorted(rows["precision"].unique(), key=precision_rank)
    key_lines = len(by_system(rows))
    figure, axes = style.panels(len(precisions), 4.6, 4.1 + 0.16 * key_lines, sharey=True)
    for axis, precision in zip(axes, precisions, strict=True):
        systems = by_system(rows[rows["precision"] == precision])
        operations = "IOP" if precision == "int32" else "FLOP"
        axis.set(xscale="log", yscale="log", xlim=INTENSITIES, title=precision)
        axis.set(xlabel=f"{operations} for each byte", ylabel=f"G{operations}/s")
        lines = [_system(axis, system) for system in systems]
        keyed = [(style.handle(system), line) for system, line in zip(systems, lines, strict=True) if line]
        if keyed:
            axis.legend(
                *zip(*keyed, strict=True), loc="upper center", bbox_to_anchor=(0.5, -0.17), fontsize=8
            )
        axis.grid(True)
        style.plain_log_labels(axis.xaxis, axis.yaxis)
    style.legend(figure, rows)
    is_others = rows["params"].str.contains('"imported_from":').any()
    held = "each held for seconds" + " (another tool's are its best points)" * bool(is_others)
    brief = rows[(rows["metric"] == "peak_bandwidth") & (rows["burst"] == "true")]["precision"]
    held += f" but for the bandwidth in {' and '.join(sorted(set(brief)))}" * bool(len(brief))
    notes = [
        f"Lines: the roofs, {held}, with a tick at the ridge. Dotted: nominal, where known.",
        "Under each panel: peak compute (its share of nominal), peak bandwidth, and the ridge.",
    ]
    return style.finish(
        figure, data, TITLE, rows, [*notes, *style.others_note(len(own(stored)) - len(own(rows)))]
    )
