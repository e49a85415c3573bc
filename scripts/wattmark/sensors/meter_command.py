"""A node's power from any command that prints watts, such as ipmitool or a PDU's tool."""

import contextlib
import os
import re
import signal
import subprocess
import threading
from collections.abc import Sequence

from wattmark.sensors.polled import ANSWER_TIMEOUT_S, NO_ANSWER, Connection, MeterError
from wattmark.typed_numbers import typed_number

MOST_OUTPUT_BYTES = 1 << 20
MOST_QUOTED = 300
_NUMBER = r"(?<![\w.,])(-?\d[\d.,]{0,15})"
# With no `pattern`, the first of these that matches. ipmitool's average is over the controller's own period.
_USUAL = (
    rf"Instantaneous power reading: *{_NUMBER}",
    rf"{_NUMBER} ?(?i:watts?|w)\b",
    rf"\A\s*{_NUMBER}\s*\Z",
)
# ipmitool goes on printing the last number.
_SWITCHED_OFF = re.compile(r"Power reading state is: *deactivated")


def _watts(pattern: str, output: str) -> float:
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if not matches:
        raise MeterError("no watts were found in its command's output. Mend `pattern`", output[-MOST_QUOTED:])
    if len(matches) > 1:
        raise MeterError(
            f"its command prints {len(matches)} readings, and only you can say which is the node's. "
            "Give a `pattern` that matches one"
        )
    [match] = matches
    text, (start, end) = match[1] or "", match.span(1)
    if re.search(r"\d\.?\Z", output[max(start - 2, 0) : start]) or re.match(r"\.?\d", output[end:]):
        raise MeterError(r"`pattern` takes only part of a number. Use ([\d.]+) for it", match[0])
    try:
        return typed_number(text.strip(), decimal_mark=".")
    except ValueError as error:
        raise MeterError("what `pattern` takes is no plain number", f"{text[:40]!r} {error}") from None


def watts_in(output: str, patterns: Sequence[str] = ()) -> float:
    """Each pattern must match once, and their numbers are added up."""
    if _SWITCHED_OFF.search(output):
        raise MeterError(
            "its reading is switched off. An administrator can run `ipmitool dcmi power activate`"
        )
    usual = next((pattern for pattern in _USUAL if re.search(pattern, output)), _USUAL[0])
    return sum(_watts(pattern, output) for pattern in patterns or [usual])


class MeterCommand(Connection):
    def __init__(self, command: str, patterns: Sequence[str]) -> None:
        # `timeout` also ends a command that hangs after Wattmark itself was killed.
        self._argv = ["timeout", "--signal=KILL", str(ANSWER_TIMEOUT_S), "bash", "-c", command]
        self._patterns = patterns
        self._lock = threading.Lock()
        self._group: int | None = None
        self._is_aborted = False

    def read_w(self) -> float:
        with self._lock:
            if self._is_aborted:
                raise MeterError(NO_ANSWER)
            process = subprocess.Popen(
                self._argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # with no terminal, sudo fails where it would wait for a password
            )
            self._group = process.pid
        with process:
            assert process.stdout
            printed = process.stdout.read(MOST_OUTPUT_BYTES)
            if is_endless := len(printed) == MOST_OUTPUT_BYTES:
                self._kill()
        self._kill()
        self._group = None
        with contextlib.suppress(ChildProcessError):  # the runner adopts orphans, so these are ours to reap
            while True:
                os.waitpid(-process.pid, 0)

        output = printed.decode(errors="replace").replace("\r\n", "\n")
        if is_endless:
            raise MeterError("its command prints without end. It should print one reading and exit")
        if process.returncode == -signal.SIGKILL:
            raise MeterError(f"its command does not end within {ANSWER_TIMEOUT_S} s")
        if process.returncode:
            raise MeterError(f"its command ends with exit status {process.returncode}", output[-MOST_QUOTED:])
        return watts_in(output, self._patterns)

    def abort(self) -> None:
        with self._lock:
            self._is_aborted = True
            self._kill()

    def _kill(self) -> None:
        if group := self._group:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # sudo's are not ours to end
                os.killpg(group, signal.SIGKILL)
