"""All that Wattmark needs of Snakemake and that no documented interface gives. Each part says why.

tests/workflow and tests/cluster use every one, so run both before raising the release in constraints.txt.
"""

import signal
import sys
import threading
from typing import Any


class Snakemake:
    """A Snakefile is not told what was asked for, yet a dry run or `figures` must probe and submit nothing.

    The targets and the executor are known only once Snakemake calls an input function.
    """

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.is_main_process: bool = workflow.is_main_process  # false inside an allocation
        self.uses_conda = any(each.name == "CONDA" for each in workflow.deployment_settings.deployment_method)
        self.config_settings = workflow.config_settings  # `config` does not tell --config from a file's keys
        self.is_reporting = any(word.partition("=")[0] in ("--report", "--reporter") for word in sys.argv)
        self.is_reporting &= "--report-after-run" not in sys.argv

    @property
    def targets_all(self) -> bool:
        return "all" in (self._workflow.dag_settings.targets or ["all"])

    @property
    def runs_a_part(self) -> bool:
        return bool(self._workflow.dag_settings.until or self._workflow.dag_settings.omit_from)

    @property
    def only_shows_the_graph(self) -> bool:
        """As for --dag and --lint."""
        return self._workflow.executor_plugin is None

    @property
    def runs_jobs(self) -> bool:
        return not (self.only_shows_the_graph or self._workflow.dryrun)

    @property
    def wants_its_output(self) -> bool:
        """The user has asked for some of Snakemake's own."""
        asked = self._workflow.output_settings
        return bool(asked.printshellcmds or asked.verbose or asked.debug_dag or asked.show_failed_logs)

    @property
    def wants_colour(self) -> bool:
        return not self._workflow.output_settings.nocolor

    @property
    def skips_handlers(self) -> bool:
        return bool(self._workflow.execution_settings and self._workflow.execution_settings.no_hooks)

    @property
    def uses_slurm(self) -> bool:
        if self._workflow.dryrun:  # it hides the executor, and leaves only this trace of a remote one
            return bool(self._workflow.execution_settings.use_threads)
        return self.runs_jobs and self._workflow.executor_plugin.name == "slurm"

    def allow_one_job_with(self, resource: str) -> None:
        """A limit in a profile would be lost as soon as the user passed --resources."""
        self._workflow.register_resource(resource, 1)

    def use_executor(self, executor: Any) -> None:
        """As a plugin of its own, a subclass would change `--executor slurm` and every `--slurm-` flag."""
        self._workflow.executor_plugin.executor = executor


def handle_sigterm_aside() -> None:
    """Snakemake's handler takes a lock that the thread it interrupts may hold, and then waits for ever."""
    if callable(handler := signal.getsignal(signal.SIGTERM)):
        signal.signal(
            signal.SIGTERM,
            lambda *arguments: threading.Thread(target=handler, args=arguments, daemon=True).start(),
        )
