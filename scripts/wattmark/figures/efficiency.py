"""Scaling efficiency: the result on N GPUs as a share of the ideal."""

import pandas as pd

from wattmark.figures import keys, style
from wattmark.figures.data import SETTING, SYSTEM, Data, Frame, by_system, direction, one_batch_each
from wattmark.figures.scaling import gpu_axis
from wattmark.figures.settings import by_setting, joined

TITLE = "scaling efficiency"
COLUMNS = ("efficiency_pct", "efficiency_min_pct", "efficiency_max_pct")


def efficiencies(rows: Frame) -> Frame:
    """Against one GPU of the same series: a ratio never mixes conditions."""
    curves = []
    on_gpus = rows[(rows["device_kind"] == "gpu") & (rows["min"] > 0)]
    for _, curve in on_gpus.groupby([*SYSTEM, "series", *SETTING]):
        base = curve[curve["devices"] == 1]
        if len(base) and len(curve) > 1:
            share = (curve[["median", "min", "max"]] / base["median"].iloc[0]) ** direction(curve)
            share = 100 * share.div(curve["devices"], axis=0)
            values = (share["median"], share.min(axis=1), share.max(axis=1))
            # Doubt about the base is doubt about every ratio.
            flags = [
                ";".join(sorted({*own.split(";"), *base["flags"].iloc[0].split(";")} - {""}))
                for own in curve["flags"]
            ]
            curves.append(curve.assign(**dict(zip(COLUMNS, values, strict=True)), flags=flags))
    return pd.concat([rows[:0], *curves])


def _shared(data: Data) -> Frame:
    """Those that came as ratios, in an archive of `export --relative`."""
    rows = one_batch_each(data.metric("scaling_efficiency")[data.points.columns])
    return rows.assign(**dict(zip(COLUMNS, (rows["median"], rows["min"], rows["max"]), strict=True)))


def draw(data: Data) -> style.Drawn:
    rows = pd.concat([efficiencies(one_batch_each(data.measured)), _shared(data)])
    if rows.empty:
        return style.empty(
            data, TITLE, ["This needs a system measured on one GPU and on several, in one series."]
        )
    settings, notes = by_setting(rows)
    rows = joined(settings.values())
    figure, axes = keys.curve_panels(settings, 3.9, sharey=True)
    for axis, (name, panel) in zip(axes, settings.items(), strict=True):
        axis.set(title=style.short(name, 56), ylabel="share of ideal scaling, %")
        axis.axhline(100, color=style.GREY, linestyle="--", linewidth=0.8)
        for system in by_system(panel):
            style.line(axis, system, "devices", COLUMNS)
        gpu_axis(axis, panel)
    axes[0].set_ylim(max(min(rows[COLUMNS[1]].min() - 15, 70), 0), rows[COLUMNS[2]].max() + 3)
    keys.key_with_batches(figure, axes, settings, "lower left")
    return style.finish(
        figure, data, TITLE, rows, ["100% is the median on one GPU, scaled by the GPU count.", *notes]
    )
