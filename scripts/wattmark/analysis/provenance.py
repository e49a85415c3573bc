"""Where a study's numbers came from: each series' hardware, software and originals."""

import contextlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from wattmark.records.model import Node
from wattmark.records.store import IMPORTED_SERIES, Run, Store, load

Row = dict[str, str]
_KIND_OF_RUN = ("workload", "engine", "backend", "host")


@dataclass(frozen=True)
class Series:
    system: str
    number: int
    opened_because: str
    runs: list[Row]  # a row of runs.csv for each
    witnesses: list[Run]  # oldest first: each imported run, and the newest of each kind of measured one

    @property
    def is_imported(self) -> bool:
        return self.number == IMPORTED_SERIES

    @property
    def node(self) -> Node | None:
        return next((run.record.node for run in reversed(self.witnesses) if run.record.node), None)


def _folder(results: Path, row: Row) -> Path:
    return results.joinpath(*Path(row["record"]).parts[-5:])


def _opened_because(folder: Path) -> str:
    with contextlib.suppress(OSError):
        return (folder / "opened.txt").read_text(encoding="utf-8", errors="replace").strip()
    return ""


def series_of(results: Path, runs: list[Row]) -> list[Series]:
    """From a row of runs.csv for each run. Few records are read, since a series holds its versions."""
    by_series = defaultdict(list)
    for row in runs:
        by_series[row["system"], int(row["series"])].append(row)
    found = []
    for (system, number), rows in by_series.items():
        newest = {
            (row["origin"] == "imported" and row["record"], *map(row.get, _KIND_OF_RUN)): row
            for row in sorted(rows, key=lambda row: (row["status"] == "ok", row["measured_at"]))
        }
        witnesses = load(_folder(results, row) for row in newest.values()).runs
        found.append(
            Series(system, number, _opened_because(results / system / f"series-{number}"), rows, witnesses)
        )
    systems = list(dict.fromkeys(row["system"] for row in runs))
    return sorted(found, key=lambda series: (systems.index(series.system), series.number))


def damaged_records(results: Path, runs: list[Row]) -> list[str]:
    """A message for each record that the tables passed over."""
    return load(
        sorted(set(Store(results).all_run_folders()) - {_folder(results, row) for row in runs})
    ).damaged
