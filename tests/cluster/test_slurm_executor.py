"""Our changes to the executor, through its own code for reading states and its own failure report."""

import asyncio
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import snakemake_executor_plugin_slurm as real

from support.records import store_command
from wattmark.workflow import slurm, slurm_executor


def test_every_way_that_a_job_ends_is_a_state_that_the_executor_acts_on(monkeypatch):
    plugin = SimpleNamespace(query_job_status=real.query_job_status)
    slurm_executor.see_every_job_end(plugin)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")

    def answer(program, script):
        Path(program).write_text(f"#!/bin/sh\n{script}\n")
        Path(program).chmod(0o755)
        return asyncio.run(plugin.query_job_status(program, SimpleNamespace(debug=print)))[0]

    assert answer("sacct", "echo '1|CANCELLED by 1000'; echo '2|PREEMPTED'") == {
        "1": "CANCELLED",
        "2": "FAILED",
    }
    assert answer("sacct", "true") == {}  # its database lags, so silence is no end
    assert answer("squeue", "echo '3|RUNNING'") == {"3": "RUNNING"}
    assert answer("squeue", "exit 1") is None
    assert answer("squeue", "true") == {"3": "UNKNOWN"}


@pytest.fixture
def allocations():
    """Returns a function that counts a failing sweep's allocations, retried as the scheduler does it."""

    class Executor:
        report_job_submission = report_job_error = lambda *arguments: None

    def until_given_up(system, runs_saved=0, after_idle_sweeps=0):
        job = SimpleNamespace(wildcards=SimpleNamespace(system=system), attempt=1, restart_times=50)
        for _ in range(after_idle_sweeps):
            Executor().report_job_submission(SimpleNamespace(job=job))
        for made in range(1, 100):
            Executor().report_job_submission(SimpleNamespace(job=job))
            if made <= runs_saved:
                store_command(system, [1], f"solver {made}", "cells/s")
            Executor().report_job_error(SimpleNamespace(job=job), msg="Failed.")
            if job.attempt > job.restart_times:
                return made
            job.attempt += 1
        return None

    until_given_up.problems = []
    slurm_executor.give_up_without_progress(Executor, until_given_up.problems.append)
    return until_given_up


def test_a_system_that_saves_nothing_gets_three_allocations_and_then_one_a_sweep(allocations):
    assert [allocations("broken"), allocations("broken"), allocations("other")] == [3, 1, 3]
    assert allocations.problems[0].startswith("broken: 3 allocations in a row saved no run")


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
