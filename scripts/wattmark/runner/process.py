"""Running a worker under its guard, and handing on its output as it arrives."""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import sys
import time
import tty
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from wattmark import paths
from wattmark.runner import guard
from wattmark.runner.suspension import SuspendedError as SuspendedError

PIPE_BYTES = 1 << 20  # the most that Linux gives without privileges
# Waking a reader costs the writer time, so a little output is left to gather in the pipe for a moment.
LITTLE_BYTES = 1 << 15
GATHER_S = 0.005
QUIET_PERIOD_S = 0.5


class StoppedError(BaseException):
    """The invocation was stopped. The run in progress leaves no record."""


@dataclass(frozen=True)
class Ending:
    exit_status: int
    exited_s: float
    timed_out: bool


def run_guarded(
    argv: list[str],
    lock_descriptor: int,
    timeout_s: float,
    on_terminal: bool,
    on_output: Callable[[bytes, float], None],
    on_exit: Callable[[], None],
    must_end: Callable[[], bool],
) -> Ending:
    """On a terminal a program prints a line at a time, which is slow. On a pipe it waits for a full buffer.

    `must_end` is asked at least twice a second, and may raise.
    """
    guard.adopt_orphans()
    not_this_runs = guard.descendants()
    process, terminal, pipe, reports = _start(argv, lock_descriptor, on_terminal)
    deadline_s = time.monotonic() + timeout_s
    exited_s, timed_out, is_ending = None, False, False
    try:
        for output, events, time_s in _arrivals(terminal, pipe, reports, process):
            if guard.FROZEN in events:
                raise SuspendedError
            if guard.EXITED in events:
                exited_s = time_s
                on_exit()
            if output:
                on_output(output, exited_s or time_s)
            if (must_end() or time_s > deadline_s) and exited_s is None and not is_ending:
                is_ending, timed_out = True, time_s > deadline_s
                process.terminate()
    finally:
        for descriptor in (terminal, pipe, reports):
            os.close(descriptor)  # closing the terminal hangs up the guard, if it still runs
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(guard.GRACE_S + 30)
        # A guard that ended in order has left nothing. A meter's command may hang, and is not waited for.
        if exited_s is None or process.returncode is None or process.returncode < 0:
            guard.end_descendants(0, not_this_runs)
    status = process.wait()
    return Ending(status if status >= 0 else 128 - status, exited_s or time.monotonic(), timed_out)


def _start(
    argv: list[str], lock_descriptor: int, on_terminal: bool
) -> tuple["subprocess.Popen[bytes]", int, int, int]:
    """The guard, and our ends of its terminal, of the pipe for output and of the pipe for its reports."""
    terminal, its_terminal = os.openpty()
    tty.setraw(its_terminal)
    pipe, its_pipe = os.pipe()
    with contextlib.suppress(PermissionError):  # a user who is over the quota for pipes gets a small one
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    reports, its_reports = os.pipe()
    passed = [lock_descriptor, its_terminal, its_reports]
    try:
        process = subprocess.Popen(
            [sys.executable, str(paths.BOOT), guard.__name__, *map(str, passed), *argv],
            stdin=subprocess.DEVNULL,
            stdout=its_terminal if on_terminal else its_pipe,
            stderr=subprocess.STDOUT,
            pass_fds=passed,
            start_new_session=True,
        )
    finally:
        for descriptor in (its_terminal, its_pipe, its_reports):
            os.close(descriptor)
    return process, terminal, pipe, reports


def _arrivals(
    terminal: int, pipe: int, reports: int, process: "subprocess.Popen[bytes]"
) -> Iterator[tuple[bytes, bytes, float]]:
    """The output and the guard's reports, with their time of arrival. Both are empty while all is quiet."""
    still_open = [terminal, pipe, reports]
    while still_open:
        has_ended = process.poll() is not None
        ready = select.select(still_open, [], [], 0 if has_ended else QUIET_PERIOD_S)[0]
        if has_ended and not ready:
            return
        read = {descriptor: _read(descriptor) for descriptor in ready}
        still_open = [descriptor for descriptor in still_open if read.get(descriptor) != b""]
        yield read.get(terminal, b"") + read.get(pipe, b""), read.get(reports, b""), time.monotonic()
        if has_ended and process.returncode < 0:  # a killed guard cannot end a worker that keeps printing
            return
        if 0 < len(read.get(pipe, b"")) < LITTLE_BYTES:
            select.select([reports], [], [], GATHER_S)
    process.wait()


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, PIPE_BYTES)
    except OSError:  # a terminal's way to say that the last writer has gone
        return b""


def signal_name(exit_status: int) -> str | None:
    return signal.Signals(exit_status - 128).name if exit_status - 128 in set(signal.Signals) else None
