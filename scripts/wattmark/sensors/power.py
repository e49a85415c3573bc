"""From all sensors' readings to a window's two powers: the node's, and that of the GPUs in use."""

from collections import defaultdict
from dataclasses import dataclass

from wattmark.records.model import Device, Power, Scope, SensorEnergy
from wattmark.records.trace import Reading, Trace
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.energy import EnergyMeter, best_energy

THROTTLE_FLAGS = {"thermal": "thermal_throttling", "hardware": "hardware_slowdown"}
POWER_CAP_NOTE = "A GPU ran at its power limit, which is normal under heavy load."
SECOND_DIE_NOTE = "No power for the GPUs in use: a card's second die has no sensor of its own."


@dataclass(frozen=True)
class WindowPower:
    energy: list[SensorEnergy]
    power: Power
    flags: set[str]


class PowerMeter:
    """Takes the readings of all sensors around one window. `in_use` is empty for work on the CPU."""

    def __init__(self, sensors: list[SensorInfo], in_use: list[Device], start_s: float, end_s: float) -> None:
        self.sensors, self.in_use, self.start_s, self.end_s = sensors, in_use, start_s, end_s
        self.energy: dict[str, EnergyMeter] = defaultdict(lambda: EnergyMeter(start_s, end_s))
        self.throttles: set[str] = set()
        used = {device.gpu_index for device in in_use}
        self._working = {s.name for s in sensors if s.kind != "gpu" or s.gpu_indices[0] in used}

    def add(self, sensor: str, reading: Reading) -> None:
        self.energy[sensor].add(reading)
        if sensor in self._working and self.start_s <= reading.time_s <= self.end_s:
            self.throttles.update(reading.throttle.split())

    @property
    def throttle_flags(self) -> set[str]:
        return {flag for reason, flag in THROTTLE_FLAGS.items() if reason in self.throttles}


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


def metered_power(meter: PowerMeter, notes: list[str]) -> WindowPower:
    sensors, in_use = meter.sensors, meter.in_use
    used = {device.gpu_index for device in in_use}
    is_apu = any(sensor.includes_cpu for sensor in sensors)
    # An APU's reading already holds its CPU.
    counted = [sensor for sensor in sensors if sensor.has_power and (sensor.kind == "gpu" or not is_apu)]
    notes, flags, energies = [] if is_apu else list(notes), set[str](), {}
    for sensor in counted:
        energy, sensor_flags = best_energy(sensor, meter.energy[sensor.name])
        energies[sensor.name] = energy
        flags |= sensor_flags
        if reason := energy.reason:
            notes.append(reason if reason.endswith(".") else f"No power from {sensor.name}: {reason}.")

    def total_w(group: list[SensorInfo]) -> float | None:
        """A sum with a part missing is missing."""
        joules = [energies[sensor.name].energy_j for sensor in group]
        return sum(filter(None, joules)) / (meter.end_s - meter.start_s) if joules and all(joules) else None

    gpus = [sensor for sensor in counted if sensor.kind == "gpu"]
    cpus = [sensor for sensor in counted if sensor.kind != "gpu"]
    if total_w(cpus) is None:
        cpus = [sensor for sensor in cpus if sensor.kind == "package"]
    has_gpu, has_cpu = total_w(gpus) is not None, total_w(gpus if is_apu else cpus) is not None
    # A power that leaves out the devices doing the work is not the node's in any scope.
    scope: Scope | None = None
    if has_gpu if in_use else has_cpu:
        scope = "cpu+gpu" if has_cpu and has_gpu else "gpu" if has_gpu else "cpu"
    node = [*(gpus if has_gpu else []), *(cpus if has_cpu else [])] if scope else []

    working = [sensor for sensor in gpus if sensor.gpu_indices[0] in used]
    covered = {index for sensor in working for index in sensor.gpu_indices}
    if used - covered:
        working = []
        notes.append(SECOND_DIE_NOTE)
    elif covered - used or any(device.is_slice for device in in_use):
        flags.add("shared_sensor")

    flags |= meter.throttle_flags
    if "power_cap" in meter.throttles:
        notes.append(POWER_CAP_NOTE)
    power = Power(
        node_w=total_w(node),
        scope=scope,
        gpus_in_use_w=total_w(working),
        node_sensors=[sensor.name for sensor in node],
        in_use_sensors=[sensor.name for sensor in working],
        notes=list(dict.fromkeys(notes)),
    )
    return WindowPower(list(energies.values()), power, flags)
