"""Records on disk: results/SYSTEM/series-N/WORKLOAD/POINT/RUN/record.json.

A record's place names its system and series, so renaming or copying a folder needs no edit.
"""

import json
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from wattmark.files import write_by_rename
from wattmark.records.model import FORMAT_VERSION, Point, Record

RECORD_FILE = "record.json"
SERIES_FOLDER = re.compile(r"series-(0|[1-9][0-9]*)")
IMPORTED_SERIES = 0  # below every measured one, so that no run resumes it


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record

    @property
    def system(self) -> str:
        return self.folder.parents[3].name

    @property
    def series(self) -> int:
        return int(self.folder.parents[2].name.removeprefix("series-"))


@dataclass
class Loaded:
    runs: list[Run] = field(default_factory=list)  # oldest first
    damaged: list[str] = field(default_factory=list)  # a message for each record passed over


def load(folders: Iterable[Path]) -> Loaded:
    loaded = Loaded()
    for folder in folders:
        try:
            loaded.runs.append(Run(folder, _read(folder / RECORD_FILE)))
        except (OSError, ValueError) as error:
            loaded.damaged.append(f"Passed over the damaged record {folder / RECORD_FILE}: {_brief(error)}")
    replaced = {(run.system, run.record.imported.replaces) for run in loaded.runs if run.record.imported}
    if replaced:
        loaded.runs = [run for run in loaded.runs if (run.system, run.folder.name) not in replaced]
    loaded.runs.sort(key=lambda run: run.record.started_at)
    return loaded


def _read(path: Path) -> Record:
    stored = json.loads(path.read_bytes())
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version != FORMAT_VERSION:
        raise ValueError(
            f"its format version is {version}, and this Wattmark reads {FORMAT_VERSION}. "
            "If a newer Wattmark wrote it, upgrade"
        )
    record = Record.model_validate(stored)
    if record.point.key != path.parents[1].name:
        raise ValueError("its settings are not those of the folder that it is in")
    if record.status == "ok" and not record.windows:
        raise ValueError("it finished but holds no window")
    return record


def _brief(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return str(error)


def _subfolders(folder: Path) -> list[Path]:
    """Hidden folders are runs in progress, or what a killed one left."""
    if not folder.is_dir():
        return []
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.is_dir())


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    def systems(self) -> list[str]:
        return [folder.name for folder in _subfolders(self.root) if self.series_of(folder.name)]

    def series_of(self, system: str) -> list[int]:
        matches = (SERIES_FOLDER.fullmatch(folder.name) for folder in _subfolders(self.root / system))
        return sorted(int(match[1]) for match in matches if match)

    def newest_series(self, system: str) -> int:
        """0 for a system that has never been measured."""
        return max(self.series_of(system), default=0)

    def open_series(self, system: str, series: int, reason: str) -> None:
        write_by_rename(self._series_folder(system, series) / "opened.txt", f"{reason}\n".encode())

    def all_run_folders(self) -> list[Path]:
        return [folder for system in self.systems() for folder in self.system_run_folders(system)]

    def system_run_folders(self, system: str) -> list[Path]:
        return [folder for series in self.series_of(system) for folder in self.run_folders(system, series)]

    def run_folders(self, system: str, series: int) -> list[Path]:
        return [
            run
            for workload in _subfolders(self._series_folder(system, series))
            for point in _subfolders(workload)
            for run in _subfolders(point)
        ]

    def records_of(self, system: str, series: int, point: Point) -> list[Record]:
        return [run.record for run in load(_subfolders(self._point_folder(system, series, point))).runs]

    @contextmanager
    def draft(self, system: str, series: int, point: Point) -> Iterator[Path]:
        """A hidden folder for a run's artefacts. It is removed unless `publish` renames it."""
        folder = self._point_folder(system, series, point) / f".{uuid.uuid4().hex[:8]}"
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @staticmethod
    def publish(draft: Path, record: Record) -> Run:
        write_by_rename(draft / RECORD_FILE, record.model_dump_json(indent=1).encode())
        name = f"repeat-{record.repeat}-{record.started_at:%Y%m%dT%H%M%SZ}-{draft.name[1:]}"
        return Run(draft.rename(draft.with_name(name)), record)

    def _series_folder(self, system: str, series: int) -> Path:
        return self.root / system / f"series-{series}"

    def _point_folder(self, system: str, series: int, point: Point) -> Path:
        return self._series_folder(system, series) / point.workload / point.key
