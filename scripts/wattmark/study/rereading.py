"""Giving stored runs the numbers that today's patterns find in their kept output.

A run that is read again gets a new record, which replaces its old one in every table. The old files stay.
"""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wattmark.files import claim
from wattmark.records.model import Point, Record
from wattmark.records.store import RECORD_FILE, Loaded, Run, Store, load
from wattmark.study.config import Study, System
from wattmark.study.editions import edition_of, in_edition
from wattmark.study.fleets import config_of
from wattmark.study.points import Entry, expand_as_last_measured, with_settings, workload_entries
from wattmark.workloads.base import Settings


@dataclass(frozen=True)
class Reread:
    old: Run
    new: Record

    def record_for(self, invocation: str | None) -> Record:
        """If it now fails, the next invocation makes the run again: the user may yet mend the pattern."""
        is_failure = self.new.status != "ok" and invocation
        return self.new.model_copy(update={"invocation": invocation}) if is_failure else self.new


def _reading_of(point: Point, entry: Entry) -> Settings:
    return {key: point.settings[key] for key in entry.workload.reading_keys if key in point.settings}


def _with_reading(point: Point, entry: Entry, reading: Settings) -> Point:
    rest = {key: value for key, value in point.settings.items() if key not in entry.workload.reading_keys}
    return with_settings(point, rest | reading)


def _outdated_for(point: Point, entries: list[Entry]) -> list[Entry]:
    """The sections that run its program as this point did, unless one of them also reads it so."""
    ours = (entry for entry in entries if (entry.name, entry.workload.kind) == (point.workload, point.kind))
    readings = [(entry, entry.workload.reading_for(entry.options, point)) for entry in ours]
    if any(reading == _reading_of(point, entry) for entry, reading in readings):
        return []
    return [entry for entry, reading in readings if reading is not None]


def rereads(study: Study, name: str, system: System, runs: list[Run]) -> Iterator[Reread]:
    """`runs` is all of the system's, oldest first."""
    entries = [entry for entry in workload_entries(study, name, system) if entry.workload.reading_keys]
    by_point: dict[str, list[Run]] = {}
    for run in (run for run in runs if run.record.origin == "measured"):
        by_point.setdefault(run.record.point.key, []).append(run)
    outdated = [
        (own, found) for own in by_point.values() if (found := _outdated_for(own[0].record.point, entries))
    ]
    if not outdated:
        return
    planned = expand_as_last_measured(study, name, system, [run.record for run in runs])[1]
    # A stored point hides its secrets, so only the config can give the key of its new self.
    todays: dict[object, dict[str, tuple[Entry, Point]]] = {}
    taken = {
        (run.series, run.record.point.key, run.record.repeat) for run in runs if run.record.status == "ok"
    }
    for own, found in outdated:
        old = own[0].record.point
        reading, edition = _reading_of(old, found[0]), edition_of(old)
        if (way := (old.workload, repr(reading), edition)) not in todays:
            points = [
                (each.entry, in_edition(each.point, edition))
                for each in planned
                if each.entry.name == old.workload
            ]
            todays[way] = {
                _with_reading(new, entry, reading).key: (entry, new) for entry, new in reversed(points)
            }
        todays_reading = found[0].workload.reading_for(found[0].options, old) or {}
        entry, point = todays[way].get(old.key) or (found[0], _with_reading(old, found[0], todays_reading))
        for run in own:
            if (run.series, point.key, run.record.repeat) not in taken and (
                new := _read_again(run, entry, point)
            ):
                taken |= {(run.series, point.key, run.record.repeat)} if new.status == "ok" else set()
                yield Reread(run, new)


def _read_again(run: Run, entry: Entry, point: Point) -> Record | None:
    if point.key == run.record.point.key or not (outcome := entry.workload.read_again(entry.options, run)):
        return None
    shown = _with_reading(run.record.point, entry, _reading_of(point, entry)).settings
    changes = {
        "point": point if shown == point.settings else point.shown_as(shown),
        "status": outcome.status,
        "reason": outcome.reason,
        "windows": outcome.windows,
        "headline": entry.workload.headline(entry.options),
        "replaces": run.folder.name,
    }
    return run.record.model_copy(update=changes)


def as_if_stored(history: Loaded, found: list[Reread], invocation: str | None) -> Loaded:
    """For `status` and a dry run, which write nothing."""
    new = {each.old.folder: Run(each.old.folder, each.record_for(invocation)) for each in found}
    return replace(history, runs=[new.get(run.folder, run) for run in history.runs])


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def store_rereads(study: Study, results: Path, invocation: str) -> dict[str, int]:
    """By system, how many there were."""
    store, counts = Store(results), Counter[str]()
    for name in (name for system in store.systems() for name in store.members(system)):
        system = config_of(study, name)
        entries = [entry for entry in workload_entries(study, name, system) if entry.workload.reading_keys]
        folders = store.system_run_folders(name)
        one_of_each_point = {folder.parent: folder for folder in folders}.values() if entries else []
        if not any(_outdated_for(run.record.point, entries) for run in load(one_of_each_point).runs):
            continue
        for each in rereads(study, name, system, load(folders).runs):
            record = each.record_for(invocation)
            with store.draft(name, each.old.series, record.point) as draft, claim(draft):
                ignore = shutil.ignore_patterns(RECORD_FILE)
                shutil.copytree(
                    each.old.folder, draft, ignore=ignore, copy_function=_link_or_copy, dirs_exist_ok=True
                )
                store.publish(draft, record)
            counts[name] += 1
    return counts
