"""One workload's rows of the tables, and the choice of which rows a figure shows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from wattmark.analysis.spreadsheet import read_table
from wattmark.analysis.summary import SUMMARY_COLUMNS
from wattmark.analysis.traces import TRACE_COLUMNS

Frame: TypeAlias = pd.DataFrame
SETTING = ["engine", "mode", "precision", "xla", "variant"]
PRECISIONS = ["fp32", "tf32", "fp16", "bf16"]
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


def read_data(results: Path, workload: str) -> Data:
    systems = read_table(results / "systems.csv")
    labels = {row["system"]: row["label"] for row in systems}
    position = {row["system"]: index for index, row in enumerate(systems)}

    points = _frame(results / "summary.csv", SUMMARY_COLUMNS, workload)
    is_logical = (points["device_kind"] == "cpu") & (points["devices"] > 1)
    points = points[(points["headline"] == "true") & ~is_logical]
    points = points.assign(
        label=[_label(labels[row.system], row.device_kind) for row in points.itertuples()],
        colour_index=points["system"].map(position),
        # `auto` is one curve, though it may settle on another size for each GPU count.
        batch=[
            json.loads(row.params).get("batch_size", f"{row.batch_size:.0f}") for row in points.itertuples()
        ],
    )
    traces = _frame(results / "traces.csv", TRACE_COLUMNS, workload)
    traced = points.merge(traces[["system", "point"]].drop_duplicates())
    shown = _one_protocol_each(points)
    return Data(workload, shown, traces, traced, len(points) - len(shown))


def _label(label: str, device_kind: str) -> str:
    return f"{label} (CPU)" if device_kind == "cpu" and not label.endswith("CPU") else label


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
    groups = _current(points, "unit", "better").groupby(["system", "device_kind", *SETTING, "batch"])
    chosen = (
        best_group(_current(group, "params"), "params", "devices", "measured_at") for _, group in groups
    )
    return pd.concat([points[:0], *chosen]).sort_index()


def one_batch_each(rows: Frame) -> Frame:
    """For each system and setting: the batch size measured on the most GPU counts, then the best."""
    groups = (group for _, group in rows.groupby(["system", "device_kind", *SETTING]))
    chosen = (best_group(group, "batch", "devices", "median", direction(group)) for group in groups)
    return pd.concat([rows[:0], *chosen]).sort_index()


def direction(rows: Frame) -> int:
    return 1 if rows["better"].iloc[0] == "higher" else -1


def precision_name(precision: str, xla: str) -> str:
    return f"{precision} + XLA" if xla == "true" else precision


def setting_name(engine: str, mode: str, precision: str, xla: str, variant: str) -> str:
    return ", ".join(filter(None, [mode, precision_name(precision, xla), engine, variant]))


def by_setting(rows: Frame) -> tuple[dict[str, Frame], list[str]]:
    """A panel for each setting, so that no panel compares unlike work; and a note on those left out."""

    def natural(setting: tuple[str, ...]) -> tuple[object, ...]:
        engine, mode, precision, xla, variant = setting
        return mode == "inference", [*PRECISIONS, precision].index(precision), xla, engine, variant

    groups = dict(list(rows.groupby(SETTING)))
    widest = sorted(groups, key=lambda setting: (-groups[setting]["system"].nunique(), natural(setting)))
    panels = {
        setting_name(*setting): groups[setting] for setting in sorted(widest[:MOST_PANELS], key=natural)
    }
    left_out = len(groups) - len(panels)
    return panels, [f"{left_out} more setting(s) are in summary.csv."] if left_out else []


def by_system(rows: Frame) -> list[Frame]:
    return [group for _, group in rows.groupby(["colour_index", "device_kind"])]


def devices_name(count: int, device_kind: str) -> str:
    return "CPU" if device_kind == "cpu" else f"{count} GPU{'s' if count > 1 else ''}"


def batch_name(rows: Frame) -> str:
    sizes = sorted(rows["batch_size"].dropna().astype(int).unique())
    return f"batch {'/'.join(map(str, sizes))}" if sizes else ""
