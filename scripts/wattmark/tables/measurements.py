"""runs.csv, summary.csv and references.csv."""

from collections.abc import Iterator
from typing import Any

from wattmark.files import canonical_json
from wattmark.results.case import COLUMN_SETTINGS, Case
from wattmark.results.references import Reference
from wattmark.results.result import Measurement, Result
from wattmark.results.sample import Sample
from wattmark.results.spread import Spread
from wattmark.study.points import NODES
from wattmark.workloads.base import AUTO

Row = dict[str, Any]

POINT_COLUMNS = [
    *("system", "series", "workload", "engine", "backend", "mode", "devices", "device_ids", "batch_size"),
    *("precision", "xla", "variant", "params", "metric", "unit"),
]
WHOLE_NODE_COLUMNS = ["whole_node_power_w", "whole_node_energy_j", "whole_node_meter"]
RUN_COLUMNS = [
    *POINT_COLUMNS,
    *("repeat", "status", "value", "better", "power_w", "power_scope", "gpu_power_w", "per_watt", "origin"),
    *("flags", "device_kind", "energy_j", "window_s", "idle_power_w", "effort", "headline", "point"),
    *("measured_at", "host", "notes", "record", "case", "burst", "edition"),
    *WHOLE_NODE_COLUMNS,
    "nodes",
]
_RESULT_COLUMNS = [
    *POINT_COLUMNS,
    *("better", "median", "min", "max", "repeats", "power_w", "power_scope", "gpu_power_w", "per_watt"),
    *("origin", "flags", "device_kind", "power_min_w", "power_max_w", "per_watt_min", "per_watt_max"),
    *("per_gpu_watt", "energy_j", "idle_power_w", "effort", "headline", "in_study", "point", "measured_at"),
    *("notes", "kind", "case", "burst", "window"),
]
SUMMARY_COLUMNS = [*_RESULT_COLUMNS, "other_card", "edition", "current", *WHOLE_NODE_COLUMNS, "nodes"]
REFERENCE_COLUMNS = [*_RESULT_COLUMNS, "label", "source", "credit", "licence"]


def spread_cells(spread: Spread | None, *columns: str) -> Row:
    """`columns` are the median's, the minimum's and the maximum's."""
    return dict(zip(columns, (spread.median, spread.min, spread.max), strict=True)) if spread else {}


def flags_cell(flags: frozenset[str]) -> str:
    return ";".join(sorted(flags))


def case_cells(case: Case) -> Row:
    """The columns that say what was measured, which most tables share."""
    record = case.record
    rest = {key: value for key, value in (case.params or {}).items() if value is None} | case.settings
    # An import's `protocol` parts points as `device_ids` does, and a curve may span several.
    left_out = (*COLUMN_SETTINGS, *(["protocol"] if record.imported else []))
    left_out += ("imported_from",) if case.source.kind == "reference" else ()
    left_out += (NODES,) if case.nodes > 1 else ()
    params = {key: value for key, value in rest.items() if key not in left_out}
    params |= {key: AUTO for key in COLUMN_SETTINGS if case.asked(key) == AUTO}
    own_columns = {key: None if case.get(key) == AUTO else case.get(key) for key in COLUMN_SETTINGS}
    return (
        own_columns
        | {"nodes": case.nodes}
        | {axis: case.get(axis) for axis in case.axes}
        | {
            "system": case.system.name,
            "series": case.series,
            "workload": case.name,
            "kind": case.point.kind,
            "backend": case.backend,
            "device_ids": case.device_ids,
            "params": canonical_json(params),
            "case": canonical_json(case.case) if case.case else None,
            "window": case.window_key,
            "origin": case.source.origin,
            "effort": record.effort,
            "point": case.point.key,
            "edition": case.edition,
            "in_study": case.in_study,
            "other_card": case.card is not None,
            "measured_at": case.measured_at,
            "host": case.host,
        }
    )


def run_rows(sample: Sample) -> Iterator[Row]:
    """A row for each metric. Power belongs to the window, and only the first is sure to cover just that."""
    record, power = sample.record, sample.power
    shared = case_cells(sample) | {
        "status": sample.status,
        "flags": flags_cell(sample.flags),
        "idle_power_w": record.idle.node_w if record.idle else None,
        "record": str(sample.run.folder),
        "burst": sample.window.burst if sample.window else None,
    }
    of_the_first = {
        "headline": not sample.is_burst,
        "power_w": power.node_w,
        "power_scope": power.scope,
        "gpu_power_w": power.gpus_in_use_w,
        "per_watt": sample.per_watt(power.node_w),
        "energy_j": sample.energy_j,
        "window_s": sample.window_s,
        "notes": sample.notes,
        "whole_node_power_w": power.whole_node_w,
        "whole_node_energy_j": sample.whole_node_energy_j,
        "whole_node_meter": power.whole_node_meter if power.whole_node_w else None,
    }
    for name, unit in sample.units.items():
        stated = sample.stated(name)
        own = {"metric": name, "unit": unit.text, "better": unit.better, "value": sample.values.get(name)}
        own |= of_the_first if name == sample.headline else {"headline": False}
        yield (
            shared | own | stated | {"repeat": None if stated else record.repeat}
        )  # its value is no one run's


def result_row(result: Result, measurement: Measurement | None = None) -> Row:
    """A row of summary.csv: the headline's, unless another metric is given."""
    measurement = measurement or result.headline
    is_first, value = measurement is result.headline, measurement.value
    row = case_cells(result) | spread_cells(value, "median", "min", "max")
    row |= {
        "metric": measurement.name,
        "unit": measurement.unit.text,
        "better": measurement.unit.better,
        "repeats": value.repeats if value else 0,
        "flags": flags_cell(measurement.flags),
        "headline": is_first and not result.is_burst,
        "burst": result.is_burst if result.newest.window else None,
    }
    if is_first:
        power = result.power
        row |= spread_cells(power.node_w, "power_w", "power_min_w", "power_max_w")
        row |= spread_cells(power.per_watt, "per_watt", "per_watt_min", "per_watt_max")
        row |= {
            "power_scope": power.scope,
            "gpu_power_w": power.gpus_in_use_w,
            "per_gpu_watt": power.per_gpu_watt,
            "energy_j": power.energy_j,
            "idle_power_w": power.idle_w,
            "notes": result.notes,
        }
        if (whole := result.whole_node) and whole.node_w:
            row |= zip(WHOLE_NODE_COLUMNS, (whole.node_w.median, whole.energy_j, whole.meter), strict=True)
    if isinstance(system := result.system, Reference):
        row |= vars(system.credits[result.point.key]) | {"label": system.label}
    return row


def result_rows(result: Result) -> Iterator[Row]:
    return (result_row(result, measurement) for measurement in result.metrics.values())
