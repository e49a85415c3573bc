"""Noticing other work on the host while a run lasts."""

import contextlib
import os
import threading
import time
from pathlib import Path

import numpy as np
import psutil

from wattmark.runner.job_processes import JobProcesses
from wattmark.sensors.machine import Machine

# Daemons and the kernel's work on our behalf stay below the larger of these.
QUIET_CORES = 0.3
QUIET_SHARE = 0.03
MOST_LOOKS = 20_000
SHORTEST_JUDGED_S = 1.0  # the kernel counts CPU time in hundredths of a second


def _holds_a_gpu(process: psutil.Process) -> bool:
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                if str(descriptor.readlink()).startswith(("/dev/nvidia", "/dev/kfd")):
                    return True
    return False


class Neighbours:
    def __init__(self, machine: Machine, gpus_in_use: set[int], job: JobProcesses | None = None) -> None:
        self._machine, self._job = machine, job
        self._watching = threading.Lock()
        self._of_slurm: set[psutil.Process] = set()  # ours, though they are not our descendants
        self._unplaced_cpu_s = 0.0
        self._gpus_in_use = gpus_in_use
        self._ours: set[int] = set()
        self._ours_on_gpus: set[int] = set()
        self._others_cpu_s: list[tuple[float, float]] = []
        self._shared_spans_s: dict[int, list[tuple[float, float]]] = {}  # by GPU

    def watch(self) -> None:
        with self._watching:
            self._watch()

    def _watch(self) -> None:
        pids_by_gpu = {gpu.index: self._machine.gpu_processes(gpu.index) for gpu in self._machine.node.gpus}
        runner = psutil.Process()
        workers = runner.children(recursive=True)
        before, self._of_slurm = self._of_slurm, (self._job.find() if self._job else set()) - set(workers)
        workers += self._of_slurm
        self._ours |= {process.pid for process in [runner, *workers]}
        time_s = time.monotonic()
        for index, pids in pids_by_gpu.items():
            if self._has_stranger(pids, workers):
                spans_s = self._shared_spans_s.setdefault(index, [])
                is_continued = spans_s and spans_s[-1][1] == self._others_cpu_s[-1][0]
                spans_s.append((spans_s.pop()[0] if is_continued else time_s, time_s))

        ours_s = 0.0
        for process in [runner, *workers]:
            with contextlib.suppress(psutil.Error):
                ours_s += sum(process.cpu_times()[:4])  # with that of children that have ended
        host = psutil.cpu_times()
        others_s = host.user + host.nice + host.system - ours_s
        if before - self._of_slurm:  # one that has ended takes its CPU time along, so this stretch is unknown
            self._unplaced_cpu_s = others_s - self._others_cpu_s[-1][1]
        self._others_cpu_s.append((time_s, others_s - self._unplaced_cpu_s))
        if len(self._others_cpu_s) > MOST_LOOKS:
            del self._others_cpu_s[1:-1:2]  # a running total loses only detail by thinning

    def _has_stranger(self, pids: set[int], workers: list[psutil.Process]) -> bool:
        if not pids or pids & self._ours:
            return bool(pids - self._ours)
        # Inside a PID namespace the driver gives the host's numbers, so only the counts can be compared.
        self._ours_on_gpus |= {worker.pid for worker in workers if _holds_a_gpu(worker)}
        return len(pids) > len(self._ours_on_gpus)

    def flags(self, start_s: float, end_s: float, margin_s: float) -> set[str]:
        """`margin_s` is the time between looks, by which a sighting may miss a short window."""
        shared = {
            index
            for index, spans_s in self._shared_spans_s.items()
            if any(from_s <= end_s + margin_s and start_s - margin_s <= to_s for from_s, to_s in spans_s)
        }
        flags = {"gpu_shared" if index in self._gpus_in_use else "node_shared" for index in shared}
        if end_s - start_s >= SHORTEST_JUDGED_S:
            times_s, others_s = np.array(self._others_cpu_s).T
            cores = (np.interp(end_s, times_s, others_s) - np.interp(start_s, times_s, others_s)) / (
                end_s - start_s
            )
            if cores > max(QUIET_CORES, QUIET_SHARE * (os.cpu_count() or 1)):
                flags.add("cpu_load")
        return flags
