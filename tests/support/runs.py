"""Real runs without Snakemake, for tests of the runner."""

from support.folder import StudyFolder
from wattmark.runner.sweep import Assignment, Sweep
from wattmark.study.config import System
from wattmark.study.loading import checked_study


def sweep(workload, system=None, name="job", invocation="first", repeat=1, **assignment):
    """Returns all of the folder's records."""
    study = checked_study({"workloads": {name: workload}, "systems": {"node": system}})
    system = study.systems["node"] or System()
    Sweep(
        Assignment(study, "node", system, name, repeat, invocation, 1, "first", lambda: True, **assignment)
    ).run()
    return [run.record for run in StudyFolder.runs()]
