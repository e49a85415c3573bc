"""What the Snakefile asks: which jobs are needed, and what to do before and after them."""

import atexit
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from wattmark import paths
from wattmark.errors import UserError
from wattmark.records.store import Store
from wattmark.results.results import Results
from wattmark.study import fleets
from wattmark.study.progress import duration_text
from wattmark.study.rereading import store_rereads
from wattmark.words import counted
from wattmark.workflow import (
    closing,
    config_arguments,
    console,
    folder_lock,
    slurm,
    snakemake_output,
    stamps,
    stopping,
)
from wattmark.workflow.fleet_planning import Cluster
from wattmark.workflow.messages import Mailbox
from wattmark.workflow.plan import Plan, SweepPlan, claim_folder
from wattmark.workflow.planning import add_systems
from wattmark.workflow.progress_display import ProgressDisplay
from wattmark.workflow.screen import Screen
from wattmark.workflow.snakemake_internals import Snakemake, handle_sigterm_aside
from wattmark.workflow.survey import Survey, survey_study
from wattmark.workflow.tally import Tally, shares_of

# With -S, boot.py loads the site packages itself, once a Ctrl-C can no longer cause a traceback.
WATTMARK = ["-S", str(paths.BOOT), "wattmark"]

Wildcards = Any


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)  # stdout may be carrying --dag


@contextmanager
def _errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        _say(f"Error: {error}")
        sys.exit(1)  # Snakemake would wrap any other exception in a traceback


class Invocation:
    def __init__(self, workflow: Any) -> None:
        stopping.take_ctrl_c_quietly()
        self._snakemake = snakemake = Snakemake(workflow)
        self._turn, self._started_s = ExitStack(), time.monotonic()
        self._tally, self._plan_text = Tally({}), ""
        self._display: ProgressDisplay | None = None
        handlers = snakemake_output.screen_handlers()
        is_calm = snakemake.is_main_process and bool(handlers) and not snakemake.wants_its_output
        self._screen = Screen(may_have_bar=is_calm, in_colour=snakemake.wants_colour)
        self._only_errors = snakemake_output.OnlyErrors(self._hides_snakemake, self._screen.say)
        for handler in handlers if is_calm else ():
            handler.addFilter(self._only_errors)
        with _errors_as_one_line():
            # A job on a compute node reads the frozen plan, whatever has become of the config.
            self._plan = (None if snakemake.is_main_process else Plan.of_this_job()) or Plan(
                study=config_arguments.study_for_snakemake(snakemake.config_settings), folder=claim_folder()
            )
        self.study, self.folder = self._plan.study, self._plan.folder
        self.is_for_snakemakes_report = snakemake.is_reporting
        # The Snakemake inside an allocation must not retry there.
        self.further_allocations = slurm.FURTHER_ALLOCATIONS if snakemake.is_main_process else 0
        program = shlex.join(["python" if snakemake.uses_conda else sys.executable, *WATTMARK])
        prefix = f'set -euo pipefail; wattmark() {{ exec {program} "$@"; }};'
        self.shell_prefix = prefix.replace("{", "{{").replace("}", "}}")
        # Slurm systems run side by side, each one sweep at a time. Here, one job measures or pulls.
        on_slurm = [name for name, system in (self.study.systems or {}).items() if system.slurm]
        self._system_resources = {f"system_{index}": name for index, name in enumerate(on_slurm)}
        for resource in ("host", *self._system_resources):
            snakemake.allow_one_job_with(resource)

    def _hides_snakemake(self) -> bool:
        """Not where its output is the answer, as of --lint, nor while it may be installing with conda."""
        is_installing = self._snakemake.uses_conda and self._snakemake.runs_jobs and not self._display
        return not (self._snakemake.only_shows_the_graph or is_installing)

    @property
    def _is_measuring(self) -> bool:
        return self._snakemake.targets_all and not self._snakemake.is_reporting

    @cached_property
    def plan(self) -> Plan:
        """Filled in when the first input function asks, since targets and executor are unknown before."""
        if self._snakemake.is_main_process:
            with _errors_as_one_line():
                if self._snakemake.runs_jobs:  # Snakemake is about to judge the outputs
                    self._turn.enter_context(folder_lock.take_turn())
                    for name, count in store_rereads(self.study, paths.RESULTS, self._plan.id).items():
                        _say(f"{name}: {count} run(s) were read again with today's patterns.")
                if self._is_measuring:
                    self._plan_sweeps()
                self._plan.hand_to_jobs()
        return self._plan

    def _plan_sweeps(self) -> None:
        plan, snakemake = self._plan, self._snakemake
        if snakemake.skips_handlers:
            raise UserError("--no-hooks would hide failed runs from the exit status. Leave it out.")
        plan.with_slurm = snakemake.uses_slurm
        cluster = Cluster()
        partitions = cluster.partitions(self.study) if plan.with_slurm else {}
        surveys = survey_study(self.study, plan.with_slurm, not snakemake.uses_conda, plan.id, partitions)
        for name, nodes in partitions.items() if snakemake.runs_jobs else ():
            fleets.note_roster(name, nodes)
        if plan.with_slurm and snakemake.runs_jobs:
            from wattmark.workflow.slurm_executor import SweepExecutor

            SweepExecutor.plan = plan
            snakemake.use_executor(SweepExecutor)
            # All of the node's memory, which --exclusive does not give and the executor cannot ask for.
            os.environ.setdefault("SBATCH_MEM_PER_NODE", "0")
        add_systems(plan, surveys, cluster, snakemake.runs_jobs, every_sweep=snakemake.only_shows_the_graph)
        if not snakemake.only_shows_the_graph:
            self._plan_text = console.plan_text(plan, surveys, with_points=not snakemake.runs_jobs)
            self._tally = Tally(shares_of(plan, surveys))
            _say(self._plan_text)

    def plan_file(self, wildcards: Wildcards) -> str:
        return str(self.plan.file)

    def due_sweeps(self, wildcards: Wildcards) -> list[str]:
        """The receipts of those that have runs to make, as the records tell."""
        systems = self.plan.systems.items()
        return [f"{self.folder}/{own.where}/{name}/{sweep}" for name, own in systems for sweep in own.sweeps]

    def images_to_pull(self, wildcards: Wildcards) -> list[str]:
        return [f"{self.folder}/pulled/{image}" for image in self._sweep(wildcards).images]

    def system_to_pull_for(self, wildcards: Wildcards) -> str:
        return self.plan.pulls[wildcards.image]

    def priority(self, wildcards: Wildcards) -> int:
        """A system's first sweeps all come before its second."""
        return self.study.repeats - int(wildcards.repeat) + 1

    def conda_env(self, wildcards: Wildcards) -> str:
        return str(paths.WORKFLOW / "envs" / f"{self._sweep(wildcards).conda_env}.yaml")

    def slurm_resources(self) -> dict[str, Callable[[Wildcards], Any]]:
        def resource(name: str) -> Callable[[Wildcards], Any]:
            if name in self._system_resources:
                return lambda wildcards: int(wildcards.system == self._system_resources[name])
            return lambda wildcards: self._sweep(wildcards).resources.get(name)

        return {name: resource(name) for name in (*slurm.RESOURCE_NAMES, *self._system_resources)}

    @staticmethod
    def node_count(wildcards: Wildcards) -> int:
        return int(wildcards.nodes)

    @staticmethod
    def task_count(wildcards: Wildcards) -> int:
        """The executor refuses an MPI job of one task. The nodes are whole, so this limits no `srun`."""
        return max(int(wildcards.nodes), 2)

    def _sweep(self, wildcards: Wildcards) -> SweepPlan:
        on = f"-on-{nodes}" if (nodes := wildcards.get("nodes")) else ""
        return self.plan.systems[wildcards.system].sweeps[f"{wildcards.workload}/{wildcards.repeat}{on}"]

    def if_outdated(self, product: str, files: list[str]) -> Callable[[Wildcards], list[str]]:
        """These files are new in each invocation, so a product that is up to date must not name them."""
        return lambda wildcards: files if self.plan.has_sweeps or not self._is_current(product) else []

    def _is_current(self, product: str) -> bool:
        return stamps.is_current(product, self.study, Store(paths.RESULTS).all_run_folders())

    def start(self) -> None:
        handle_sigterm_aside()
        self._display = ProgressDisplay(
            self._screen, Mailbox(self.folder), self._tally, self._plan_text.splitlines()
        )
        self._display.start()
        atexit.register(self._display.stop)
        if self.plan.has_sweeps:
            self._turn.close()
            self._turn.enter_context(folder_lock.receive_turn(self.plan.id))

    def close(self, jobs_succeeded: bool, logs: list[str]) -> None:
        """Say how it went. A failed run is a record and its job succeeds, so the exit status is set here."""
        plan, has_drawn = self.plan, jobs_succeeded
        with _errors_as_one_line():
            try:
                if self._is_measuring and not has_drawn and (plan.with_slurm or plan.problems()):
                    has_drawn = self._draw_anyway()
            finally:
                if self._display:
                    self._display.stop()
            study = self.study.model_copy(update={"rerun": []})
            surveys = (
                survey_study(study, plan.with_slurm, own_interpreter=False) if self._is_measuring else []
            )
        complaints = console.complaints(plan, surveys)
        if not (jobs_succeeded or self._only_errors.was_stopped):
            complaints += [
                f"A job did not finish. Snakemake's log is {os.path.relpath(log)}." for log in logs
            ]
        texts = self._closing_texts(Results.load(study, paths.RESULTS), surveys, has_drawn)
        _say("\n" + "\n\n".join(filter(None, [*texts, "\n".join(complaints)])))
        if complaints and jobs_succeeded:
            sys.exit(1)

    def _closing_texts(self, results: Results, surveys: list[Survey], has_drawn: bool) -> Iterator[str]:
        if self._tally.done:
            taken = duration_text(time.monotonic() - self._started_s)
            yield f"Made {counted(self._tally.done, 'run')} in {taken}."
        is_all = self._is_measuring and not self._snakemake.runs_a_part
        is_whole = has_drawn and (is_all or all(map(self._is_current, stamps.PRODUCTS)))
        if self._is_measuring:
            if is_whole or (has_drawn and self._is_current("tables")):
                yield closing.results_text(results, surveys)
            yield console.status_text(results, surveys, with_counts=not console.is_plainly_complete(surveys))
        if is_whole:
            yield from (closing.findings_text(results), closing.files_text())
        elif has_drawn:
            yield closing.ONLY_A_PART

    def _draw_anyway(self) -> bool:
        """A failed pull or allocation makes Snakemake skip the figures, even with --keep-going."""
        self._turn.close()
        self._turn.enter_context(folder_lock.take_turn())
        log = ["--log", str(paths.SCRATCH / "logs" / "after_error.log")]
        commands = ([sys.executable, *WATTMARK, product, *log] for product in stamps.PRODUCTS)
        return all(subprocess.run(command).returncode == 0 for command in commands)
