"""Probing this machine: what it is, and which sensors it has."""

import os
import platform
import re
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from wattmark.plugins import shipped
from wattmark.records.model import Node
from wattmark.sensors import amd, nvidia
from wattmark.sensors.base import GpuSet, Sensor, read_text
from wattmark.sensors.health import HealthProbe
from wattmark.sensors.meter_config import Meter
from wattmark.sensors.plugged import plugin_sensors
from wattmark.sensors.topology import find_topology
from wattmark.sensors.whole_node import NO_WHOLE_NODE

# The first with a GPU wins, so an AMD display chip beside NVIDIA cards is ignored.
GPU_VENDORS = (nvidia.find_gpus, amd.find_gpus)


@dataclass(frozen=True)
class Machine:
    node: Node
    sensors: list[Sensor]
    notes: list[str]  # what cannot be measured here, with the remedy
    gpu_processes: Callable[[int], set[int]]
    gpu_problem: str | None  # there are GPUs and none can be used, so this is no CPU machine either
    health: list[HealthProbe] = field(default_factory=list, kw_only=True)  # one for each GPU


def probe(extra_environment: Mapping[str, str] | None = None, meter: Meter | None = None) -> Machine:
    """A system's `meter` takes the place of the whole-node meters that are found here."""
    environment = {**os.environ, **(extra_environment or {})}
    sysfs_root = environment.get("WATTMARK_SYSFS")
    sysfs = Path(sysfs_root or "/sys")
    candidates = (find_gpus(sysfs, environment) for find_gpus in GPU_VENDORS)
    found = next((gpus for gpus in candidates if gpus.gpus or gpus.problem), GpuSet())

    model = re.search(r"^model name\s*:\s*(.+)", read_text(Path("/proc/cpuinfo")) or "", re.MULTILINE)
    cpus = sysfs / "devices" / "system" / "cpu"
    governors = set(map(read_text, cpus.glob("cpufreq/policy*/scaling_governor")))
    node = Node(
        host=socket.gethostname(),
        cpu_model=model[1].strip() if model else platform.machine(),
        cpu_cores=len(os.sched_getaffinity(0)),
        memory_bytes=psutil.virtual_memory().total,
        kernel=platform.release(),
        cpu_governor=", ".join(sorted(filter(None, governors))) or None,
        has_smt={"0": False, "1": True}.get(read_text(cpus / "smt" / "active") or ""),
        driver=found.driver,
        gpus=found.gpus,
        devices=found.devices,
        sysfs_root=sysfs_root,
        topology=find_topology(sysfs, found),
    )
    meters = [find(sysfs, found.gpus) for find in shipped("sensors/*.py", "find_sensors")]
    meters += plugin_sensors(sysfs, found.gpus)
    sensors = [*found.sensors, *(sensor for sensors, _ in meters for sensor in sensors)]
    if meter:
        sensors = [*(sensor for sensor in sensors if sensor.info.kind != "node"), *meter.sensors(node.host)]
    notes = [note for _, notes in meters for note in notes if not (meter and note.startswith(NO_WHOLE_NODE))]
    return Machine(node, sensors, notes, found.processes, found.problem, health=found.health)
