"""A run's processes on this node. Those that `srun` starts are Slurm's children, not ours."""

import contextlib
import os

import psutil

MARK_VARIABLE = "WATTMARK_RUN"  # which they all inherit
# A launcher puts these on every node of the job, whether or not it places a rank there.
_LAUNCHERS = ("slurmstepd", "srun", "orted", "prted", "hydra_")
KILL_WAIT_S = 5


class JobProcesses:
    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._older = set(psutil.pids())
        self.has_worked = False  # whether anything but a launcher has been seen here

    def _new(self) -> list[psutil.Process]:
        found = []
        for pid in set(psutil.pids()) - self._older:
            with contextlib.suppress(psutil.Error):
                if (process := psutil.Process(pid)).uids().real == os.getuid():
                    found.append(process)
        return found

    def find(self) -> set[psutil.Process]:
        """With their descendants, since a container may drop the mark."""
        found: set[psutil.Process] = set()
        for process in sorted(self._new(), key=lambda process: process.pid):
            with contextlib.suppress(psutil.Error):
                if process not in found and process.environ().get(MARK_VARIABLE) == self._mark:
                    found |= {process, *process.children(recursive=True)}
        return found

    def look_for_work(self) -> bool:
        """Marked or not, since a rank that came through ssh has lost the mark."""
        new = self._new()
        # Our own children are a meter's commands, unless they have the mark.
        for process in (
            set(new).difference(psutil.Process().children(recursive=True)) | self.find() if new else ()
        ):
            with contextlib.suppress(psutil.Error):
                is_running = process.ppid() and process.cmdline()  # a kernel's thread has no command
                self.has_worked |= bool(is_running) and not process.name().startswith(_LAUNCHERS)
        return self.has_worked

    def kill(self) -> None:
        while left := self.find():
            for process in left:
                with contextlib.suppress(psutil.Error):
                    process.kill()
            if psutil.wait_procs(left, timeout=KILL_WAIT_S)[1]:
                return  # one that is stuck in a driver is left to Slurm
