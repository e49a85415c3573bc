"""One small study on an invented node of two GPUs, in the working folder."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from campaign.moments import read_steps
from support import sysfs
from support.folder import StudyFolder, command, is_running
from wattmark import paths
from wattmark.cli import snakemake_arguments

HERE = Path(__file__).parent
POWERS_W = (110, 170)
REPEATS = 2
RUNS = REPEATS * len(POWERS_W)
# Only what hangs takes this long.
PATIENCE_S = 600


class HungError(Exception):
    pass


def wait_until(condition, what, timeout_s=PATIENCE_S):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline_s:
            raise HungError(f"waited {timeout_s} s for {what}")
        time.sleep(0.02)


def living_descendants():
    return [process for process in psutil.Process().children(recursive=True) if is_running(process.pid)]


class Study:
    """`home` holds the node and the campaign's notes, which a full disk must not reach."""

    def __init__(self, home, draws):
        self.home, self.draws, self.program_log = home, draws, home / "program.log"
        os.environ |= {"WATTMARK_SYSFS": str(home / "sys"), "WATTMARK_LOCK": str(home / "lock")}
        self.monitors = [
            sysfs.amd_gpu(index, power1_average=watts * 10**6, power1_cap=300 * 10**6, temp1_input=50_000)
            for index, watts in enumerate(POWERS_W)
        ]
        (home / "libnvidia-ml.so.1").touch()  # hides a real one
        self.program_log.touch()
        program = shlex.join([sys.executable, str(HERE / "program.py")])
        script = f'exec {program} {{devices}} "$CAMPAIGN_PROGRAM_LOG"'
        solver = command(script, start="window opens", stop="window closes")
        StudyFolder().configure(repeats=REPEATS, workloads={"solver": solver}, systems={"node": {}})

    def start(self, name, target="all", hold=None):
        notes = self.home / name
        notes.mkdir()
        inherited = {key: value for key, value in os.environ.items() if not key.endswith("_VISIBLE_DEVICES")}
        environment = inherited | {
            "PYTHONDONTWRITEBYTECODE": "",  # or each job compiles the package again
            "PYTHONPATH": os.pathsep.join([str(HERE / "hook"), str(paths.PACKAGE.parent)]),
            "LD_LIBRARY_PATH": f"{self.home}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":"),
            "CAMPAIGN_NOTES": str(notes),
            "CAMPAIGN_HOLD": f"{hold.role} {hold.number}" if hold else "",
            "CAMPAIGN_PROGRAM_LOG": str(self.program_log),
        }
        arguments = snakemake_arguments([target] if self.draws else [target, "--until", "tables"])
        with (notes / "output").open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "snakemake", *arguments],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(
                    signal.SIGINT, signal.SIG_DFL
                ),  # a background shell's is off
            )
        return Invocation(process, notes)


class Invocation:
    def __init__(self, process, notes):
        self.process, self._notes = process, notes

    def has_ended(self):
        return self.process.poll() is not None

    def wait(self):
        wait_until(self.has_ended, f"the {self._notes.name} invocation to end")
        return self.process.returncode

    def output(self):
        return (self._notes / "output").read_text(errors="replace")

    def step_count(self):
        return self._steps_logged().count(b"\n")

    def steps(self, end=None):
        return read_steps(self._steps_logged()[:end].decode())

    def _steps_logged(self):
        return (self._notes / "steps").read_bytes() if (self._notes / "steps").exists() else b""

    def wait_for_hold(self):
        """The process that is held and its step, or None if the invocation ended first."""
        held = self._notes / "held"
        wait_until(lambda: held.is_symlink() or self.has_ended(), "the chosen step")
        if not held.is_symlink():
            return None
        pid, end = map(int, str(held.readlink()).split())
        return psutil.Process(pid), self.steps(end)[-1]

    def release(self, hang=False):
        """With `hang`, a held worker never ends by itself, so only Wattmark can end it."""
        if hang:
            (self._notes / "hang").touch()
        (self._notes / "released").touch()
