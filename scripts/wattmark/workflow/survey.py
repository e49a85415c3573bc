"""Where each system of a study stands, judged from its records."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from wattmark import paths
from wattmark.errors import UserError
from wattmark.files import status_of
from wattmark.records.model import Node, Record
from wattmark.records.store import Loaded, Store, load, parts_of_name
from wattmark.runner.engine_choice import Builds, EngineChoice, choose_engine
from wattmark.runner.images import is_local_file, ready_image
from wattmark.runner.ingredients import Inspector
from wattmark.runner.machine_check import checked_machine
from wattmark.runner.run_text import afresh_text
from wattmark.runner.secrets import secrets_of
from wattmark.runner.software import software_conditions
from wattmark.sensors.machine import probe
from wattmark.study import fleets, placement, progress, series
from wattmark.study.config import Study, System
from wattmark.study.editions import Editions, Ingredients
from wattmark.study.points import (
    MOST_FLEET_RUNS,
    MOST_RUNS,
    TOO_MANY_FLEET_RUNS,
    TOO_MANY_RUNS,
    Entry,
    Planned,
    entries_on,
    expand,
    expand_as_last_measured,
    target_of,
)
from wattmark.study.rereading import Reread, as_if_stored, rereads


@dataclass(frozen=True)
class Survey:
    name: str
    system: System
    where: placement.Where
    why_elsewhere: str
    problem: str | None  # why it cannot be measured here after all
    node: Node | None  # this host, or else the last that the system ran on
    entries: list[Entry]
    series: int
    opens_series: str | None  # why `series` is a new one
    runs: list[progress.PlannedRun]
    history: Loaded
    engine_choice: EngineChoice
    doubts: list[str]  # what is likely to make a run fail
    rereads: list[Reread]  # not stored yet, and counted in `history` as if they were
    invocation: str | None  # which does not retry its own failures

    @property
    def notes(self) -> list[str]:
        """For the user: why another engine is used, what becomes of earlier runs, and what may fail."""
        afresh = (afresh_text(run.planned) for run in self.runs if run.planned.why_afresh)
        reread = (
            [f"{len(self.rereads)} run(s) will be read again with today's patterns."] if self.rereads else []
        )
        return [*self.engine_choice.notes, *dict.fromkeys(afresh), *reread, *self.doubts]

    @property
    def due(self) -> list[progress.PlannedRun]:
        return [run for run in self.runs if progress.is_due(run.state, run.record, self.invocation)]

    @property
    def durations(self) -> progress.Durations:
        return progress.Durations(run.record for run in self.history.runs)

    @property
    def time_needed(self) -> progress.Estimate:
        return self.durations.estimate(run.planned for run in self.due)

    @property
    def has_unseen_image(self) -> bool:
        """Whether an image may differ from the series', which only its digest will tell."""
        records = [run.record for run in self.history.runs if run.series == self.series]
        used = {(record.point.workload, record.software.get("container")) for record in records}
        return any(
            is_local_file(entry.container) or (entry.name, entry.container) not in used
            for entry in self.entries
            if entry.container and not ready_image(entry.container)
        )


class _Host:
    """What this host can tell of a system. It is asked once, however many nodes the system has."""

    def __init__(self, system: System, own_interpreter: bool) -> None:
        self._system, self.own_interpreter = system, own_interpreter
        self.inspector = Inspector(system, finds_programs=own_interpreter)
        self.builds: Builds = {}
        self._software: dict[tuple[str, bool], series.Conditions] = {}

    def software(self, study: Study, entry: Entry, ask_interpreter: bool) -> series.Conditions:
        if (key := (repr(entry), ask_interpreter)) not in self._software:
            self._software[key] = software_conditions(study, self._system, entry, ask_interpreter)
        return self._software[key]


def survey_study(
    study: Study,
    with_slurm: bool,
    own_interpreter: bool = True,
    invocation: str | None = None,
    partitions: Mapping[str, list[str]] | None = None,
) -> list[Survey]:
    """`own_interpreter` is false when conda supplies the jobs' packages, which cannot be seen from here."""
    this_node = probe().node
    surveys, run_counts, hosts = [], Counter[bool](), dict[str, _Host]()
    for name, system in placement.systems_of(study, this_node, partitions).items():
        # A system's `env` may hold a mask, and so decide which GPUs it has.
        seen = probe(system.env).node if system.env and not system.each_node else this_node
        where, why = placement.place(study, name, system, seen, with_slurm)
        host = hosts.setdefault(parts_of_name(name)[0], _Host(system, own_interpreter))
        surveys.append(_survey(study, name, system, where, why, host, invocation))
        run_counts[bool(system.each_node)] += len(surveys[-1].runs)
        if run_counts[False] > MOST_RUNS or run_counts.total() > MOST_FLEET_RUNS:
            raise UserError(TOO_MANY_RUNS if run_counts[False] > MOST_RUNS else TOO_MANY_FLEET_RUNS)
    return surveys


def _survey(
    study: Study,
    name: str,
    system: System,
    where: placement.Where,
    why: str,
    host: _Host,
    invocation: str | None,
) -> Survey:
    store, own_interpreter, inspector = Store(paths.RESULTS), host.own_interpreter, host.inspector
    history, newest = load(store.system_run_folders(name)), store.newest_series(name)
    read_again = list(rereads(study, name, system, history.runs))
    history = as_if_stored(history, read_again, invocation)
    records = [run.record for run in history.runs if run.series == newest]
    every_record = [run.record for run in history.runs]

    this_node, problem = None, None
    if where == "here":
        try:
            this_node = checked_machine(name, system).node
        except UserError as error:
            problem = str(error)
    # A compute node's `setup` may give it other packages than this host's.
    ask_interpreter = own_interpreter and (where == "here" or (where == "slurm" and not system.setup))
    seen = this_node if own_interpreter else None
    engine_choice = choose_engine(study, name, system, seen, every_record, ask_interpreter, host.builds)
    study = engine_choice.study
    entries = entries_on(study, name, system, this_node)
    if this_node:
        node: Node | None = this_node
        points = expand(study, name, system, this_node)
    else:
        node, points = expand_as_last_measured(study, name, system, every_record)

    opens = None
    if records and where != "elsewhere" and not problem:
        now = series.hardware_conditions(this_node, target_of(system, this_node).is_gpu) if this_node else {}
        for entry in entries:
            now |= host.software(study, entry, ask_interpreter)
        is_rerun = fleets.is_named(name, study.rerun)
        opens = "rerun= asked for it" if is_rerun else series.changes(records, now)
    records = [] if opens else records
    editions = Editions(points, every_record)
    if is_out_of_reach := where == "elsewhere" or problem:
        points = editions.current(points, records)
    else:
        look = _look_here if where == "here" and own_interpreter else _look_from_afar
        by_point = defaultdict(list)
        for record in records:
            by_point[record.point.key].append(record)

        def is_due(planned: Planned) -> bool:
            runs = progress.planned_runs([planned], study.repeats, by_point[planned.point.key])
            return any(progress.is_due(run.state, run.record) for run in runs)

        points = editions.current(points, records, partial(look, inspector, editions), is_due)
    runs = progress.planned_runs(points, study.repeats, records)
    due = [run.planned for run in runs if progress.is_due(run.state, run.record, invocation)]
    doubts = [] if is_out_of_reach else inspector.doubts(due, is_here=where == "here")
    return Survey(
        name,
        system,
        where,
        why,
        problem,
        node,
        entries,
        newest + 1 if opens else max(newest, 1),
        opens,
        runs,
        history,
        engine_choice,
        list(map(secrets_of(system, inspector.setup).hide, doubts)) if doubts else [],
        read_again,
        invocation,
    )


def _look_here(
    inspector: Inspector, editions: Editions, points: list[Planned], last: Record, with_worker: bool
) -> Ingredients:
    return inspector.look(points, editions.written, with_worker)


def _look_from_afar(
    inspector: Inspector, editions: Editions, points: list[Planned], last: Record, with_worker: bool
) -> Ingredients:
    """For jobs on another host or in another environment. Only a sure change counts: the job looks again."""

    def is_shared(path: str) -> bool:
        """Outside the study's file system, this host may always have had another copy than the node."""
        status = status_of(path) if not path.endswith("/") else Path(path).stat()
        return status is not None and (
            status.st_dev == Path.cwd().stat().st_dev or status.st_ctime > last.started_at.timestamp()
        )

    now = inspector.look(points, editions.written, with_worker, is_shared)
    # A job inherits the variables of this shell, and its node may add more.
    return replace(now, environment=last.environment | (now.environment or {}))
