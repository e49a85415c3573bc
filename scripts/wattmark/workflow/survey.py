"""Where each system of a study stands, judged from its records."""

from dataclasses import dataclass

from wattmark import paths
from wattmark.errors import UserError
from wattmark.records.model import Node
from wattmark.records.store import Loaded, Store, load
from wattmark.runner.images import is_local_file, ready_image
from wattmark.runner.software import software_conditions
from wattmark.runner.sweep import checked_machine
from wattmark.sensors.machine import probe
from wattmark.study import placement, progress, series
from wattmark.study.config import Study, System
from wattmark.study.points import (
    MOST_RUNS,
    TOO_MANY_RUNS,
    Entry,
    expand,
    expand_as_last_measured,
    target_of,
    workload_entries,
)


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

    @property
    def due(self) -> list[progress.PlannedRun]:
        return [run for run in self.runs if progress.is_due(run.state, run.record)]

    @property
    def durations(self) -> progress.Durations:
        return progress.Durations(run.record for run in self.history.runs)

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


def survey_study(study: Study, with_slurm: bool, own_interpreter: bool = True) -> list[Survey]:
    """`own_interpreter` is false when conda supplies the jobs' packages, which cannot be seen from here."""
    this_node = probe().node
    surveys, run_count = [], 0
    for name, system in placement.systems_of(study, this_node).items():
        # A system's `env` may hold a mask, and so decide which GPUs it has.
        seen = probe(system.env).node if system.env else this_node
        where, why = placement.place(study, name, system, seen, with_slurm)
        surveys.append(_survey(study, name, system, where, why, own_interpreter))
        run_count += len(surveys[-1].runs)
        if run_count > MOST_RUNS:
            raise UserError(TOO_MANY_RUNS)
    return surveys


def _survey(
    study: Study, name: str, system: System, where: placement.Where, why: str, own_interpreter: bool
) -> Survey:
    store = Store(paths.RESULTS)
    history, newest = load(store.system_run_folders(name)), store.newest_series(name)
    records = [run.record for run in history.runs if run.series == newest]
    entries = workload_entries(study, name, system)

    this_node, problem = None, None
    if where == "here":
        try:
            this_node = checked_machine(name, system).node
        except UserError as error:
            problem = str(error)
    if this_node:
        node: Node | None = this_node
        points = expand(study, name, system, this_node)
    else:
        node, points = expand_as_last_measured(study, name, system, [run.record for run in history.runs])

    opens = None
    if records and where != "elsewhere" and not problem:
        now = series.hardware_conditions(this_node, target_of(system, this_node).is_gpu) if this_node else {}
        # A compute node's `setup` may give it other packages than this host's.
        ask_interpreter = own_interpreter and (where == "here" or not system.setup)
        for entry in entries:
            now |= software_conditions(study, system, entry, ask_interpreter)
        opens = "rerun= asked for it" if name in study.rerun else series.changes(records, now)
    runs = progress.planned_runs(points, study.repeats, [] if opens else records)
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
    )
