"""What one row of a table in summary.csv's columns says."""

import re
from typing import Any

from wattmark.files import short_hash
from wattmark.importers.base import Told, agreed
from wattmark.importers.table_cells import Row
from wattmark.records.flags import FLAGS
from wattmark.records.model import Metric, Status
from wattmark.records.units import Unit
from wattmark.study.config import NAME_PATTERN
from wattmark.study.points import NODES
from wattmark.workloads.base import AUTO, Workload
from wattmark.workloads.registry import named_workloads, users_program

SPREADS = {
    "median": ("min", "max"),
    "power_w": ("power_min_w", "power_max_w"),
    "per_watt": ("per_watt_min", "per_watt_max"),
}
POWERS: tuple[str, ...] = ("power_w", "gpu_power_w", "per_watt", "per_gpu_watt", "energy_j", "idle_power_w")
POWERS += ("whole_node_power_w", "whole_node_energy_j")
ENDS = tuple(column for columns in SPREADS.values() for column in columns)
NUMBERS = ("median", *POWERS, *ENDS)
FAILURES: dict[str, Status] = {"out_of_memory": "out_of_memory", "skipped": "skipped", "failed": "crashed"}
WORKED_OUT_AGAIN = {"wide_spread", "few_repeats", "older_series", *FAILURES}


def _workload(row: Row) -> tuple[str, str]:
    """Its name and its kind. `ResNet-50` is a way to write a declared name."""
    name, known = row.text("workload") or "", named_workloads()
    plain = re.sub(r"[\s-]", "", name.lower())
    name = plain if plain in known and not row.text("kind") else name
    if not re.fullmatch(NAME_PATTERN, name):
        raise row.error("workload", "is no name. Use up to 64 letters, digits, '_', '-' and '.'")
    return name, row.text("kind") or (name if name in known else users_program().kind)


def _settings(row: Row, told: Told) -> dict[str, Any]:
    words = {key: (row.text(key) or "").lower() or None for key in ("engine", "backend", "mode", "precision")}
    is_cpu = words["backend"] in ("cpu", "openmp") or (row.text("device_ids") or "").lower() == "cpu"
    if (devices := row.count("devices")) is None:
        raise row.error("devices", "is empty. Give the number of GPUs")
    settings = {
        **words,
        "precision": agreed("--precision", words["precision"], told.precision, f"line {row.line}: "),
        "xla": agreed("--xla", row.truth("xla"), told.xla, f"line {row.line}: "),
        "devices": devices,
        "device_kind": row.choice("device_kind", "gpu", "cpu") or ("cpu" if is_cpu else "gpu"),
        "batch_size": row.count("batch_size"),
        "variant": row.text("variant"),
    }
    return {key: value for key, value in settings.items() if value is not None}


def _metric(row: Row, declared: Workload[Any] | None) -> tuple[Metric, str | None]:
    """And why its median is no number. What the row leaves out is the declared workload's own."""
    usual = declared.metrics[0] if declared else Metric(name="result", unit="")
    name, text = row.text("metric") or usual.name, row.text("unit")
    if text is None and declared and name != usual.name:
        raise row.error("metric", "needs a `unit`")
    unit = Unit.of(usual.unit if text is None or text.lower() == usual.unit.lower() else text)
    better = row.choice("better", "higher", "lower")
    if better is None and unit.is_power:
        raise row.error("unit", "may be a cost. Add a column `better`, with higher or lower")
    is_headline = declared and name == usual.name
    better = better or (usual.better if is_headline and unit.text == usual.unit else unit.better)
    value, least = row.number("median"), row.number("min")
    fault = None if value is None else unit.why_impossible(value)
    if is_headline and value is not None and value <= 0:
        fault = fault or f"The table gives {value:g} {unit.text}, which is no measurement."
    if value is not None and least is not None and unit.why_impossible(least):
        fault = (
            fault or f"The median includes a run that gave {least:g} {unit.text}, which is no measurement."
        )
    return Metric(name=name, unit=unit.text, better=better, value=None if fault else value), fault


def _summarised(row: Row) -> dict[str, float | None]:
    """A range that the row does not give stays empty, unless it is of one run."""
    numbers = {column: value for column in NUMBERS if (value := row.number(column)) is not None}
    repeats = row.count("repeats", least=int("median" in numbers))
    for column in (column for column in POWERS if numbers.get(column, 1) <= 0):
        raise row.error(column, "is not above 0. Leave it empty if it is unknown")
    for middle, (least, most) in SPREADS.items():
        known = [numbers[column] for column in (least, middle, most) if column in numbers]
        if known != sorted(known):
            raise row.error(middle, f"is not between {least} and {most}")
    cells = {key: numbers.get(key) for key in NUMBERS[1:] if key in numbers or (key in ENDS and repeats != 1)}
    return cells | {"repeats": repeats}


class RowResult:
    """One metric of one case, with its spread."""

    def __init__(self, row: Row, told: Told) -> None:
        self.row = row
        self.workload, kind = _workload(row)
        declared = named_workloads().get(kind)
        # A workload's own figures may need its cases, as Wattmark wrote them.
        lacks_cases = declared and declared.has_cases and not row.cells.keys() >= {"point", "params", "case"}
        self.kind = "table" if lacks_cases else kind

        self.case, params, columns = row.settings("case"), row.settings("params"), _settings(row, told)
        if clash := (self.case.keys() | params.keys()) & columns.keys() - {"batch_size"}:
            raise row.error("params", f"holds {min(clash)}, which has a column of its own")
        if not isinstance((params | self.case).get("env", {}), dict):
            raise row.error("params", "holds an `env` that is no JSON object")
        of_the_point = {key: value for key, value in params.items() if key not in self.case}
        if params.get("batch_size") == AUTO and "batch_size" in columns:
            self.case["batch_size"] = columns["batch_size"]
        if NODES not in params | self.case and (nodes := row.count(NODES) or 1) > 1:  # or it is a user's axis
            if columns["devices"] % nodes:
                raise row.error(
                    "devices", f"is no multiple of the {nodes} nodes. Count the GPUs of all of them"
                )
            of_the_point[NODES] = nodes
        point = row.text("point")
        self.settings = columns | of_the_point | ({"protocol": point} if point else {})
        # What the options add is left out, so that a row imported again with them replaces itself.
        self.identity = point or short_hash(_settings(row, Told()) | of_the_point)

        flags = re.findall(r"[^;,\s]+", (row.text("flags") or "").lower())
        if unknown := [flag for flag in flags if flag not in FLAGS]:
            raise row.error("flags", f"holds {unknown[0]}, which is no flag. Free text goes in `notes`")
        self.flags = set(flags) - WORKED_OUT_AGAIN
        self.metric, fault = _metric(row, declared)
        self.summarised = {} if fault else _summarised(row)
        scope = row.choice("power_scope", "cpu+gpu", "gpu", "cpu")
        self.power_scope = agreed("--power-scope", scope, told.power_scope, f"line {row.line}: ")
        # These hold if it has no median.
        self.status: Status = next((FAILURES[flag] for flag in flags if flag in FAILURES), "no_metric")
        self.reason = fault or row.text("notes") or "The table gives no number."
