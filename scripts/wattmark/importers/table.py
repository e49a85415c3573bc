"""A table in summary.csv's columns. A row stands for runs that we do not have, and none is made up."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from wattmark.errors import UserError
from wattmark.files import canonical_json, short_hash
from wattmark.importers.base import UNCHECKED, Found, Parsed, Told, imported_record
from wattmark.importers.source import Source, iso_stamp, names_in
from wattmark.importers.table_cells import Row, read_rows
from wattmark.importers.table_rows import NUMBERS, Entry, entry_of
from wattmark.records.model import Absence, Point, Power, Window

NAME = "table"
OPTIONS = ("precision", "xla", "power_scope")
NEEDED = ("workload", "devices", "median")
READ = {
    *NEEDED,
    *NUMBERS,
    *("system", "engine", "backend", "mode", "device_ids", "device_kind", "batch_size", "precision", "xla"),
    *("variant", "params", "case", "metric", "unit", "better", "repeats", "power_scope", "flags", "notes"),
    *("kind", "point", "burst", "effort", "measured_at"),
}
DERIVED = {"series", "origin", "headline", "in_study", "window", ""}


def _header(head: str) -> str | None:
    for line in head.split("\n", 100)[:100]:
        names = set(names_in(line)) if len(line) < 5000 else set()
        if len(names & READ) >= 2 and names & {"workload", "median"}:
            return line
    return None


def recognises(head: str) -> bool:
    return _header(head) is not None


def _window(params: dict[str, Any], entries: list[Entry]) -> Window:
    first, by_metric = entries[0], dict[str, Entry]()
    for entry in entries:
        other = by_metric.setdefault(entry.metric.name, entry)
        if (other.metric, other.summarised) != (entry.metric, entry.summarised):
            raise UserError(
                f"lines {other.row.line} and {entry.row.line} give two results for one point. "
                "Give its median, min, max and repeats in one row, or tell the two apart in `variant`."
            )
    powers = first.summarised
    return Window(
        params=params,
        metrics=[entry.metric for entry in by_metric.values()],
        check=UNCHECKED,
        flags=sorted({flag for entry in entries for flag in entry.flags}),
        power=Power(
            node_w=powers.get("power_w"),
            scope=first.power_scope if powers.keys() & {"power_w", "per_watt"} else None,
            gpus_in_use_w=powers.get("gpu_power_w"),
            notes=list(filter(None, [first.row.text("notes")])),
        ),
        burst=bool(first.row.truth("burst")),
        summarised={name: entry.summarised for name, entry in by_metric.items()},
    )


def _found(source: Source, entries: list[Entry], told: Told) -> Found:
    """The rows of one point. What they do not share tells its windows apart."""
    first = entries[0]
    shared = {
        key: value
        for key, value in first.settings.items()
        if all(e.settings.get(key) == value for e in entries)
    }
    cases = defaultdict(list)
    for entry in entries:
        own = {key: value for key, value in entry.settings.items() if key not in shared}
        cases[canonical_json(own | entry.case)].append((own | entry.case, entry))
    windows, absent = [], []
    for rows in cases.values():
        params, lacking = rows[0]
        if numbered := [entry for _, entry in rows if entry.metric.value is not None]:
            windows.append(_window(params, numbered))
        elif params and len(cases) > 1:
            status = "out_of_memory" if lacking.failure == "out_of_memory" else "skipped"
            absent.append(Absence(params=params, status=status, reason=lacking.reason))
    stamp = iso_stamp(first.row.text("measured_at") or "")
    point = Point(workload=first.workload, kind=first.kind, revision=1, settings=shared)
    record = imported_record(
        NAME,
        source,
        short_hash([first.workload, first.identity]),
        point,
        options=told.given(*OPTIONS),
        started_at=datetime.fromtimestamp(stamp[0], UTC) if stamp and stamp[0] > 0 else None,
        headline=first.metric.model_copy(update={"value": None}),
        effort=first.row.text("effort"),
        device_ids=next((ids for e in entries if (ids := e.row.text("device_ids")) not in (None, "cpu")), ""),
        windows=windows,
        absent=absent,
        status="ok" if windows else first.failure,
        reason=None if windows else first.reason,
    )
    return Found(record, system=first.row.text("system"))


def _facts(rows: list[Row], entries: list[Entry], found: list[Found]) -> dict[str, Any]:
    return {
        "status": "ok",
        "rows": len(rows),
        "points": len(found),
        "systems": list(dict.fromkeys(filter(None, (one.system for one in found)))) or None,
        "workloads": list(dict.fromkeys(entry.workload for entry in entries)),
        "results": [
            {"system": entry.row.text("system"), "workload": entry.workload, **entry.settings, **entry.case}
            | {"metric": entry.metric.name, "unit": entry.metric.unit, "median": entry.metric.value}
            | {column: value for column, value in entry.summarised.items() if value is not None}
            for entry in entries
        ],
    }


def read(source: Source, told: Told) -> Parsed:
    header = _header(source.text) or ""
    names = names_in(header)
    if missing := [name for name in NEEDED if name not in names]:
        raise UserError(
            f"a table in summary.csv's columns needs {', '.join(NEEDED)}, and it lacks {missing[0]}."
        )
    rows = read_rows(source.text, header, ["median", *NUMBERS])
    if not rows:
        raise UserError("it has no row below its header.")
    entries = [entry_of(row, told) for row in rows]
    points = defaultdict(list)
    for entry in entries:
        points[entry.row.text("system"), entry.workload, entry.identity].append(entry)
    found = [_found(source, group, told) for group in points.values()]
    unread = [name for name in names if name not in READ | DERIVED]
    notes = [f"These columns are not read: {', '.join(unread)}."] if unread and "point" not in names else []
    return Parsed(_facts(rows, entries, found), found, notes=notes)
