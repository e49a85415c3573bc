"""Records on disk: results/SYSTEM/series-N/WORKLOAD/POINT/RUN/record.json.

A record's place names its system and series, so renaming or copying a folder needs no edit.
Each node of a fleet has series of its own, in results/SYSTEM/node=NODE/, and is named SYSTEM/NODE.
"""

import functools
import json
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wattmark.files import write_by_rename
from wattmark.records.model import FORMAT_VERSION, Node, Point, Record
from wattmark.records.old_records import as_meant
from wattmark.records.secrets import Secrets, without_secrets

RECORD_FILE = "record.json"
LOG_FILE = "log.txt"
SERIES_FOLDER = re.compile(r"series-(0|[1-9][0-9]*)")
IMPORTED_SERIES = 0  # below every measured one, so that no run resumes it
DEEPEST_NESTING = 32  # a sound record has about six levels
NODE_PREFIX = "node="  # no system's name has an equals sign


def member_name(system: str, node: str | None) -> str:
    return f"{system}/{node}" if node else system


def parts_of_name(name: str) -> tuple[str, str | None]:
    """The system and, for one node of a fleet, the node."""
    system, _, node = name.partition("/")
    return system, node or None


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record

    @property
    def system(self) -> str:
        return self.folder.parts[-6 if self.node else -5]

    @property
    def node(self) -> str | None:
        """In a fleet."""
        name = self.folder.parts[-5]
        return name.removeprefix(NODE_PREFIX) if name.startswith(NODE_PREFIX) else None

    @property
    def series(self) -> int:
        return int(self.folder.parts[-4].removeprefix("series-"))


@dataclass
class Loaded:
    runs: list[Run] = field(default_factory=list)  # oldest first
    damaged: list[str] = field(default_factory=list)  # a message for each record passed over


def load(folders: Iterable[Path]) -> Loaded:
    """Each run once, and with no secret, whichever version wrote it."""
    loaded, inherited = Loaded(), Secrets.inherited()
    for folder in folders:
        try:
            loaded.runs.append(Run(folder, without_secrets(_read(folder / RECORD_FILE), inherited)))
        except (OSError, ValueError) as error:
            loaded.damaged.append(f"Passed over the damaged record {folder / RECORD_FILE}: {_brief(error)}")
    replaced = {(run.system, (run.record.imported or run.record).replaces) for run in loaded.runs}
    loaded.runs = [
        min(copies, key=lambda run: len(str(run.folder)))  # a copy's name is the longer
        for copies in _with_their_copies(loaded.runs)
        if not any((run.system, run.folder.name) in replaced for run in copies)
    ]
    loaded.runs.sort(key=lambda run: run.record.started_at)
    return loaded


def _with_their_copies(runs: list[Run]) -> Iterator[list[Run]]:
    """Equal records in one series are one run, whatever their folders are called."""
    alike: dict[object, list[list[Run]]] = defaultdict(list)
    for run in runs:
        record = run.record
        groups = alike[run.folder.parts[:-3], record.point.key, record.repeat, record.started_at]
        if copies := next((group for group in groups if group[0].record == record), None):
            copies.append(run)
        else:
            groups.append([run])
    return (copies for groups in alike.values() for copies in groups)


def parse_json(content: bytes) -> Any:
    """Raises ValueError for nesting so deep that whatever walks it later would run out of stack."""
    too_deep = ValueError(f"it is nested more than {DEEPEST_NESTING} levels deep")
    try:
        stored = json.loads(content)
    except RecursionError:
        raise too_deep from None
    level = [stored] if isinstance(stored, dict | list) else []
    for _ in range(DEEPEST_NESTING):
        parts = (part for whole in level for part in (whole.values() if type(whole) is dict else whole))
        if not (level := [part for part in parts if type(part) in (dict, list)]):
            return stored
    raise too_deep


@functools.lru_cache(maxsize=256)
def _shared_node(description: str) -> Node:
    """A node's runs all describe it alike, and the description is most of a record's memory."""
    return Node.model_validate(json.loads(description))


def _read(path: Path) -> Record:
    stored = parse_json(path.read_bytes())
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version != FORMAT_VERSION:
        raise ValueError(
            f"its format version is {version}, and this Wattmark reads {FORMAT_VERSION}. "
            "If a newer Wattmark wrote it, upgrade"
        )
    with suppress(ValidationError):  # the whole record's error names the field
        stored["node"] = _shared_node(json.dumps(stored.get("node")))
    record = Record.model_validate(stored)
    if record.point.key != path.parents[1].name:
        raise ValueError("its settings are not those of the folder that it is in")
    if record.status == "ok" and not record.windows:
        raise ValueError("it finished but holds no window")
    return as_meant(record)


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
        names = (folder.name for folder in _subfolders(self.root))
        return [name for name in names if any(map(self.series_of, self.members(name)))]

    def folder_of(self, name: str) -> Path:
        """Of a system, or of a fleet's node. The methods that follow take the name of either."""
        system, node = parts_of_name(name)
        return self.root / system / f"{NODE_PREFIX}{node}" if node else self.root / system

    def nodes_of(self, system: str) -> list[str]:
        names = (folder.name for folder in _subfolders(self.folder_of(system)))
        return [name.removeprefix(NODE_PREFIX) for name in names if name.startswith(NODE_PREFIX)]

    def members(self, system: str) -> list[str]:
        """The names under which a system has series: its own, and each of its nodes'."""
        return [member_name(system, node) for node in (None, *self.nodes_of(system))]

    def series_of(self, system: str) -> list[int]:
        matches = (SERIES_FOLDER.fullmatch(folder.name) for folder in _subfolders(self.folder_of(system)))
        return sorted(int(match[1]) for match in matches if match)

    def newest_series(self, system: str) -> int:
        """0 for a system that has never been measured."""
        return max(self.series_of(system), default=0)

    def open_series(self, system: str, series: int, reason: str) -> None:
        write_by_rename(self._series_folder(system, series) / "opened.txt", f"{reason}\n".encode())

    def all_run_folders(self) -> list[Path]:
        return [folder for system in self.systems() for folder in self.fleet_run_folders(system)]

    def fleet_run_folders(self, system: str) -> list[Path]:
        """With those of its nodes."""
        return [folder for name in self.members(system) for folder in self.system_run_folders(name)]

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
        record = without_secrets(record, Secrets.inherited())
        write_by_rename(draft / RECORD_FILE, record.model_dump_json(indent=1).encode())
        name = f"repeat-{record.repeat}-{record.started_at:%Y%m%dT%H%M%SZ}-{draft.name[1:]}"
        return Run(draft.rename(draft.with_name(name)), record)

    def _series_folder(self, system: str, series: int) -> Path:
        return self.folder_of(system) / f"series-{series}"

    def _point_folder(self, system: str, series: int, point: Point) -> Path:
        return self._series_folder(system, series) / point.workload / point.key
