"""TFLOP/s against size in each precision, with the sustained rate set against the burst."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from wattmark.figures import style
from wattmark.figures.data import PRECISIONS, Data, Frame, by_system
from wattmark.figures.settings import by_setting, joined, own

TITLE = "TFLOP/s by size"
PANEL = ["engine", "xla", "variant", "precision"]
MOST_PANELS = 15
KEY = "Lines: brief bursts. Stars: the rate sustained for a whole power window."


def _one_protocol(rows: Frame) -> Frame:
    """Of a system's rows in a panel: a ladder before an endurance run, then today's, then the newest."""
    ranked = rows.sort_values(["is_held", "in_study", "measured_at"], ascending=[True, False, False])
    best = ranked.iloc[0]
    is_alike = (rows[["is_held", "in_study", "series"]] == best[["is_held", "in_study", "series"]]).all(
        axis=1
    )
    return rows[is_alike & ((rows["point"] == best["point"]) | (rows["in_study"] == "true"))]


def _with_share_of_burst(rows: Frame) -> Frame:
    """A ratio is taken within one point, so both rates come from the same processes."""
    same = ["system", "point", *PANEL, "size"]
    bursts = rows[rows["burst"] == "true"].set_index(same)["median"].rename("burst_median")
    share = rows["median"] / rows.join(bursts, on=same)["burst_median"]
    return rows.assign(share_of_burst=share.where(rows["burst"] != "true"))


def _sustained_text(row: "pd.Series") -> str:
    text = f"{style.number(row['median'])} at {row['size']:.0f}"
    return text if pd.isna(row["share_of_burst"]) else f"{text}, {row['share_of_burst']:.0%}"


def _panel(axis: Axes, rows: Frame) -> None:
    handles, texts = [], []
    for system in by_system(rows):
        colour = style.colour(system)
        bursts, sustained = system[system["burst"] == "true"], system[system["burst"] != "true"]
        if len(bursts):
            style.line(axis, bursts, "size")
        if len(sustained):
            faces = ["white" if flags else colour for flags in sustained["flags"]]
            axis.vlines(sustained["size"], sustained["min"], sustained["max"], colour, zorder=4)
            axis.scatter(
                sustained["size"], sustained["median"], 150, faces, marker="*", edgecolors=colour, zorder=4
            )
            handles.append(Line2D([], [], color=colour, marker="*", markersize=9, linestyle=""))
            largest = sustained.sort_values("size").iloc[-1]
            texts.append(style.with_way(_sustained_text(largest), largest))
        elif system["ran_with"].any():
            handles.append(style.handle(system))
            texts.append(system["ran_with"].iloc[0])
    if handles:
        axis.legend(
            handles,
            texts,
            loc="upper left",
            fontsize=8,
            ncols=1 + len(handles) // 5,
            handlelength=1,
            columnspacing=1,
            title="Sustained, and its share of the burst",
            title_fontsize=8,
            alignment="left",
        )
    # Room above the curves for the legend.
    axis.set_ylim(0, rows["max"].max() * (1.2 + 0.1 * min(len(handles), 4)))
    axis.grid(True)


def _size_axis(axis: Axes, rows: Frame) -> None:
    smallest, largest = rows["size"].min(), rows["size"].max()
    sizes = sorted(rows["size"].unique())
    if len(sizes) > 1:
        powers = [2**power for power in range(18) if smallest <= 2**power <= largest]
        sizes = powers[:: 1 + len(powers) // 9] if len(powers) > 1 else [smallest, largest]
    axis.set_xscale("log", base=2)
    axis.set_xticks(sizes, [f"{size:.0f}" for size in sizes], fontsize=8)
    axis.set(xlim=(smallest / 1.4, largest * 1.4), xlabel="rows of each matrix")
    axis.minorticks_off()


def _absent_notes(data: Data) -> list[str]:
    absent = data.points[data.points["median"].isna()]
    notes = []
    for flag, what in (
        ("skipped", "Not available"),
        ("out_of_memory", "Out of memory"),
        ("failed", "Failed"),
    ):
        names = []
        for system in by_system(absent[absent["flags"].str.contains(flag)]):
            precisions = ", ".join(name for name in PRECISIONS if name in set(system["precision"]))
            names.append(system["label"].iloc[0] + f" ({precisions})" * bool(precisions))
        notes += [f"{what}: {'; '.join(names)}."] * bool(names)
    return notes


def draw(data: Data) -> style.Drawn:
    measured = data.metric("throughput", "size")
    if measured.empty:
        return style.empty(data, TITLE, [style.NO_SIZE])
    ladders = (system for _, group in measured.groupby(PANEL) for system in by_system(group))
    chosen = pd.concat(_with_share_of_burst(_one_protocol(ladder)) for ladder in ladders)
    # A size is a point of a curve, not another panel; and plain products come before other variants.
    settings, _ = by_setting(chosen.assign(case=""), MOST_PANELS)
    panels = sorted(settings.items(), key=lambda panel: panel[1]["variant"].iloc[0] != "plain")
    rows = joined(settings.values()).assign(case=lambda rows: chosen["case"].loc[rows.index])
    figure, axes = style.panels(len(panels), 4.4, 3.5, most_columns=3 if len(panels) < 10 else 5)
    for axis, (name, panel) in zip(axes, panels, strict=True):
        _panel(axis, panel)
        _size_axis(axis, rows)
        axis.set(title=style.short(name, 45), ylabel=data.unit)
    style.legend(figure, rows)
    left_out = len(own(measured)) - len(own(rows))
    more = [f"{left_out} more row(s) are in summary.csv."] * bool(left_out)
    return style.finish(figure, data, TITLE, rows, [KEY, *more, *_absent_notes(data)])
