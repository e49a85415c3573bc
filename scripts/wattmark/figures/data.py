"""One workload's rows of the tables, and the choice of which rows a figure shows."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from wattmark.analysis.spreadsheet import read_table
from wattmark.analysis.summary import SUMMARY_COLUMNS
from wattmark.analysis.traces import TRACE_COLUMNS
from wattmark.records.cases import case_text

Frame: TypeAlias = pd.DataFrame
SETTING = ["engine", "mode", "precision", "xla", "variant", "case"]
# What one colour and one name in a legend stand for.
SYSTEM = ["colour_index", "device_kind", "kernel_backend"]
PRECISIONS = ["fp64", "fp32", "tf32", "fp16", "bf16", "int32"]
BACKEND_NAMES = {"cuda": "CUDA", "hip": "HIP", "opencl": "OpenCL", "openmp": "OpenMP", "c": "C"}
WINDOW = ["system", "point", "window"]  # ties a trace to its row of the summary
MOST_PANELS = 6
_NUMBERS = {
    *("series", "devices", "batch_size", "median", "min", "max", "repeats", "time_s", "window_s"),
    *("power_w", "power_min_w", "power_max_w", "gpu_power_w", "idle_power_w", "energy_j"),
    *("per_watt", "per_watt_min", "per_watt_max", "per_gpu_watt"),
}


@dataclass(frozen=True)
class Data:
    workload: str
    points: Frame  # headline rows on real devices, with `label`, `colour_index` and `batch`
    traces: Frame
    traced_points: Frame
    superseded_count: int
    rows: Frame = field(default_factory=Frame)  # like `points`, of every metric and with the bursts
    endurance: Frame = field(default_factory=Frame)
    results: Path = Path()  # for a figure that needs more than its own workload's rows
    unthinned: Frame = field(default_factory=Frame)  # `rows`, with every point that holds a case

    def metric(self, name: str) -> Frame:
        """The rows that have a number, with a column for each parameter of their cases."""
        rows = self.rows[(self.rows["metric"] == name) & self.rows["median"].notna()]
        cases = Frame([json.loads(case or "{}") for case in rows["case"]], index=rows.index)
        return rows.join(cases.drop(columns=rows.columns, errors="ignore"))

    @property
    def measured(self) -> Frame:
        return self.points[self.points["median"].notna()]

    @property
    def unit(self) -> str:
        return " or ".join(dict.fromkeys(filter(None, self.points["unit"]))) or "result"


def _frame(path: Path, columns: list[str], workload: str) -> Frame:
    frame = Frame(
        [row for row in read_table(path) if row["workload"] == workload], columns=columns, dtype=str
    )
    return frame.assign(**{column: pd.to_numeric(frame[column]) for column in columns if column in _NUMBERS})


def read_data(results: Path, workload: str, kind: str | None = None) -> Data:
    """`kind` picks one, where a program of the user's and a built-in workload have shared a name."""
    systems = read_table(results / "systems.csv")
    labels = {row["system"]: row["label"] for row in systems}
    position = {row["system"]: index for index, row in enumerate(systems)}

    rows = _frame(results / "summary.csv", SUMMARY_COLUMNS, workload)
    is_logical = (rows["device_kind"] == "cpu") & (rows["devices"] > 1)
    rows = rows[~is_logical & ((rows["kind"] == kind) | (kind is None))]
    # A framework's back end follows from the device. A kernel's is a choice, so it is named.
    rows = rows.assign(kernel_backend=rows["backend"].where(rows["engine"] == "", ""))
    rows = rows.assign(
        label=[_label(labels[row.system], row.device_kind, row.kernel_backend) for row in rows.itertuples()],
        colour_index=rows["system"].map(position),
        # `auto` is one curve, though it may settle on another size for each GPU count.
        batch=[
            json.loads(row.params).get("batch_size", f"{row.batch_size:.0f}") for row in rows.itertuples()
        ],
    )
    points = rows[rows["headline"] == "true"]
    traces, endurance = (
        _frame(results / f"{name}.csv", TRACE_COLUMNS, workload) for name in ("traces", "endurance")
    )
    traced = points.merge(traces[WINDOW].drop_duplicates())
    shown = _one_protocol_each(points)
    return Data(
        workload,
        shown,
        traces,
        traced,
        len(points) - len(shown),
        _newest_each(rows),
        endurance,
        results,
        rows,
    )


def _label(label: str, device_kind: str, kernel_backend: str) -> str:
    label = f"{label} (CPU)" if device_kind == "cpu" and not label.endswith("CPU") else label
    return f"{label}, {BACKEND_NAMES.get(kernel_backend, kernel_backend)}" if kernel_backend else label


def _newest_each(rows: Frame) -> Frame:
    """Where several points hold one case: today's config's, then one with a number, then the newest."""
    ranked = rows.assign(
        has_number=rows["median"].notna(), is_held=rows["params"].str.contains('"duration_s":')
    ).sort_values(["in_study", "has_number", "measured_at"])
    newest = ranked.drop_duplicates([*SYSTEM, *SETTING, "batch", "devices", "metric", "is_held"], keep="last")
    return newest.drop(columns="has_number").sort_index()


def todays(rows: Frame) -> Frame:
    """For each system and back end: today's config's rows if it has any, and held ones only if no others."""
    rank = 2 * (rows["in_study"] == "true") + ~rows["is_held"].astype(bool)
    return rows[rank == rank.groupby([rows[column] for column in SYSTEM]).transform("max")]


def best_group(rows: Frame, key: str, most: str, then: str, sign: int = 1) -> Frame:
    """The rows of that `key` which has the most distinct `most`, and among equals the highest `then`."""

    def merit(group: Frame) -> tuple[object, ...]:
        measured = group[group["median"].notna()]
        return measured[most].nunique(), group[then].max() if sign > 0 else -group[then].min()

    return max((group for _, group in rows.groupby(key)), key=merit)


def _current(rows: Frame, *keys: str) -> Frame:
    """The rows that agree in `keys` with one of today's config; all of them if it has none."""
    identity = rows[list(keys)].apply(tuple, axis=1, result_type="reduce")
    wanted = set(identity[rows["in_study"] == "true"])
    return rows[identity.map(wanted.__contains__)] if wanted else rows


def _one_protocol_each(points: Frame) -> Frame:
    """Commands, steps and `env` can change. A curve takes today's, else the fullest, then the newest."""
    groups = _current(points, "unit", "better").groupby([*SYSTEM, *SETTING, "batch"])
    chosen = (
        best_group(_current(group, "params"), "params", "devices", "measured_at") for _, group in groups
    )
    # One count may have been measured on several sets of GPUs.
    return _newest_each(pd.concat([points[:0], *chosen])).drop(columns="is_held")


def one_batch_each(rows: Frame) -> Frame:
    """For each system and setting: the batch size measured on the most GPU counts, then the best."""
    groups = (group for _, group in rows.groupby([*SYSTEM, *SETTING]))
    chosen = (best_group(group, "batch", "devices", "median", direction(group)) for group in groups)
    return pd.concat([rows[:0], *chosen]).sort_index()


def direction(rows: Frame) -> int:
    return 1 if rows["better"].iloc[0] == "higher" else -1


def precision_name(precision: str, xla: str) -> str:
    return f"{precision} + XLA" if xla == "true" else precision


def setting_name(engine: str, mode: str, precision: str, xla: str, variant: str, case: str = "") -> str:
    words = [mode, precision_name(precision, xla), engine, variant, case_text(json.loads(case or "{}"))]
    return ", ".join(filter(None, words))


def by_setting(rows: Frame) -> tuple[dict[str, Frame], list[str]]:
    """A panel for each setting, so that no panel compares unlike work; and a note on those left out."""

    def natural(setting: tuple[str, ...]) -> tuple[object, ...]:
        engine, mode, precision, xla, *rest = setting
        return mode == "inference", [*PRECISIONS, precision].index(precision), xla, engine, *rest

    groups = dict(list(rows.groupby(SETTING)))
    widest = sorted(groups, key=lambda setting: (-groups[setting]["system"].nunique(), natural(setting)))
    panels = {
        setting_name(*setting): groups[setting] for setting in sorted(widest[:MOST_PANELS], key=natural)
    }
    left_out = len(groups) - len(panels)
    return panels, [f"{left_out} more setting(s) are in summary.csv."] if left_out else []


def by_system(rows: Frame) -> list[Frame]:
    return [group for _, group in rows.groupby(SYSTEM)]


def devices_name(count: int, device_kind: str) -> str:
    return "CPU" if device_kind == "cpu" else f"{count} GPU{'s' if count > 1 else ''}"


def batch_name(rows: Frame) -> str:
    sizes = sorted(rows["batch_size"].dropna().astype(int).unique())
    return f"batch {'/'.join(map(str, sizes))}" if sizes else ""
