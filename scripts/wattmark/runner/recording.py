"""One node's sensors and neighbours over one attempt, and the power that they give its windows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wattmark.records.model import Device, Window
from wattmark.records.trace import readings, trace_writer
from wattmark.runner.job_processes import JobProcesses
from wattmark.runner.metering import with_power
from wattmark.runner.neighbours import Neighbours
from wattmark.runner.sampler import WATCH_PERIOD_S, Sampler
from wattmark.sensors.machine import Machine
from wattmark.workloads.base import Outcome


class Recording:
    failure: Outcome | None = None  # of a node, which says more than the worker can

    def __init__(
        self, machine: Machine, devices: list[Device], trace_file: Path, job: JobProcesses | None = None
    ) -> None:
        """`job` finds the processes that Slurm starts for the run."""
        self._machine, self._devices, self._trace_file, self._job = machine, devices, trace_file, job
        self._neighbours = Neighbours(machine, {device.gpu_index for device in devices}, job)
        self.origin_s = time.monotonic()

    @contextmanager
    def running(self, opens_late: bool = False) -> Iterator[None]:
        with trace_writer(self._trace_file) as write:
            self._sampler = Sampler(self._machine.sensors, write, self._neighbours.watch, self.origin_s)
            try:
                with self._sampler.running(opens_late):
                    yield
            finally:
                if self._job:
                    self._job.kill()

    def mark_edge(self, opens: bool) -> None:
        self._sampler.mark_edge(opens)

    def look(self) -> None:
        """Call it often. It raises if the trace cannot be written."""
        self._sampler.raise_if_failed()
        if self._job and not self._job.has_worked and self._job.look_for_work():
            self._neighbours.watch()  # or a brief rank would pass for other load

    def metered(self, windows: list[Window], exited_s: float) -> tuple[list[Window], set[str]]:
        """The windows with their power and flags, and the flags of the attempt as a whole."""
        neighbours, trace = self._neighbours, readings(self._trace_file)
        windows = with_power(windows, trace, self._machine, self._devices, neighbours, self.origin_s)
        return windows, neighbours.flags(self.origin_s, exited_s, WATCH_PERIOD_S)
