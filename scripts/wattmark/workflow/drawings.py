"""Which figures each workload and system gets, from the config and the records."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from wattmark import paths
from wattmark.publishing.catalogue import figure_names, has_price
from wattmark.records.store import Store, load
from wattmark.study.config import NAME_PATTERN, Study, System
from wattmark.study.points import OTHER_CARD, workload_entries
from wattmark.workflow.plan import Plan

Kinds = dict[str, str]  # a figure's name, to the kind of workload whose rows it shows
MANY_RUNS = 300  # from here, drawing takes several times as long as starting another process


def _safe(names: set[str]) -> list[str]:
    return sorted(name for name in names if re.fullmatch(NAME_PATTERN, name))


class Drawings:
    """From one look at the records. A reference system has none, so it gives no workload a figure."""

    def __init__(self, study: Study, run_folders: list[Path]) -> None:
        self.stored_systems = _safe({folder.parents[3].name for folder in run_folders})
        self._run_counts = Counter(folder.parents[1].name for folder in run_folders)
        self.figures = _figures_by_workload(study, run_folders)

    @classmethod
    def of(cls, study: Study) -> "Drawings":
        return cls(study, Store(paths.RESULTS).all_run_folders())

    def systems(self, plan: Plan) -> list[str]:
        """Those that have records, or are about to."""
        return _safe(
            {*self.stored_systems, *(name for name, system in plan.systems.items() if system.sweeps)}
        )

    def workloads(self, plan: Plan) -> list[str]:
        planned = {sweep.workload for system in plan.systems.values() for sweep in system.sweeps.values()}
        return sorted((self._run_counts.keys() | planned) & self.figures.keys())

    def jobs(self, workload: str) -> list[Kinds]:
        """The figures that each of its jobs draws. The poster waits for them, so a big workload has two."""
        figures = list(self.figures[workload].items())
        count = 2 if self._run_counts[workload] >= MANY_RUNS else 1
        return [dict(figures[index::count]) for index in range(count)]


def figures_by_workload(study: Study) -> dict[str, Kinds]:
    return Drawings.of(study).figures


def systems_to_draw(plan: Plan) -> list[str]:
    return Drawings.of(plan.study).systems(plan)


def draw_arguments(workload: str, figures: Kinds) -> list[str]:
    return [workload, *(f"{figure}={kind}" for figure, kind in figures.items())]


def _figures_by_workload(study: Study, run_folders: list[Path]) -> dict[str, Kinds]:
    """A program of the user's may have a built-in workload's name, so the name does not tell the kind."""
    # A point's folder is named after its settings, so systems that share it need one record between them.
    by_point = defaultdict(list)
    for folder in run_folders:
        by_point[folder.parts[-3:-1]].append(folder)
    runs = [
        run
        for folders in by_point.values()
        for run in load(folders[-1:]).runs or load(folders[:-1]).runs  # the last may be damaged
    ]
    points = [run.record.point for run in sorted(runs, key=lambda run: run.record.started_at)]
    stored = [
        (point.workload, point.kind, "duration_s" in point.settings, OTHER_CARD in point.settings)
        for point in points
    ]
    configured = [
        (
            entry.name,
            entry.workload.kind,
            entry.options.duration_s is not None,
            entry.each_gpu,
        )
        for name, system in (study.systems or {"": System()}).items()
        for entry in workload_entries(study, name, system)
    ]
    figures: dict[str, Kinds] = defaultdict(dict)
    # Where two kinds share a figure, the later wins: the config's if it names it, else the newest record's.
    for name, kind, is_held, is_on_each_gpu in (
        stored + configured if study.workloads else configured + stored
    ):
        own = dict.fromkeys(figure_names(kind, is_held, has_price(study), is_on_each_gpu), kind)
        # A kernel's result that was typed into a table takes no figure from the measured ones.
        figures[name] = own | figures[name] if kind == "table" else figures[name] | own
    return {name: figures[name] for name in _safe(set(figures))}
