"""A table in summary.csv's columns. A row stands for runs that we do not have, and none is made up."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from wattmark.errors import UserError
from wattmark.files import canonical_json, short_hash
from wattmark.importers.base import UNCHECKED, Found, Importer, Parsed, Told
from wattmark.importers.source import Source, iso_stamp, names_in
from wattmark.importers.table_cells import read_rows
from wattmark.importers.table_rows import NUMBERS, RowResult
from wattmark.records.model import Absence, Power, Window

NEEDED = ("workload", "devices", "median")
READ = {
    *("system", "workload", "engine", "backend", "mode", "devices", "device_ids", "device_kind"),
    *("batch_size", "precision", "xla", "variant", "params", "case", "metric", "unit", "better", "repeats"),
    *("power_scope", "flags", "notes", "kind", "point", "burst", "effort", "measured_at", *NUMBERS),
    "whole_node_meter",
    "nodes",
}
DERIVED = {"series", "origin", "headline", "in_study", "window", "edition", "current", "other_card", ""}


def _header(head: str) -> str:
    for line in head.split("\n", 100)[:100]:
        names = set(names_in(line)) if len(line) < 5000 else set()
        if len(names & READ) >= 2 and names & {"workload", "median"}:
            return line
    return ""


def _window(params: dict[str, Any], results: list[RowResult]) -> Window:
    first, by_metric = results[0], dict[str, RowResult]()
    for result in results:
        other = by_metric.setdefault(result.metric.name, result)
        if (other.metric, other.summarised) != (result.metric, result.summarised):
            raise UserError(
                f"lines {other.row.line} and {result.row.line} give two results for one point. "
                "Give its median, min, max and repeats in one row, or tell the two apart in `variant`."
            )
    return Window(
        params=params,
        metrics=[result.metric for result in by_metric.values()],
        check=UNCHECKED,
        flags=sorted({flag for result in results for flag in result.flags}),
        power=Power(
            node_w=first.summarised.get("power_w"),
            scope=first.power_scope if first.summarised.keys() & {"power_w", "per_watt"} else None,
            gpus_in_use_w=first.summarised.get("gpu_power_w"),
            whole_node_w=first.summarised.get("whole_node_power_w"),
            whole_node_meter=first.row.text("whole_node_meter"),
            notes=list(filter(None, [first.row.text("notes")])),
        ),
        burst=bool(first.row.truth("burst")),
        summarised={name: result.summarised for name, result in by_metric.items()},
    )


def _found(results: list[RowResult]) -> Found:
    """The rows of one point. What they do not share tells its windows apart."""
    first = results[0]
    shared = {k: v for k, v in first.settings.items() if all(each.settings.get(k) == v for each in results)}
    cases: dict[str, tuple[dict[str, Any], list[RowResult]]] = {}
    for result in results:
        params = {key: value for key, value in result.settings.items() if key not in shared} | result.case
        cases.setdefault(canonical_json(params), (params, []))[1].append(result)
    windows, absent = [], []
    for params, own in cases.values():
        if numbered := [result for result in own if result.metric.value is not None]:
            windows.append(_window(params, numbered))
        elif params and len(cases) > 1:
            status = "out_of_memory" if own[0].status == "out_of_memory" else "skipped"
            absent.append(Absence(params=params, status=status, reason=own[0].reason))
    stamp = iso_stamp(first.row.text("measured_at") or "")
    return Found(
        system=first.row.text("system"),
        workload=first.workload,
        kind=first.kind,
        settings=shared,
        identity=short_hash([first.workload, first.identity]),
        headline=first.metric,
        windows=windows,
        absent=absent,
        failure=None if windows else (first.status, first.reason),
        started_at=datetime.fromtimestamp(stamp.time_s, UTC) if stamp and stamp.time_s > 0 else None,
        effort=first.row.text("effort"),
        device_ids=next((ids for r in results if (ids := r.row.text("device_ids")) not in (None, "cpu")), ""),
    )


def read(source: Source, told: Told) -> Parsed:
    names = names_in(header := _header(source.text))
    if missing := [name for name in NEEDED if name not in names]:
        raise UserError(f"a table needs the columns {', '.join(NEEDED)}, and it lacks {missing[0]}.")
    results = [RowResult(row, told) for row in read_rows(source.text, header, list(NUMBERS))]
    points = defaultdict(list)
    for result in results:
        points[result.row.text("system"), result.workload, result.identity].append(result)
    facts = {
        "status": "ok",
        "rows": len(results),
        "points": len(points),
        "systems": list(dict.fromkeys(system for system, _, _ in points if system)) or None,
        "workloads": list(dict.fromkeys(result.workload for result in results)),
        "results": [
            {"system": result.row.text("system"), "workload": result.workload}
            | (result.settings | result.case)
            | {"metric": result.metric.name, "unit": result.metric.unit, "median": result.metric.value}
            | {column: value for column, value in result.summarised.items() if value is not None}
            for result in results
        ],
    }
    unread = [name for name in names if name not in READ | DERIVED]
    notes = [f"These columns are not read: {', '.join(unread)}."] if unread and "point" not in names else []
    dates = (result.row.text("measured_at") for result in results)
    if odd := next((date for date in dates if date and not iso_stamp(date)), None):
        notes.append(f"A `measured_at` such as {odd[:40]!r} is not read. Write it as 2020-03-14.")
    return Parsed(facts, list(map(_found, points.values())), notes=notes)


# A table's notes may quote any tool, so it is tried first.
IMPORTER = Importer("table", lambda head: bool(_header(head)), read, ("precision", "xla", "power_scope"), 0)
