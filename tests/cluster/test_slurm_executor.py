"""What SweepExecutor adds to the plugin, which here waits on every job and submits none."""

import asyncio
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from snakemake_executor_plugin_slurm import Executor

from support.records import store_command
from wattmark.study.config import Study
from wattmark.workflow import slurm
from wattmark.workflow.plan import Plan
from wattmark.workflow.slurm_executor import SweepExecutor


@pytest.fixture
def executor(monkeypatch):
    async def wait_on_all(self, active_jobs):
        for info in active_jobs:
            yield info

    ended = {}
    for name, method in {
        "__init__": lambda self: None,
        "check_active_jobs": wait_on_all,
        "report_job_submission": lambda self, info: None,
        "report_job_success": lambda self, info: ended.update({info.external_jobid: "succeeded"}),
        "report_job_error": lambda self, info, msg: ended.update({info.external_jobid: "failed"}),
    }.items():
        monkeypatch.setattr(Executor, name, method)
    made = SweepExecutor()
    made.workflow = SimpleNamespace(executor_settings=SimpleNamespace(init_seconds_before_status_checks=40))
    made.next_seconds_between_status_checks = 40
    made.plan, made.ended = Plan(study=Study()), ended
    return made


def job_of(system, name="1"):
    job = SimpleNamespace(wildcards=SimpleNamespace(system=system), attempt=1, output=[f"receipt-{name}"])
    return SimpleNamespace(job=job, external_jobid=name)


def test_every_way_that_a_job_ends_is_acted_on(executor, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")

    def still_active(names, script):
        async def check():
            jobs = [job_of(f"system-{name}", name) for name in names]
            return "".join([info.external_jobid async for info in executor.check_active_jobs(jobs)])

        Path("squeue").write_text(f"#!/bin/sh\n{script}\n")
        Path("squeue").chmod(0o755)
        return asyncio.run(check())

    assert still_active("12345", "printf '1 CANCELLED\\n2 PREEMPTED\\n3 RUNNING\\n4 PENDING\\n'") == "345"
    assert still_active("345", "exit 1") == "345"
    Path("receipt-4").touch()
    assert still_active("345", "true") == "5"  # it was never listed, so it may be on another cluster
    assert executor.ended == {"1": "failed", "2": "failed", "3": "failed", "4": "succeeded"}


@pytest.fixture
def allocations(executor):
    """Returns a function that counts a failing sweep's allocations, retried as the scheduler does it."""

    def until_given_up(system, runs_saved=0, after_idle_sweeps=0):
        info = job_of(system)
        for _ in range(after_idle_sweeps):
            executor.report_job_submission(info)
        for made in range(1, 100):
            executor.report_job_submission(info)
            if made <= runs_saved:
                store_command(system, [1], f"solver {made}", "cells/s")
            executor.report_job_error(info, msg="Failed.")
            if info.job.attempt > slurm.FURTHER_ALLOCATIONS:
                return made
            info.job.attempt += 1
        return None

    return until_given_up


def test_a_system_that_saves_nothing_gets_three_allocations_and_then_one_a_sweep(allocations, executor):
    assert [allocations("broken"), allocations("broken"), allocations("other")] == [3, 1, 3]
    assert executor.plan.problems()[0].startswith("broken: 3 allocations in a row saved no run")


def test_each_saved_run_earns_three_more(allocations):
    assert [allocations("a"), allocations("a", runs_saved=5)] == [3, 8]


def test_sweeps_that_found_nothing_to_measure_cost_the_next_no_tries(allocations):
    assert allocations("a", after_idle_sweeps=4) == 3


def test_a_task_that_slurm_bound_to_one_cpu_takes_the_rest():
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(allowed)})
        slurm.use_every_cpu()
        assert os.sched_getaffinity(0) >= allowed
    finally:
        os.sched_setaffinity(0, allowed)
