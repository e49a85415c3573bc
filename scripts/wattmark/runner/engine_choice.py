"""Which engine a system's workloads use where the study's cannot run on its GPUs."""

import functools
import json
from collections.abc import Container
from dataclasses import dataclass, field

from wattmark import paths
from wattmark.records.model import Node, Point, Record
from wattmark.runner.shell import ask_python, for_tool, native_python
from wattmark.study.config import Study, System
from wattmark.study.points import REASON_KEY, Entry, entries_on, sections_of, target_of
from wattmark.worker.engines import engines
from wattmark.worker.engines.base import Build, Card
from wattmark.workloads.base import Settings
from wattmark.workloads.frameworks import FrameworkWorkload

Builds = dict[str, Build | None]  # by engine. One that is not installed has None


@dataclass
class EngineChoice:
    study: Study  # for this system: with an `engine` in each workload that was moved to another
    reasons: dict[str, str] = field(default_factory=dict)  # by workload: why it was moved
    builds: Builds = field(default_factory=dict)  # what the native interpreter answered, if it was asked
    told: dict[str, str] = field(default_factory=dict)  # by workload: the same for the user, and to what
    refusals: dict[str, str] = field(default_factory=dict)  # by workload: why it must not be measured
    left_out: dict[str, str] = field(default_factory=dict)  # by workload of the default study: why

    @property
    def notes(self) -> list[str]:
        absent = (f"{workload} is left out. {why}" for workload, why in self.left_out.items())
        return [*dict.fromkeys(self.told.values()), *absent]


def choose_engine(
    study: Study,
    name: str,
    system: System,
    node: Node | None,
    records: list[Record],
    shares_packages: bool = False,
    known_builds: Builds | None = None,
) -> EngineChoice:
    """`node` is None if it cannot be seen from here. Then the system's `records`, oldest first, decide.

    Even so, what is not installed here is not installed there, if it `shares_packages` with this host.
    `known_builds` is filled by the first call that has to ask, so that a fleet's nodes ask once.
    """
    entries, choice = entries_on(study, name, system, node), EngineChoice(study)
    ours = [entry for entry in entries if _engine_of(study, entry) in _engines_for(entry)]
    if not ours or not target_of(system, node).is_gpu:
        return choice
    is_asked = (node or shares_packages) and not all(entry.container for entry in ours)
    known_builds = {} if known_builds is None else known_builds
    if is_asked and not known_builds:
        known_builds |= installed_natively(system)
    native = choice.builds = known_builds if is_asked else {}
    moves = []
    for entry in ours:
        engine = _engine_of(study, entry)
        others = [other for other in _engines_for(entry) if other != engine]
        is_set = bool(study.engine or getattr(entry.options, "engine", None))
        if not entry.is_named and engine != study.defaults.engine:
            if why := _why_left_out(entry, engine, system, native, node, records):
                choice.left_out[entry.name] = why
            continue
        if node is None:
            is_open = not (is_set or entry.container)
            reason, usable = _as_recorded(records, engine, others) if is_open else (None, [])
        else:
            builds = _installed_in(entry.container) if entry.container else native
            reason = None if _has_run(engine, builds, node, records) else _why_not(engine, builds, node)
            usable = [other for other in others if other in builds and not _why_not(other, builds, node)]
        if reason and (is_set or not usable):
            remedy = _remedy(entry, engine, others, usable) or _install(entry, engine, system, native)
            choice.refusals[entry.name] = f"{reason} {remedy}"
        elif reason:
            moves.append((entry, usable[0]))
            choice.reasons[entry.name] = reason
            choice.told[entry.name] = f"{reason} {engines()[usable[0]].title} is used instead."
    if moves or choice.left_out:
        choice.study = _moved(study, entries, moves, choice.left_out)
    return choice


def _engine_of(study: Study, entry: Entry) -> str:
    return entry.workload.tool(entry.options, study.defaults).name


def _engines_for(entry: Entry) -> list[str]:
    ports = entry.workload.ported_to() if isinstance(entry.workload, FrameworkWorkload) else []
    return [engine for engine in ports if engine in engines()]


def installed_natively(system: System) -> Builds:
    """Without those whose interpreter does not answer."""

    @functools.cache
    def under(python: str) -> Builds:
        asked = system.model_copy(update={"python": python, "container": None})
        said = ask_python(asked, str(paths.BOOT), "wattmark.worker.builds")
        try:
            return dict(json.loads(said.strip().rpartition("\n")[2]))
        except (ValueError, TypeError):
            return {}

    answers = {name: under(native_python(for_tool(system, name))) for name in engines()}
    return {name: builds[name] for name, builds in answers.items() if name in builds}


def _installed_in(image: str) -> Builds:
    return {name: build for name, engine in engines().items() if (build := engine.build_in(image))}


def _why_not(engine: str, builds: Builds, node: Node) -> str | None:
    gpu = node.gpus[node.devices[0].gpu_index]
    card = Card(gpu.vendor, gpu.name, gpu.architecture, node.driver)
    return engines()[engine].why_cannot_run(builds[engine], card) if engine in builds else None


def stand_in_point(entry: Entry, engine: str) -> Point:
    """A job that must leave a workload out stores it as skipped. The real points stay free to be measured."""
    settings: Settings = {"engine": engine, "device_kind": "gpu", "devices": 1}
    return Point(
        workload=entry.name, kind=entry.workload.kind, revision=entry.workload.revision, settings=settings
    )


def _why_left_out(
    entry: Entry, name: str, system: System, native: Builds, node: Node | None, records: list[Record]
) -> str | None:
    """With the remedy. For a workload of the default study, on an engine that the config never asked for."""
    engine = engines()[name]
    if node is None and native.get(name, {}) is not None:  # then only a job on the node can tell
        last = next((record for record in reversed(records) if record.point.workload == entry.name), None)
        is_skipped = last and last.point.key == stand_in_point(entry, name).key
        return (
            f"{last.reason} Then name {entry.name} under the system's `workloads`."
            if last and is_skipped
            else None
        )
    if node is None:
        return f"{engine.why_absent} {_install(entry, name, system, native)}"
    if reason := None if _has_run(name, native, node, records) else _why_not(name, native, node):
        return f"{reason} {_install(entry, name, system, native)}"
    return (reason := engine.why_cannot_compile(native.get(name))) and f"{reason} Install that."


def _install(entry: Entry, name: str, system: System, native: Builds) -> str:
    engine = engines()[name]
    is_users = system.python and not system.container
    how = f"Install one for {system.python}" if is_users else engine.how_to_install(native.get(name))
    return f"{how}, or give {entry.name} a `container` whose {engine.title} supports these GPUs."


def _as_recorded(records: list[Record], engine: str, others: list[str]) -> tuple[str | None, list[str]]:
    """Why the newest native run that was meant for this engine had another, and which of `others` it was."""
    for record in reversed(records):
        was_meant = record.point.settings.get("engine") == engine or REASON_KEY in record.software
        if was_meant and "container" not in record.software:
            used = [other for other in others if other == record.point.settings["engine"]]
            return (record.software.get(REASON_KEY) if used else None), used
    return None, []


def _has_run(engine: str, builds: Builds, node: Node, records: list[Record]) -> bool:
    """A finished run of this build on this GPU and driver outweighs what we expect of it."""
    version = (builds.get(engine) or {}).get("version")
    return any(
        record.status == "ok"
        and record.point.settings.get("device_kind") == "gpu"
        and record.point.settings.get("engine") == engine
        and record.software.get(engines()[engine].package, "") == version
        and record.node
        and record.node.driver == node.driver
        and {device.name for device in record.node.devices} == {node.devices[0].name}
        for record in records
    )


def _remedy(entry: Entry, engine: str, others: list[str], usable: list[str]) -> str | None:
    image = f"a `container` whose {engines()[engine].title} supports these GPUs"
    if entry.container:
        return f"Use {image}, or remove `container`."
    if usable:
        return f"Set `engine: {usable[0]}`, or give the system {image}."
    if not others:
        return None
    other = engines()[others[0]]
    install = f"{other.how_to_install(None)} to get {other.title}, and set `engine: {others[0]}`"
    return f"{install}, or give the system {image}."


def _moved(
    study: Study, entries: list[Entry], moves: list[tuple[Entry, str]], left_out: Container[str]
) -> Study:
    sections = {name: section for name, section in sections_of(study).items() if name not in left_out}
    for name in {entry.name for entry, _ in moves}:
        parts = sections[name] if isinstance(sections[name], list) else [sections[name] or {}]
        its_entries = [entry for entry in entries if entry.name == name]  # one for each part, in order
        sections[name] = [
            part | next(({"engine": engine} for moved, engine in moves if moved is entry), {})
            for part, entry in zip(parts, its_entries, strict=True)
        ]
    return study.model_copy(update={"workloads": sections})
