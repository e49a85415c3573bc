"""The numbers themselves, for a study whose figures leave room."""

from typing import Any

from wattmark.figures.data import SETTING, devices_name
from wattmark.figures.settings import setting_name
from wattmark.figures.style import number
from wattmark.publishing.poster.words import clipped
from wattmark.publishing.words import counted
from wattmark.records.flags import FLAGS

MOST_ROWS = 10
NONE = "\N{EN DASH}"


def _cells(row: dict[str, str], label: str) -> dict[str, str]:
    batch = row["batch_size"] and f"batch {row['batch_size']}"
    setting = setting_name(*(row[column] for column in SETTING))
    remarks = [FLAGS.get(flag, flag) for flag in row["flags"].split(";") if flag]
    remarks += ["imported"] * (row["origin"] == "imported") + [row["notes"]] * (not row["median"])
    cells = {
        "Work": clipped(", ".join(filter(None, [row["workload"], setting, batch]))),
        "System": clipped(label, 40),
        "On": devices_name(int(row["devices"] or 1), row["device_kind"]),
        "Runs": row["repeats"],
    }
    if row["median"]:
        ends = [number(float(row[end])) for end in ("min", "max") if row[end]]
        cells["Median"] = f"{number(float(row['median']))} {clipped(row['unit'], 24)}"
        cells["Range"] = " to ".join(ends) * (len(ends) == 2 and row["repeats"] != "1")
        cells["Power"] = row["power_w"] and f"{float(row['power_w']):,.0f} W ({row['power_scope'] or '?'})"
    return cells | {"Remarks": clipped("; ".join(filter(None, remarks)), 160)}


def table(summary: list[dict[str, str]], labels: dict[str, str]) -> dict[str, Any] | None:
    """Every point's headline; or, if no run gave a number, the first of the points with their causes."""
    rows = [row for row in summary if row["headline"] == "true"]
    if not rows or (len(rows) > MOST_ROWS and any(row["median"] for row in rows)):
        return None
    cells = [_cells(row, labels[row["system"]]) for row in rows[:MOST_ROWS]]
    order = ("Work", "System", "On", "Median", "Range", "Runs", "Power", "Remarks")
    columns = [column for column in order if any(row.get(column) for row in cells)]
    more = len(rows) - len(cells)
    return {
        "section": "Every point" if not more else "Points",
        "heading": "",
        "key": [],
        "columns": columns,
        "rows": [[row.get(column) or NONE for column in columns] for row in cells],
        "note": f"summary.csv has {counted(more, 'more point')}." * bool(more),
    }
