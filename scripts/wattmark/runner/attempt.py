"""One worker process from start to end: its outcome, with power and flags on each window."""

import re
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from wattmark.records.model import Device
from wattmark.records.secrets import Secrets
from wattmark.records.store import LOG_FILE
from wattmark.records.trace import TRACE_FILE
from wattmark.runner.error_line import error_line
from wattmark.runner.job_nodes import JobNodes
from wattmark.runner.log import Log
from wattmark.runner.process import Ending, StoppedError, run_guarded, signal_name
from wattmark.runner.recording import Recording
from wattmark.runner.shell import EXPLAINED
from wattmark.runner.suspension import not_suspended
from wattmark.sensors.base import read_text
from wattmark.sensors.machine import Machine
from wattmark.worker.errors import HOST_ALLOCATOR, OUT_OF_MEMORY
from wattmark.workloads.base import Outcome, OutputReader
from wattmark.workloads.output_lines import Lines
from wattmark.workloads.worker_reader import WorkerReader

LONGEST_REASON = 600


@dataclass(frozen=True)
class Bench:
    """Where a run takes place."""

    machine: Machine
    devices: list[Device]  # empty for work on the CPU
    folder: Path
    lock_descriptor: int
    keep_going: Callable[[], bool]
    secrets: Secrets = field(default_factory=Secrets)
    nodes: JobNodes | None = None  # where `srun` starts some of the run's processes

    def recording(self) -> Recording:
        if self.nodes:
            return self.nodes.recording(self.machine, self.folder)
        return Recording(self.machine, self.devices, self.folder / TRACE_FILE)


def attempt(
    bench: Bench,
    argv: list[str],
    reader: OutputReader,
    timeout_s: float,
    is_lost: Callable[[], bool] = lambda: False,
) -> tuple[Outcome, set[str]]:
    """The outcome, and the flags of the process as a whole. Appends to the log and replaces the trace."""
    kills_before = _kills_for_memory()
    recording = bench.recording()
    with (bench.folder / LOG_FILE).open("ab") as log_file:
        log, lines = Log(log_file, bench.secrets), Lines()

        def on_output(output: bytes, time_s: float) -> None:
            # The reader sees the output as it was printed, since a secret may look like part of a result.
            if text := lines.completed_by(output):
                for opens in reader.feed(text, time_s):
                    recording.mark_edge(opens)
            log.write(output)

        def must_end() -> bool:
            recording.look()
            if not bench.keep_going():
                raise StoppedError
            return is_lost() or was_suspended() or recording.failure is not None

        opens_late = isinstance(
            reader, WorkerReader
        )  # it starts and warms up first; a user's program may not
        with not_suspended() as was_suspended, recording.running(opens_late):
            ending = run_guarded(
                argv,
                bench.lock_descriptor,
                timeout_s,
                reader.needs_terminal,
                on_output,
                lambda: recording.mark_edge(opens=False),
                must_end,
            )
        reader.feed(lines.completed_by(b"\n"), ending.exited_s)
        log.finish()

    outcome = reader.finish(ending.exit_status == 0, ending.exited_s)
    if ending.timed_out:
        outcome = Outcome(
            "timed_out", f"Stopped after {timeout_s:g} s. If it was not hanging, raise `timeout_s`."
        )
    elif outcome.status == "crashed" and outcome.reason is None:
        outcome = _explain_crash(ending, log.last_lines(), _kills_for_memory() > kills_before, outcome)
    if outcome.reason:
        outcome = replace(outcome, reason=_shortened(bench.secrets.hide(outcome.reason)))
    if outcome.status == "out_of_memory" and bench.devices and outcome.of_host_memory:
        # That is no finding about the GPU, and must not shrink an `auto` batch.
        reason = f"{outcome.reason} Free some of the host's memory, or raise `slurm.mem_mb`."
        outcome = replace(outcome, status="crashed", reason=reason)
    if signal_name(ending.exit_status) and not ending.timed_out:
        time.sleep(1)  # if a scheduler is ending the whole job, our own signal follows, and this is no crash

    windows, flags = recording.metered(outcome.windows, ending.exited_s)
    return recording.failure or replace(outcome, windows=windows), flags


def _shortened(reason: str) -> str:
    """Its middle goes, since the cause is at its start and the remedy at its end."""
    half = LONGEST_REASON // 2
    return reason if len(reason) <= LONGEST_REASON else f"{reason[:half]} ... {reason[-half:]}"


def _kills_for_memory() -> int:
    count = re.search(r"^oom_kill (\d+)", read_text(Path("/proc/vmstat")) or "", re.MULTILINE)
    return int(count[1]) if count else 0


def _explain_crash(ending: Ending, last_lines: list[str], kernel_killed: bool, outcome: Outcome) -> Outcome:
    last = next(filter(None, reversed(last_lines)), "")
    if last.startswith(EXPLAINED):
        return replace(outcome, reason=f"Could not start: {last.removeprefix(EXPLAINED)}")
    if ending.exit_status == 128 + signal.SIGKILL and kernel_killed:
        reason = "The kernel ended it: the host ran out of memory."
        return replace(outcome, status="out_of_memory", reason=reason, of_host_memory=True)
    if ending.exit_status == 128 + signal.SIGABRT and OUT_OF_MEMORY.search(last):
        return replace(outcome, status="out_of_memory", reason=last, of_host_memory=HOST_ALLOCATOR in last)
    name = signal_name(ending.exit_status)
    reason = f"Ended by {name}" if name else f"Exit status {ending.exit_status}"
    quoted = error_line(last_lines) or last
    reason += f', after printing "{quoted}".' if quoted else ", with no output."
    if ending.exit_status == 127 or "executable file not found" in last:
        reason += " (A program is missing: check `command`, `python` and what the `container` holds.)"
    return replace(outcome, reason=reason)
