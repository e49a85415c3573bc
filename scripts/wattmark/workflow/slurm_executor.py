"""Snakemake's Slurm executor, with the two things that long sweeps need and that it has no setting for.

It overrides only methods of Snakemake's executor interface, and knows nothing of the plugin's own code.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, ClassVar

from snakemake_executor_plugin_slurm import Executor

from wattmark import paths
from wattmark.records.store import Store
from wattmark.study import fleets
from wattmark.workflow import slurm
from wattmark.workflow.fleet_planning import obstacles, withdraw_stranded
from wattmark.workflow.plan import Plan

MOST_FRUITLESS_ALLOCATIONS = 3
LONGEST_WAIT_FACTOR = 4.5  # which with the plugin's usual first wait gives its own longest, three minutes


def _progress(job: Any) -> tuple[str, int]:
    return job.wildcards.system, len(Store(paths.RESULTS).system_run_folders(job.wildcards.system))


class SweepExecutor(Executor):  # type: ignore[misc]
    plan: ClassVar[Plan]  # Snakemake makes the instance

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._ever_listed: set[str] = set()
        self._runs_at_submission: dict[str, int] = {}  # a system has one job at a time
        self._fruitless = Counter[tuple[str, int]]()
        super().__init__(*arguments, **options)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """The plugin waits for ever on a job that was pre-empted, cancelled under sacct, or forgotten."""
        waited_for = [info async for info in super().check_active_jobs(active_jobs)]
        # The plugin waits 10 s longer after each look. A short first wait shortens the later ones too.
        longest_s = LONGEST_WAIT_FACTOR * self.workflow.executor_settings.init_seconds_before_status_checks
        self.next_seconds_between_status_checks: float = min(
            self.next_seconds_between_status_checks, longest_s
        )
        states = await asyncio.to_thread(slurm.job_states) if waited_for else None
        queued = (info for info in waited_for if (states or {}).get(info.external_jobid) == "PENDING")
        waiting = {info.external_jobid: info.job.wildcards.system for info in queued}
        stranded = await asyncio.to_thread(withdraw_stranded, waiting)
        for info in waited_for:
            name, state = info.external_jobid, (states or {}).get(info.external_jobid)
            is_forgotten = states is not None and state is None and name in self._ever_listed
            if state:
                self._ever_listed.add(name)
            if name in stranded:
                info.job.attempt = slurm.FURTHER_ALLOCATIONS + 1
                self.plan.note_problem(f"{waiting[name]}: {stranded[name]}")
                super().report_job_error(info, msg=f"{stranded[name]} ")
            elif not (is_forgotten or state in ("PREEMPTED", "CANCELLED")):
                yield info
            elif all(Path(receipt).exists() for receipt in info.job.output):
                self.report_job_success(info)
            else:
                self.report_job_error(info, msg=f"Slurm's job {name} is {state or 'gone'}. ")

    def report_job_submission(self, job_info: Any, *arguments: Any, **options: Any) -> None:
        system, runs = _progress(job_info.job)
        self._runs_at_submission[system] = runs
        super().report_job_submission(job_info, *arguments, **options)

    def report_job_error(self, job_info: Any, msg: str | None = None, **options: Any) -> None:
        """`retries` is a fixed number, and broken nodes must not be given all of a sweep's allocations."""
        system, runs = _progress(job_info.job)
        if self._runs_at_submission.get(system, runs) == runs:
            self._fruitless[system, runs] += 1
        if self._fruitless[system, runs] >= MOST_FRUITLESS_ALLOCATIONS:
            job_info.job.attempt = slurm.FURTHER_ALLOCATIONS + 1  # to the scheduler, its last
            problem = (
                f"{system}: {MOST_FRUITLESS_ALLOCATIONS} allocations in a row saved no run, "
                "so failed jobs are not submitted again. See .snakemake/slurm_logs/, then run again."
            )
            self.plan.note_problem(problem)
            fleets.note_obstacle(system, obstacles([system]).get(system, problem.partition(": ")[2]))
            msg = f"{msg or ''} {problem} "
        super().report_job_error(job_info, msg=msg, **options)
