"""What the overview's two forms share: the words of a row, and its cells in the CSV file."""

from wattmark.plots.looks import short
from wattmark.plots.panels import names
from wattmark.results.headlines import is_at_power_limit
from wattmark.results.result import Result
from wattmark.tables.measurements import Row, flags_cell, spread_cells
from wattmark.words import clipped

MOST_ROWS = 24
CAPPED = "\N{ASTERISK}"
LIMITS = "Measured limits"


def setting_of(result: Result, *hidden: str) -> str:
    """Its name has the mode."""
    return clipped(names([[result]], *hidden, *(() if "mode" in result.axes else ["mode"]))[0], 90)


def with_mark(name: str, *results: Result) -> str:
    return f"{name} {CAPPED}" if any(map(is_at_power_limit, results)) else name


def whose(result: Result) -> str:
    label = result.system.label
    return short(label + (" (CPU)" if result.is_cpu and "CPU" not in label else "") + result.source.suffix)


def table_cells(part: str, name: str, setting: str, result: Result, metric: str = "") -> Row:
    measured = result.metrics[metric] if metric else result.headline
    cells: Row = {
        "part": part,
        "work": name.removesuffix(f" {CAPPED}"),
        "setting": setting,
        "system": result.system.name,
    }
    cells |= spread_cells(measured.value, "median", "min", "max")
    return cells | {"unit": measured.unit.text, "flags": flags_cell(measured.flags)}
