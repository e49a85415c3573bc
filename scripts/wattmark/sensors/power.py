"""From all sensors' readings to a window's powers: of the CPUs and GPUs, the GPUs in use, and the node."""

from dataclasses import dataclass, replace

import numpy as np

from wattmark.records.model import Device, Power, SensorEnergy
from wattmark.records.trace import Reading, Trace
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.energy import EnergyMeter
from wattmark.sensors.integrals import LONGEST_GAP_S
from wattmark.sensors.sums import Sums
from wattmark.sensors.whole_node import NO_WHOLE_NODE, Parts, WholeNodeMeter, shortest_window_s

THROTTLE_FLAGS = {"thermal": "thermal_throttling", "hardware": "hardware_slowdown"}
POWER_CAP_NOTE = "A GPU ran at its power limit, which is normal under heavy load."
PLUGIN_NOTE = "The power includes sensors of the plugin"
STAND_IN_NOTE = "RAPL gives no power here, so the CPU's is from"
SECOND_DIE_NOTE = "No power for the GPUs in use: a card's second die has no sensor of its own."
# How far other phases may move a mean that still counts as the work's power.
STEADY_WITHIN = 0.03


@dataclass(frozen=True)
class WindowPower:
    energy: list[SensorEnergy]
    power: Power
    flags: set[str]
    sums: Sums


class PowerMeter:
    """Takes the readings of all sensors around one window. `in_use` is empty for work on the CPU."""

    def __init__(
        self, sensors: list[SensorInfo], in_use: list[Device], start_s: float, end_s: float, slices: int = 1
    ) -> None:
        self.sensors, self.in_use, self.start_s, self.end_s = sensors, in_use, start_s, end_s
        self.energy = {sensor.name: EnergyMeter(sensor, start_s, end_s, slices) for sensor in sensors}
        self.whole_node = {s.name: WholeNodeMeter(s, start_s, end_s) for s in sensors if s.kind == "node"}
        self.openings = {
            name: {s.name: EnergyMeter(s, start_s, start_s + whole.opening_s) for s in sensors}
            for name, whole in self.whole_node.items()
        }
        self.throttles: set[str] = set()
        used = {device.gpu_index for device in in_use}
        self._working = {s.name for s in sensors if s.kind != "gpu" or s.gpu_indices[0] in used}

    def add(self, sensor: str, reading: Reading) -> None:
        self.energy[sensor].add(reading)
        for name, whole in self.whole_node.items():
            if sensor == name:
                whole.add(reading)
            elif reading.time_s <= self.start_s + whole.opening_s + LONGEST_GAP_S:
                self.openings[name][sensor].add(reading)
        if sensor in self._working and self.start_s <= reading.time_s <= self.end_s:
            self.throttles.update(reading.throttle.split())

    @property
    def throttle_flags(self) -> set[str]:
        return {flag for reason, flag in THROTTLE_FLAGS.items() if reason in self.throttles}

    def is_steady(self, sensors: list[str]) -> bool:
        """Whether these sensors' mean is both what the busiest slice drew and what a typical slice drew."""
        parts = [self.energy[name].slices_j for name in sensors]
        if any(part is None or len(part) < 2 for part in parts):
            return False
        slices_j = np.sum(np.array(parts), axis=0)
        levels_j = np.array([slices_j.max(), np.median(slices_j)])
        return bool(np.all(np.abs(levels_j - slices_j.mean()) <= STEADY_WITHIN * levels_j))


def window_power(
    sensors: list[SensorInfo],
    notes: list[str],
    trace: Trace,
    in_use: list[Device],
    start_s: float,
    end_s: float,
) -> WindowPower:
    meter = PowerMeter(sensors, in_use, start_s, end_s)
    for sensor, readings in trace.items():
        for reading in readings:
            meter.add(sensor, reading)
    return metered_power(meter, notes)


def _of_one_source(sensors: list[SensorInfo], kind: str, sums: Sums) -> list[SensorInfo]:
    """So that nothing is counted twice: RAPL or the vendor's if they all work, or else one other source's."""
    alike = [sensor for sensor in sensors if sensor.kind == kind]
    groups = [[s for s in alike if s.source == source] for source in sorted({s.source for s in alike})]
    return max(groups, key=lambda group: sums.total_w(_names(group)) is not None, default=[])


def _names(sensors: list[SensorInfo]) -> list[str]:
    return [sensor.name for sensor in sensors]


def metered_power(meter: PowerMeter, notes: list[str]) -> WindowPower:
    """`notes` say which sensors the machine lacks."""
    return _with_whole_node(_of_the_parts(meter, notes), meter)


def _seen_by_parts(parts: WindowPower, meter: PowerMeter, whole: WholeNodeMeter) -> Parts:
    names, openings = parts.power.node_sensors, meter.openings[whole.info.name]
    rises_w = ((parts.sums.total_w([name]) or 0) - meter.energy[name].least_w for name in names)
    opening = Sums({name: openings[name].best_energy()[0].energy_j for name in names}, whole.opening_s)
    return Parts(parts.power.node_w, sum(max(each, 0) for each in rises_w), opening.total_w(names))


def _with_whole_node(parts: WindowPower, meter: PowerMeter) -> WindowPower:
    """By the quickest meter that gives a number. It raises no flag, since that would fall on every number."""
    power, duration_s = parts.power, meter.end_s - meter.start_s
    meters = sorted(meter.whole_node.values(), key=lambda each: shortest_window_s(each.info))
    energy = [
        each.energy(meter.energy[each.info.name].best_energy()[0], _seen_by_parts(parts, meter, each))
        for each in meters
    ]
    update: dict[str, object]
    if best := next((each for each in energy if each.energy_j), None):
        update = {"whole_node_w": (best.energy_j or 0) / duration_s, "whole_node_meter": best.sensor}
    else:
        whys = zip((each.info.title or each.info.name for each in meters), energy, strict=True)
        update = {
            "whole_node_meter": next((each.info.name for each in meters if each.has_answered), None),
            "notes": [*power.notes, *(f"{NO_WHOLE_NODE} {title}: {why.reason}." for title, why in whys)],
        }
    return replace(parts, energy=[*parts.energy, *energy], power=power.model_copy(update=update))


def _of_the_parts(meter: PowerMeter, notes: list[str]) -> WindowPower:
    sensors = [sensor for sensor in meter.sensors if sensor.has_power and sensor.kind != "node"]
    best = {sensor.name: meter.energy[sensor.name].best_energy() for sensor in sensors}
    sums = Sums({name: energy.energy_j for name, (energy, _) in best.items()}, meter.end_s - meter.start_s)
    gpus, modules, packages = (_of_one_source(sensors, kind, sums) for kind in ("gpu", "module", "package"))
    # Our stand-ins for RAPL draw the line between a CPU and its memory each in its own way, so none is mixed.
    stand_in = packages[0].title if packages else ""
    drams = _of_one_source([sensor for sensor in sensors if sensor.title == stand_in], "dram", sums)
    all_gpus_w = sums.total_w(_names(gpus))
    # An APU's reading already holds its CPU, and so does a superchip's.
    with_cpu = (modules or gpus) if any(sensor.includes_cpu for sensor in gpus + modules) else []
    counted = gpus + modules + ([] if with_cpu else packages + drams)
    # Many CPUs have DRAM zones that never count. One that counts and then fails is a missing part.
    has_dram = any(meter.energy[sensor.name].has_ever_counted for sensor in drams)
    cpus = with_cpu or (packages + drams if packages and has_dram else packages)

    notes = [] if with_cpu or any(sensor.source for sensor in cpus) else list(notes)
    flags = meter.throttle_flags.union(*(best[sensor.name][1] for sensor in counted))
    listed = [sensor for sensor in sensors if sensor in counted or sensor.source or not with_cpu]
    lacks_cpu = not (with_cpu or sums.total_w(_names(packages)))
    for sensor in (s for s in listed if s in counted or s.is_plugins or (s.title and lacks_cpu)):
        if reason := best[sensor.name][0].reason:
            notes.append(reason if reason.endswith(".") else f"No power from {sensor.name}: {reason}.")
        elif note := meter.energy[sensor.name].note:
            notes.append(note)

    used = {device.gpu_index for device in meter.in_use}
    working = [sensor for sensor in gpus if sensor.gpu_indices[0] in used]
    covered = {index for sensor in working for index in sensor.gpu_indices}
    if used - covered:
        working = []
        notes.append(SECOND_DIE_NOTE)
    elif covered - used or any(device.is_slice for device in meter.in_use):
        flags.add("shared_sensor")
    if "power_cap" in meter.throttles:
        notes.append(POWER_CAP_NOTE)
    gpus = with_cpu if sums.total_w(_names(with_cpu)) else gpus
    power = sums.power(_names(gpus), _names(cpus), _names(working), bool(used), notes)
    if plugins := sorted({s.source for s in gpus + cpus if s.is_plugins and s.name in power.node_sensors}):
        power.notes.append(f"{PLUGIN_NOTE} {' and '.join(plugins)}.")
    if stand_in and packages[0].name in power.node_sensors:
        power.notes.append(f"{STAND_IN_NOTE} {stand_in}.")
    power = power.model_copy(update={"all_gpus_w": all_gpus_w})
    return WindowPower([best[sensor.name][0] for sensor in listed], power, flags, sums)
