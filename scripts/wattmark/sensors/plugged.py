"""The sensors that other packages add. A fault in one never costs a run its other numbers."""

import math
import time
from dataclasses import replace
from pathlib import Path

from wattmark.plugins import blamed, plugged_in
from wattmark.records.model import Gpu
from wattmark.records.trace import Reading
from wattmark.sensors.base import Found, Sensor, screened

KINDS = ("gpu", "package", "dram", "node")


class PluginSensor:
    def __init__(self, plugin: str, sensor: Sensor) -> None:
        self.info = replace(sensor.info, name=f"{plugin}:{sensor.info.name}", title="")
        self._read = sensor.read

    def read(self, with_counter: bool) -> Reading:
        try:
            reading = self._read(with_counter)._replace(time_s=time.monotonic())
            if not math.isfinite(reading.energy_j or 0):
                raise ValueError(f"its energy is {reading.energy_j}")
            return screened(self.info, reading)
        except Exception as error:
            return Reading(time.monotonic(), error=f"reading it fails ({type(error).__name__}: {error})")


def plugin_sensors(sysfs: Path, gpus: list[Gpu]) -> list[Found]:
    found: list[Found] = []
    for name, find in plugged_in("sensors").items():
        with blamed("sensors", name):
            sensors, notes = find(sysfs, gpus)
            infos = [sensor.info for sensor in sensors]
            if len({info.name for info in infos}) < len(infos) or any(i.kind not in KINDS for i in infos):
                raise ValueError(f"each sensor needs a name of its own, and a kind from {', '.join(KINDS)}")
            covered = [index for info in infos if info.kind == "gpu" for index in info.gpu_indices or [-1]]
            if covered and sorted(covered) != [gpu.index for gpu in gpus]:
                raise ValueError("the `gpu_indices` of its GPU sensors must name each GPU of the node once")
            found.append(([PluginSensor(name, sensor) for sensor in sensors], list(notes)))
    return found
