"""What a long sweep needs changed in Snakemake's Slurm executor, which has no settings for it."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from wattmark import paths
from wattmark.records.store import Store

MOST_FRUITLESS_ALLOCATIONS = 3


def see_every_job_end(plugin: Any) -> None:
    """The executor waits for ever on a state that it does not know, and on a job that is not listed."""
    query, seen = plugin.query_job_status, set[str]()

    async def query_in_its_words(command: str, *arguments: Any) -> Any:
        states, duration_s = await query(command, *arguments)
        if states is None:
            return states, duration_s
        # sacct says "CANCELLED by 1000". And the profile forbids requeueing, so pre-emption ends a job.
        states = {
            job: state.partition(" ")[0].replace("PREEMPTED", "FAILED") for job, state in states.items()
        }
        if command.startswith("squeue"):
            # It forgets a job minutes after its end. On UNKNOWN, the job's receipt decides.
            seen.update(states)
            states = dict.fromkeys(seen, "UNKNOWN") | states
        return states, duration_s

    plugin.query_job_status = query_in_its_words


def give_up_without_progress(executor: Any, note_problem: Callable[[str], None]) -> None:
    """Counted for a system, so that once its nodes have proved broken each further sweep gets one try."""
    submitted, failed = executor.report_job_submission, executor.report_job_error
    at_submission: dict[str, int] = {}  # a system has one job at a time
    fruitless = Counter[tuple[str, int]]()

    def progress(job: Any) -> tuple[str, int]:
        system = getattr(job.wildcards, "system", "")
        return system, len(list(Store(paths.RESULTS).system_run_folders(system)))

    def note(self: Any, info: Any, *arguments: Any, **options: Any) -> None:
        system, runs = progress(info.job)
        at_submission[system] = runs
        submitted(self, info, *arguments, **options)

    def judge(self: Any, info: Any, msg: str | None = None, **options: Any) -> None:
        job = info.job
        system, runs = progress(job)
        # Only failures count: a sweep that finds its runs made also saves none.
        fruitless[system, runs] += at_submission.get(system, runs) == runs
        if fruitless[system, runs] >= MOST_FRUITLESS_ALLOCATIONS:
            job.attempt = job.restart_times + 1  # to the scheduler, its last
            problem = (
                f"{system}: {MOST_FRUITLESS_ALLOCATIONS} allocations in a row saved no run, "
                "so failed jobs are not submitted again. See .snakemake/slurm_logs/, then run again."
            )
            note_problem(problem)
            msg = f"{msg or ''} {problem} "
        failed(self, info, msg, **options)

    executor.report_job_submission, executor.report_job_error = note, judge
