"""A sweep reads few of the earlier records, and takes the engine that can run on its node."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.folder import StudyFolder, command
from support.records import gpu_node
from support.runs import sweep
from wattmark import paths
from wattmark.errors import UserError
from wattmark.records import store
from wattmark.results.results import Results
from wattmark.runner import engine_choice, software
from wattmark.runner.process import SuspendedError
from wattmark.runner.sweep import Assignment, Sweep
from wattmark.sensors.machine import probe
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import workload_entries
from wattmark.tables.writing import write_tables
from wattmark.workflow.plan import Plan
from wattmark.workflow.planning import add_system
from wattmark.workflow.survey import survey_study
from wattmark.workloads.base import Outcome

JOB = command("cat rate")


@pytest.fixture(autouse=True)
def no_idle_wait(monkeypatch):
    monkeypatch.setattr("wattmark.runner.sweep.idle_power", lambda *_: None)


def store_repeats(count, failed=()):
    """One real run, and copies of it."""
    Path("rate").write_text("rate: 5")
    sweep(JOB)
    [first] = StudyFolder.runs()
    for repeat in range(2, count + 1):
        record = json.loads(first.record.model_dump_json()) | {"repeat": repeat}
        record |= {"status": "crashed", "windows": []} if repeat in failed else {}
        copy = first.folder.with_name(first.folder.name.replace("repeat-1", f"repeat-{repeat}"))
        copy.mkdir()
        (copy / "record.json").write_text(json.dumps(record))


def run_sweep(study, workload, repeat=1):
    Sweep(Assignment(study, "node", System(), workload, repeat, "later", 1, "", lambda: True)).run()


def test_a_run_reads_no_more_records_after_many_repeats(monkeypatch):
    reads, read, counts = [], store._read, []
    monkeypatch.setattr(store, "_read", lambda path: reads.append(path) or read(path))
    for earlier in (10, 300):
        shutil.rmtree(paths.RESULTS, ignore_errors=True)
        store_repeats(earlier)
        reads.clear()
        run_sweep(checked_study({"repeats": earlier + 1, "workloads": {"job": JOB}}), "job", earlier + 1)
        counts.append(len(reads))
        assert sorted(run.record.repeat for run in StudyFolder.runs()) == list(range(1, earlier + 2))
    assert counts[0] == counts[1]


def test_an_early_repeat_that_failed_is_made_again():
    store_repeats(10, failed=[2])
    records = sweep(JOB, invocation="second", repeat=2)
    assert [(r.repeat, r.status) for r in records if r.invocation == "second"] == [(2, "ok")]


def test_a_run_that_is_always_suspended_ends_the_sweep(monkeypatch):
    def suspended(*_):
        raise SuspendedError

    monkeypatch.setattr("wattmark.runner.run.Runner._attempt", suspended)
    with pytest.raises(UserError, match="suspended 5 times"):
        sweep(JOB)
    assert not StudyFolder.runs()


def test_other_container_flags_are_other_conditions(monkeypatch):
    monkeypatch.setattr(software, "ready_image", lambda reference: SimpleNamespace(digest="same"))
    study = checked_study({"workloads": {"job": JOB | {"container": "job.sif"}}})
    [entry] = workload_entries(study, "node", System())
    default, other = (
        software.software_conditions(study, System(container_flags=flags), entry)
        for flags in (None, "--rocm")
    )
    assert [key for key in default if default[key] != other[key]] == ["container_flags of job (command)"]


@pytest.fixture
def blackwell(monkeypatch):
    """A GPU for which this TensorFlow cannot compile. No worker starts."""
    machine = replace(probe(), node=gpu_node(1, architecture="sm_100"))
    build = {"version": "2.22.0", "vendors": ["nvidia"], "cuda": "12.5"}
    for module in ("runner.machine_check", "workflow.survey"):
        monkeypatch.setattr(f"wattmark.{module}.probe", lambda *_: machine)
    installed = {"tensorflow": build, "jax": {}}
    monkeypatch.setattr(engine_choice, "installed_natively", lambda system: installed)
    monkeypatch.setattr(
        "wattmark.runner.run.Runner._attempt", lambda *_: Outcome("out_of_memory", "Too big.")
    )


def test_jax_takes_tensorflows_place_in_the_plan_the_records_and_the_tables(blackwell, caplog):
    study = checked_study({"workloads": {"matmul": {}}, "systems": {"node": {}}})
    [survey] = survey_study(study, with_slurm=False)
    [note] = survey.notes
    assert "sm_100" in note
    with caplog.at_level("INFO"):
        run_sweep(study, "matmul")
    assert note in caplog.text
    assert not survey_study(study, with_slurm=False)[0].due
    write_tables(Results.load(study, paths.RESULTS), paths.RESULTS)
    assert {(row["engine"], row["in_study"]) for row in StudyFolder.table("summary")} == {("jax", "true")}


def test_tensorflow_by_name_is_refused_before_measuring(blackwell):
    study = checked_study({"engine": "tensorflow", "workloads": {"matmul": {}}, "systems": {"node": {}}})
    plan = Plan(study=study)
    add_system(plan, survey_study(study, with_slurm=False)[0], is_real=True)
    assert not plan.systems["node"].sweeps
    assert "engine: jax" in plan.problems()[0]
    with pytest.raises(UserError, match="engine: jax"):  # a cluster's node is first seen by its job
        run_sweep(study, "matmul")
    assert not StudyFolder.runs()
