"""A shell as a system's `setup` leaves it: running lines in one, and finding out what it holds."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wattmark import paths
from wattmark.records.credentials import METER_PASSWORD
from wattmark.study.config import System

# Lines that start with this are already a cause with its remedy.
EXPLAINED = "wattmark: "
TIMEOUT_S = 120
# Bash traces each command with its arguments expanded. A sourced script's have its name before the colon.
_TRACE = "PS4='+${{BASH_SOURCE-}}: '; BASH_XTRACEFD={descriptor}; set -ex"
_FORGET_PASSWORDS = f'unset "${{!{METER_PASSWORD}@}}"'
_OWN_COMMAND = re.compile(r"^\++: (.*)", re.MULTILINE)
# On exit, so that a `setup` which fails half way still tells what it has read. Last, the exported names.
_LIST_VARIABLES = (
    "trap 'set +eux; unset IFS; {{ for name in $(compgen -v); do "
    'printf "\\0%s=%s" "$name" "${{!name}}"; done; printf "\\0"; compgen -e; }} >>/dev/fd/{descriptor}\' EXIT'
)


def after_setup(system: System, lines: list[str]) -> list[str]:
    """The argv of a shell that runs the system's `setup`, then these lines in the study's folder."""
    if system.setup:
        complaint = shlex.quote(
            f"echo {shlex.quote(EXPLAINED + 'a `setup` line failed. Mend it; the log says why.')}"
        )
        back = f"cd {shlex.quote(str(Path.cwd()))}"
        lines = [f"trap {complaint} EXIT", "set -e", system.setup, "set +e", "trap - EXIT", back, *lines]
    return ["bash", "-c", "\n".join([_FORGET_PASSWORDS, *lines])]


def export(variables: dict[str, str], prefix: str = "") -> list[str]:
    return [f"export {prefix}{name}={shlex.quote(value)}" for name, value in variables.items()]


def native_python(system: System) -> str:
    """Beside a `container`, a system's `python` names the image's, which the host need not have."""
    return str(paths.from_user(system.python)) if system.python and not system.container else sys.executable


def for_tool(system: System, tool: str) -> System:
    """As that tool's native workers see it. Their libraries may need an environment inside Wattmark's."""
    own = Path(sys.prefix, tool, "bin", "python")
    if native_python(system) != sys.executable or not own.exists():
        return system
    return system.model_copy(update={"python": str(own), "container": None})


def ask_python(system: System, *arguments: str) -> str:
    """What the native workers' interpreter prints. If it does not answer, its workers will say why."""
    argv = after_setup(system, [*export(system.env), shlex.join([native_python(system), *arguments])])
    try:
        asked = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return ""
    return asked.stdout.decode(errors="replace")


class Traced(NamedTuple):
    commands: list[str]  # with their arguments expanded
    variables: dict[str, str]
    exported: dict[str, str]


class SetupProbe:
    """It runs a `setup` by itself at most once, when first asked."""

    def __init__(self, setup: str) -> None:
        self._setup = setup

    @cached_property
    def traced(self) -> Traced:
        trace, *entries = self._output().split("\0")
        names = entries.pop().split() if entries else []
        variables = {name: value for name, _, value in (entry.partition("=") for entry in entries)}
        exported = {name: variables[name] for name in names if name in variables}
        return Traced(_OWN_COMMAND.findall(trace), variables, exported)

    def _output(self) -> str:
        # In memory, so that no secret reaches a disk; and no pipe, which a daemon of `setup` would hold open.
        with os.fdopen(os.memfd_create("setup"), "rb") as output:
            trace, trap = (line.format(descriptor=output.fileno()) for line in (_TRACE, _LIST_VARIABLES))
            shell = subprocess.Popen(
                # The trap is set again afterwards, in case `setup` has replaced it.
                ["bash", "-c", "\n".join([_FORGET_PASSWORDS, trap, trace, self._setup, trap])],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[output.fileno()],
                start_new_session=True,
            )
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    shell.wait(TIMEOUT_S)
            finally:
                with contextlib.suppress(ProcessLookupError):  # nothing of it may run beside the measurement
                    os.killpg(shell.pid, signal.SIGKILL)
                shell.wait()
            output.seek(0)
            return os.fsdecode(output.read())
