"""Which figures each workload and system gets, from the config and the records."""

import re
from collections import defaultdict

from wattmark import paths
from wattmark.records.store import Store, load
from wattmark.study.config import NAME_PATTERN, Study, System
from wattmark.study.points import workload_entries
from wattmark.workflow.plan import Plan
from wattmark.workloads.registry import BUILT_IN, COMMAND

Kinds = dict[str, str]  # a figure's name, to the kind of workload whose rows it shows


def figures_by_workload(study: Study) -> dict[str, Kinds]:
    """A program of the user's may have a built-in workload's name, so the name does not tell the kind."""
    one_run_of_each_point = {folder.parent: folder for folder in Store(paths.RESULTS).all_run_folders()}
    points = [run.record.point for run in load(one_run_of_each_point.values()).runs]
    stored = [(point.workload, point.kind, "duration_s" in point.settings) for point in points]
    configured = [
        (entry.name, entry.workload.kind, entry.options.duration_s is not None)
        for name, system in (study.systems or {"": System()}).items()
        for entry in workload_entries(study, name, system)
    ]
    figures: dict[str, Kinds] = defaultdict(dict)
    # Where two kinds share a figure, the later wins: the config's if it names it, else the newest record's.
    for name, kind, is_held in stored + configured if study.workloads else configured + stored:
        if re.fullmatch(NAME_PATTERN, name):
            own = [*BUILT_IN.get(kind, COMMAND).figures, *["endurance"] * is_held]
            figures[name] |= dict.fromkeys(own, kind)
    return dict(figures)


def systems_to_draw(plan: Plan) -> list[str]:
    """Those that have records, or are about to."""
    stored = {folder.parents[3].name for folder in Store(paths.RESULTS).all_run_folders()}
    planned = {name for name, system in plan.systems.items() if system.sweeps}
    return sorted(name for name in stored | planned if re.fullmatch(NAME_PATTERN, name))
