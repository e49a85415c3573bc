"""Work held for a long time: its result, power, temperature and clock, and the drop from start to end."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wattmark.figures import style, trace
from wattmark.figures.data import SETTING, WINDOW, Data, Frame, batch_name, devices_name
from wattmark.figures.per_watt import SCOPES
from wattmark.figures.settings import setting_name

TITLE = "endurance"
MOST_COLUMNS = 4
MOST_POINTS = 8
END_SPAN_S = 60
ROWS = ["result", *trace.PANELS]


def _time_unit(window_s: float) -> tuple[str, float]:
    return ("hours", 3600) if window_s >= 3 * 3600 else ("minutes", 60) if window_s >= 300 else ("seconds", 1)


def _drop_text(ends: dict[str, float], window_s: float) -> str:
    if "drop" not in ends:
        return "too few results for a drop"
    span = "minute" if window_s >= 3 * END_SPAN_S else "third"
    change = f"{'drop' if ends['drop'] >= 0 else 'gain'} of {abs(ends['drop']):.1f}%"
    return f"first {span} {style.number(ends['at_start'])}, last {style.number(ends['at_end'])}: {change}"


def _column(axes: list[Axes], point: Frame, curves: Frame, ends: dict[str, float]) -> None:
    row, window_s = point.iloc[0], curves["window_s"].iloc[0]
    unit, unit_s = _time_unit(window_s)
    curves = curves[curves["time_s"].between(0, window_s)].assign(time_s=curves["time_s"] / unit_s)
    labels = {"result": row["unit"] or "result", **trace.PANELS}
    labels["power_w"] += f"\n({SCOPES[row['power_scope']]})" if row["power_scope"] else ""
    for axis, quantity in zip(axes, ROWS, strict=True):
        rows = curves[curves["quantity"] == quantity]
        axis.set(ylabel=labels[quantity], xlim=(0, window_s / unit_s))
        if rows.empty:
            axis.text(0.5, 0.5, "no reading", transform=axis.transAxes, ha="center", color=style.GREY)
            axis.set_yticks([])
            continue
        trace.curve(axis, rows, style.colour(point), "")
        axis.set_ylim(min(rows["min"].min(), 0), max(rows["max"].max() * 1.15, 0) or 1)
        axis.grid(True)
    axes[0].text(0.02, 0.06, _drop_text(ends, window_s), transform=axes[0].transAxes, fontsize=8)
    details = [
        devices_name(row["devices"], row["device_kind"]),
        setting_name(*row[SETTING]),
        batch_name(point),
    ]
    flagged = " (flagged)" if row["flags"] else ""
    axes[0].set_title(
        f"{style.short(row['label'])}{flagged}\n{style.short(', '.join(filter(None, details)), 44)}"
    )
    axes[-1].set_xlabel(unit)


def draw(data: Data) -> style.Drawn:
    held = data.rows.merge(data.endurance[WINDOW].drop_duplicates())
    points = held[held["headline"] == "true"]
    if points.empty:
        return style.empty(data, TITLE, ["No run with `duration_s` has finished."])
    # Today's config first, and every system once before any twice.
    turn = points.sort_values("in_study", ascending=False).groupby("system").cumcount()
    shown = points.loc[turn.sort_values(kind="stable").index[:MOST_POINTS]].sort_index()
    blocks = -(-len(shown) // MOST_COLUMNS)
    columns = -(-len(shown) // blocks)
    figure = Figure((max(4.4 * columns, style.NARROWEST_IN), 7 * blocks), layout="constrained")
    grid = figure.add_gridspec(len(ROWS) * blocks, columns)
    drawn = []
    for index in range(len(shown)):
        point, (block, column) = shown.iloc[[index]], divmod(index, columns)
        axes = [figure.add_subplot(grid[len(ROWS) * block + row, column]) for row in range(len(ROWS))]
        metrics = held.merge(point[WINDOW])
        drawn.append(data.endurance.merge(point[WINDOW]))
        _column(axes, point, drawn[-1], dict(zip(metrics["metric"], metrics["median"], strict=True)))
    left_out = [f"{len(points) - len(shown)} more point(s) are in endurance.csv."] * (
        len(points) > len(shown)
    )
    style.finish(figure, data, TITLE, shown, ["Temperature and clock are of the devices in use.", *left_out])
    return style.Drawn(figure, pd.concat(drawn))
