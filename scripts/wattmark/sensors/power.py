"""From all sensors' readings to a window's two powers: the node's, and that of the GPUs in use."""

from dataclasses import dataclass

from wattmark.records.model import Device, Power, Scope, SensorEnergy
from wattmark.records.trace import Trace
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.energy import window_energy

THROTTLE_FLAGS = {"thermal": "thermal_throttling", "hardware": "hardware_slowdown"}
POWER_CAP_NOTE = "A GPU ran at its power limit, which is normal under heavy load."
SECOND_DIE_NOTE = "No power for the GPUs in use: a card's second die has no sensor of its own."


@dataclass(frozen=True)
class WindowPower:
    energy: list[SensorEnergy]
    power: Power
    flags: set[str]


def window_power(
    sensors: list[SensorInfo],
    notes: list[str],
    trace: Trace,
    in_use: list[Device],
    start_s: float,
    end_s: float,
) -> WindowPower:
    """`in_use` is empty for work on the CPU."""
    used = {device.gpu_index for device in in_use}
    is_apu = any(sensor.includes_cpu for sensor in sensors)
    # An APU's reading already holds its CPU.
    counted = [sensor for sensor in sensors if sensor.has_power and (sensor.kind == "gpu" or not is_apu)]
    notes, flags, energies = [] if is_apu else list(notes), set(), {}
    for sensor in counted:
        energy, sensor_flags = window_energy(sensor, trace.get(sensor.name, []), start_s, end_s)
        energies[sensor.name] = energy
        flags |= sensor_flags
        if reason := energy.reason:
            notes.append(reason if reason.endswith(".") else f"No power from {sensor.name}: {reason}.")

    def total_w(group: list[SensorInfo]) -> float | None:
        """A sum with a part missing is missing."""
        joules = [energies[sensor.name].energy_j for sensor in group]
        return sum(filter(None, joules)) / (end_s - start_s) if joules and all(joules) else None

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

    throttles = _throttles(sensors, trace, used, start_s, end_s)
    flags |= {flag for reason, flag in THROTTLE_FLAGS.items() if reason in throttles}
    if "power_cap" in throttles:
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


def _throttles(
    sensors: list[SensorInfo], trace: Trace, used: set[int], start_s: float, end_s: float
) -> set[str]:
    return {
        reason
        for sensor in sensors
        if sensor.kind != "gpu" or sensor.gpu_indices[0] in used
        for reading in trace.get(sensor.name, [])
        if start_s <= reading.time_s <= end_s
        for reason in reading.throttle.split()
    }
