"""One device in each precision, with and without XLA, and the speed-up on each bar."""

import pandas as pd

from wattmark.figures import style
from wattmark.figures.data import Data, Frame, batch_name, best_group, precision_name, precision_rank

TITLE = "one device, by precision"


def speed_ups(rows: Frame) -> Frame:
    """At the batch size that has the most precisions, against the plainest of them in the same series."""
    rows = rows.assign(arithmetic=[precision_name(row.precision, row.xla) for row in rows.itertuples()])
    alike = best_group(rows, "batch", "arithmetic", "median")
    # Where no two share a batch size, each is shown at its best, with no speed-up.
    rows = alike if len(alike) > 1 else rows.sort_values("median").drop_duplicates("arithmetic", keep="last")
    rows = (
        rows.assign(rank=rows["precision"].map(precision_rank))
        .sort_values(["rank", "xla"])
        .drop(columns="rank")
    )
    base = rows.iloc[0]
    is_alike = (rows["series"] == base["series"]) & (rows["batch"].nunique() == 1)
    return rows.assign(speed_up=(rows["median"] / base["median"]).where(is_alike))


def draw(data: Data) -> style.Drawn:
    single = data.measured[data.measured["devices"] == 1]
    if single.empty:
        return style.empty(data, TITLE, ["This needs a run on one device."])
    single = single.assign(is_inference=single["mode"] == "inference")
    keys = ["is_inference", "colour_index", "device_kind", "engine", "variant"]
    groups = [speed_ups(group.drop(columns="is_inference")) for _, group in single.groupby(keys)]
    groups = [group for group in groups if len(group) > 1 or group["origin"].iloc[0] != "reference"]
    if not groups:
        return style.empty(data, TITLE, ["This needs a run on one device."])
    figure, axes = style.panels(len(groups), 4.2, 1.4 + 0.3 * max(map(len, groups)), most_columns=4)
    by_mode: dict[str, list[int]] = {}
    for index, (axis, group) in enumerate(zip(axes, groups, strict=True)):
        first = group.iloc[0]
        names, batch = list(group["arithmetic"]), batch_name(group)
        if group["batch_size"].nunique() > 1:
            names, batch = (
                [f"{row.arithmetic}, {row.batch_size:.0f}" for row in group.itertuples()],
                "largest batch" if group["batch"].nunique() == 1 else "batches differ",
            )
        texts = [
            style.number(row.median)
            + (f"  {row.speed_up:.2f}\N{MULTIPLICATION SIGN}" if pd.notna(row.speed_up) else "")
            for row in group.itertuples()
        ]
        style.bars(axis, group, names, texts)
        detail = ", ".join(filter(None, [first["mode"], first["engine"], batch, first["variant"]]))
        axis.set(title=f"{style.short(first['label'])}\n{style.short(detail, 40)}", xlabel=data.unit)
        by_mode.setdefault(first["mode"], []).append(index)
    for indices in by_mode.values():
        style.leave_room_for_text(
            [axes[i] for i in indices], pd.concat(groups[i] for i in indices), "max", 1.55
        )
    rows = pd.concat(groups)
    notes = ["Speed-ups are against each panel's top bar, at one batch size."]
    unstated = rows[rows["xla"] == ""]["label"].unique()
    notes += [f"XLA is not stated for {'; '.join(unstated)}."] * bool(len(unstated))
    return style.finish(figure, data, TITLE, rows, notes)
