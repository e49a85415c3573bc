"""Probing this machine: what it is, and which sensors it has."""

import os
import platform
import re
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from wattmark.records.model import Node
from wattmark.sensors import amd, nvidia
from wattmark.sensors.base import GpuSet, Sensor, read_text
from wattmark.sensors.cpu_state import find_cpu_state
from wattmark.sensors.rapl import find_zones
from wattmark.sensors.topology import find_topology

# The first with a GPU wins, so an AMD display chip beside NVIDIA cards is ignored.
GPU_VENDORS = (nvidia.find_gpus, amd.find_gpus)


@dataclass(frozen=True)
class Machine:
    node: Node
    sensors: list[Sensor]
    notes: list[str]  # what cannot be measured here, with the remedy
    gpu_processes: Callable[[int], set[int]]
    gpu_problem: str | None  # there are GPUs and none can be used, so this is no CPU machine either


def probe(extra_environment: Mapping[str, str] | None = None) -> Machine:
    environment = {**os.environ, **(extra_environment or {})}
    sysfs_root = environment.get("WATTMARK_SYSFS")
    sysfs = Path(sysfs_root or "/sys")
    candidates = (find_gpus(sysfs, environment) for find_gpus in GPU_VENDORS)
    found = next((gpus for gpus in candidates if gpus.gpus or gpus.problem), GpuSet())

    cpuinfo = read_text(Path("/proc/cpuinfo")) or ""
    model = re.search(r"^model name\s*:\s*(.+)", cpuinfo, re.MULTILINE)
    zones, notes = find_zones(sysfs, cpu_is_amd="AuthenticAMD" in cpuinfo or "HygonGenuine" in cpuinfo)
    node = Node(
        host=socket.gethostname(),
        cpu_model=model[1].strip() if model else platform.machine(),
        cpu_cores=len(os.sched_getaffinity(0)),
        memory_bytes=psutil.virtual_memory().total,
        kernel=platform.release(),
        driver=found.driver,
        gpus=found.gpus,
        devices=found.devices,
        sysfs_root=sysfs_root,
        topology=find_topology(sysfs, found),
    )
    return Machine(
        node, [*found.sensors, *zones, *find_cpu_state(sysfs)], notes, found.processes, found.problem
    )
