"""What all figures share: colours, panels, the marks of spread and doubt, and the footnote."""

import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogFormatter

from wattmark.figures import footnote
from wattmark.figures.data import Data, Frame, by_system, devices_name

# Okabe and Ito's colours, with a wine in place of their yellow, which vanishes on white.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#333333"]
MARKERS = "osD^vP<X>"  # one more than the colours, so that a ninth system is still told apart
GREY = "#555555"
REFERENCE_GREY = "#969696"
RC: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a label is a dollar
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E4E4E4",
    "legend.frameon": False,
    "savefig.dpi": 130,
}
NARROWEST_IN = 7.0
MOST_FLAGGED_SYSTEMS = footnote.MOST_FLAGGED_SYSTEMS
_FOOTNOTE_CHARACTERS_AN_INCH = 15
NO_SIZE = "No result states its size, which an imported table gives in the column `case`."


@dataclass(frozen=True)
class Drawn:
    figure: Figure
    rows: Frame


def colour(rows: Frame) -> str:
    """References are told apart by their marks, and leave the colours to the study's own."""
    if "origin" in rows and rows["origin"].iloc[0] == "reference":
        return REFERENCE_GREY
    return COLOURS[int(rows["colour_index"].iloc[0]) % len(COLOURS)]


def layer(rows: Frame) -> float:
    """The study's own lie on top of references."""
    return 2.6 if colour(rows) == REFERENCE_GREY else 3


def linestyle(rows: Frame) -> Literal["-", "--"]:
    """Tells a system's back ends apart: OpenCL is dashed."""
    return "--" if rows["kernel_backend"].iloc[0] == "opencl" else "-"


def marker(rows: Frame) -> str:
    """A system's OpenCL has a mark of its own, since it shares the system's colour."""
    own = MARKERS[int(rows["colour_index"].iloc[0]) % len(MARKERS)]
    return "*" if rows["kernel_backend"].iloc[0] == "opencl" else own


def number(value: float) -> str:
    if abs(value) >= 1e6:
        return str(EngFormatter()(float(f"{value:.3g}")))
    if 0 < abs(value) < 1e-3:
        return f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def short(text: str, width: int = 34) -> str:
    """However long a label is, its mark of origin stays."""
    mark = re.search(r" \((imported|reference)\)$", text)
    wrapped = textwrap.fill(text, width, max_lines=3, placeholder="...")
    return wrapped if not mark or wrapped.endswith(mark[0].strip()) else wrapped + mark[0]


def bar_name(point: Any) -> str:
    batch = f", batch {point.batch_size:.0f}" if pd.notna(point.batch_size) else ""
    details = f"{devices_name(point.devices, point.device_kind)}{batch}"
    return f"{short(point.label, 44)}\n{with_way(details, point)}"


def with_way(text: str, point: Any) -> str:
    """With the engine and XLA setting, where the panel's title cannot give them."""
    return ", ".join(filter(None, [text, getattr(point, "ran_with", "")]))


def panels(
    count: int, width_in: float, height_in: float, most_columns: int = 3, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    row_count = math.ceil(count / most_columns)
    columns = math.ceil(count / row_count)
    figure = Figure((max(columns * width_in, NARROWEST_IN), row_count * height_in), layout="constrained")
    axes = list(figure.subplots(row_count, columns, squeeze=False, **sharing).flat)
    for axis in axes:
        axis.tick_params(labelbottom=True, labelleft=True)
    for axis in axes[count:]:
        axis.remove()
    return figure, axes[:count]


def line(axis: Axes, rows: Frame, x: str, columns: Sequence[str] = ("median", "min", "max")) -> None:
    """One system's medians, with the range of the repeats. Flagged points are hollow."""
    rows = rows.sort_values(x)
    middle, low, high = (rows[column] for column in columns)
    errors = [(middle - low).clip(lower=0), (high - middle).clip(lower=0)]
    look: dict[str, Any] = {"color": colour(rows), "linestyle": linestyle(rows), "zorder": layer(rows) - 0.1}
    axis.errorbar(rows[x], middle, errors, capsize=3, linewidth=1.5, **look)
    faces = ["white" if flags else colour(rows) for flags in rows["flags"]]
    axis.scatter(
        rows[x],
        middle,
        30,
        marker=marker(rows),
        facecolors=faces,
        edgecolors=colour(rows),
        zorder=layer(rows) + 0.1,
    )
    axis.grid(True)


def bars(
    axis: Axes,
    rows: Frame,
    names: list[str],
    texts: list[str],
    columns: Sequence[str] = ("median", "min", "max"),
) -> None:
    """Top to bottom, with the range of the repeats. Flagged bars are hatched."""
    for position, text in enumerate(texts):
        row = rows.iloc[[position]]
        middle, low, high = (float(row[column].iloc[0]) for column in columns)
        fill: dict[str, Any] = (
            {"facecolor": "white", "hatch": "////"} if row["flags"].iloc[0] else {"facecolor": colour(row)}
        )
        errors = [[max(middle - low, 0)], [max(high - middle, 0)]]
        axis.barh(position, middle, 0.68, xerr=errors, edgecolor=colour(row), capsize=3, **fill)
        axis.annotate(
            text, (max(high, 0), position), (5, 0), textcoords="offset points", va="center", fontsize=9
        )
    axis.set_yticks(range(len(names)), names, fontsize=9)
    axis.set_ylim(len(names) - 0.4, -0.6)
    axis.tick_params(axis="y", length=0)
    axis.locator_params(axis="x", nbins=5)
    axis.grid(True, axis="x")


def leave_room_for_text(axes: list[Axes], rows: Frame, column: str, factor: float) -> None:
    for axis in axes:
        axis.set_xlim(min(rows[column].min() * factor, 0), max(rows[column].max() * factor, 0) or 1)


class _PlainMinorLabels(LogFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:,.10g}"


def plain_log_labels(*axes: Axis) -> None:
    """Matplotlib's own are mathematics, which is turned off so that users' text stays text."""
    for axis in axes:
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axis.set_minor_formatter(_PlainMinorLabels(minor_thresholds=(1.2, 0.4)))


def handle(system: Frame) -> Line2D:
    return Line2D([], [], color=colour(system), marker=marker(system), linestyle=linestyle(system))


def legend(figure: Figure, rows: Frame, details: Sequence[str] = ()) -> None:
    systems = by_system(rows)
    handles = list(map(handle, systems))
    names = [short(system["label"].iloc[0], 24) for system in systems]
    names = [
        f"{name}\n{detail}".strip() for name, detail in zip(names, details or [""] * len(names), strict=True)
    ]
    figure.set_figwidth(figure.get_figwidth() + 2)
    figure.legend(handles, names, loc="outside right center", fontsize=9)


def others_note(count: int) -> list[str]:
    return [f"{count} row(s) of other sizes or settings are only in summary.csv."] if count else []


def finish(figure: Figure, data: Data, title: str, rows: Frame, notes: Sequence[str] = ()) -> Drawn:
    """Title and footnote. `rows` are the points drawn."""
    width = int(figure.get_figwidth() * _FOOTNOTE_CHARACTERS_AN_INCH)
    paragraphs = footnote.paragraphs(data, rows, notes)
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, width)]
    figure.set_figheight(figure.get_figheight() + 0.5 + 0.15 * len(lines))
    figure.suptitle(f"{data.workload}: {title}", x=0.01, ha="left", fontweight="bold")
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8, color=GREY)
    return Drawn(figure, rows)


def empty(data: Data, title: str, reasons: Sequence[str]) -> Drawn:
    """A figure that says why it has nothing to show."""
    if data.rows["median"].isna().all():
        reasons = ["No run on a real device has finished; summary.csv and runs.csv say why."]
        reasons += [textwrap.shorten(note, 260) for note in data.rows["notes"].unique()[:3] if note]
    elif data.measured.empty and data.rows["params"].str.contains('"ratio":').any():
        reasons = ["Only ratios were shared of this workload. They are in summary.csv."]
    return stated(f"{data.workload}: {title}", reasons)


def stated(title: str, reasons: Sequence[str]) -> Drawn:
    lines = [line for reason in dict.fromkeys(reasons) for line in textwrap.wrap(reason, 88)]
    figure = Figure((NARROWEST_IN, 0.8 + 0.2 * len(lines)))
    figure.text(0.02, 1 - 0.15 / figure.get_figheight(), title, va="top", size=12, weight="bold")
    figure.text(0.02, 0.2 / figure.get_figheight(), "\n".join(lines), color=GREY)
    return Drawn(figure, pd.DataFrame({"reason": list(dict.fromkeys(reasons))}))
