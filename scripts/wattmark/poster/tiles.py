"""The tiles under Results: a plot's words, and the table of a small study."""

from dataclasses import dataclass
from typing import Any

from wattmark.findings.wording import settings
from wattmark.plots.model import Plot
from wattmark.records.flags import in_words
from wattmark.results.case import held_text, plain_text
from wattmark.results.energy import energy_of
from wattmark.results.headlines import headline_results
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.study.points import NODES
from wattmark.words import (
    POWER_SCOPES,
    bracketed,
    clipped,
    counted,
    energy_amount,
    joined,
    sentences,
    table_number,
    with_quotes,
)

MOST_ROWS = 10
COLUMNS = ("Work", "System", "On", "Median", "Range", "Runs", "Power", "Energy", "Remarks")


@dataclass(frozen=True, eq=False)
class Tile:
    words: dict[str, Any]  # which Typst sets
    plot: Plot | None = None  # with the panels that it shows. A table has none


def plot_tile(plot: Plot, is_whole: bool, states_protocol: bool, caption: str) -> Tile:
    notes = [plot.protocol if states_protocol else "", *plot.footnotes]
    words = {
        "section": clipped(plot.section),
        "heading": clipped(plot.title, 200),
        "caption": caption,
        "key": [vars(entry.look) | {"text": clipped(entry.text, 110)} for entry in plot.key],
        "note": sentences(*notes, "" if is_whole else "The report has more settings."),
    }
    return Tile(words, plot)


def _work(result: Result) -> str:
    return joined(result.work_title, settings(result), held_text(result.held_s))


def _cells(result: Result, rows: list[Result]) -> dict[str, str]:
    alike = [row for row in rows if _work(row) == _work(result)]
    own = {key: value for key, value in result.work_settings.items() if key not in ("devices", NODES)}
    telling = {
        key: value for key, value in own.items() if any(r.work_settings.get(key) != value for r in alike)
    }
    devices = "CPU" if result.is_cpu else counted(result.devices, "GPU")
    devices += result.on_nodes
    remarks = in_words(result.flags, "; "), "" if result.value else with_quotes(result.notes)
    cells = {
        "Work": clipped(joined(_work(result), plain_text(result.workload, telling)), 120),
        "System": clipped(result.system.label, 40) + result.source.suffix,
        "On": devices if result.card is None else f"GPU {result.card}",
        "Remarks": clipped(joined(*remarks, joint="; "), 160),
    }
    if value := result.value:
        cells["Median"] = f"{table_number(value.median)} {clipped(result.unit.text, 24)}"
        cells["Range"] = f"{table_number(value.low)} to {table_number(value.high)}" if value.runs > 1 else ""
        cells["Runs"] = str(value.repeats or "")
    if power := result.power.node_w:
        scope = POWER_SCOPES.get(result.power.scope or "", "scope not stated")
        cells["Power"] = f"{power.median:,.0f} W{bracketed(scope)}"
    if (whole := result.whole_node) and whole.node_w:
        cells["Power"] = joined(cells.get("Power"), f"{whole.node_w.median:,.0f} W (whole node)", joint="; ")
    if energy := energy_of(result, result.widest_power):
        cells["Energy"] = f"{energy_amount(energy.joules.median)} {energy.piece}"
        cells["Energy"] += " (whole node)" if result.whole_node else ""
    return cells


def table_tile(results: Results) -> Tile | None:
    """Every result; or, if no run gave a number, the first of them with their causes."""
    rows = headline_results(results)
    if not rows or (len(rows) > MOST_ROWS and any(result.value for result in rows)):
        return None
    cells = [_cells(result, rows) for result in rows[:MOST_ROWS]]
    columns = [column for column in COLUMNS if any(row.get(column) for row in cells)]
    more = len(rows) - len(cells)
    words = {
        "section": "Runs without a number" if more else "Every result",
        "columns": columns,
        "rows": [[row.get(column) or "\N{EN DASH}" for column in columns] for row in cells],
        "note": f"summary.csv has {more:,} more." if more else "",
    }
    return Tile({"heading": "", "caption": "", "key": []} | words)
