"""The few records of a point that its next run needs, so that a run costs no more after many repeats."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from wattmark.records.model import Point, Record
from wattmark.records.store import Store, load

NEWEST_FINISHED = 3  # this many of a point's finished runs are read
_RUN_FOLDER = re.compile(r"repeat-([0-9]{1,9})-(.*)")


@dataclass(frozen=True)
class Recent:
    records: list[Record] = field(default_factory=list)  # oldest first; of a repeat, all or none
    unread: frozenset[int] = frozenset()  # the other repeats that have been attempted


def point_folders(store: Store, system: str, series: int) -> list[Path]:
    return sorted((store.folder_of(system) / f"series-{series}").glob("[!.]*/[!.]*/"))


def point_folder(store: Store, system: str, series: int, point: Point) -> Path:
    return store.folder_of(system) / f"series-{series}" / point.workload / point.key


def read_recent(folder: Path, repeats: Iterable[int]) -> Recent:
    """Those repeats, the first, and the newest ones. Folders' names tell the repeat and the time."""
    names: dict[int | None, list[str]] = defaultdict(list)
    times: dict[int, str] = {}
    for name in os.listdir(folder) if folder.is_dir() else ():  # noqa: PTH208 (a Path for each is slow)
        if match := _RUN_FOLDER.fullmatch(name):
            number = int(match[1])
            names[number].append(name)
            times[number] = max(times.get(number, ""), match[2].partition("-")[0])
        elif not name.startswith("."):  # renamed by hand
            names[None].append(name)

    def read(number: int | None) -> list[Record]:
        return [run.record for run in load(folder / name for name in names.pop(number, [])).runs]

    records: list[Record] = []
    for number in sorted(times, key=lambda number: (times[number], number), reverse=True):
        if sum(record.status == "ok" for record in records) >= NEWEST_FINISHED:
            break
        records += read(number)
    records += [record for number in (*repeats, 1, None) for record in read(number)]
    return Recent(sorted(records, key=lambda record: record.started_at), frozenset(times.keys() & names))
