"""The node's power while nothing runs."""

import time
from collections import defaultdict

from wattmark.records.model import Device, Power
from wattmark.records.trace import Trace
from wattmark.runner.sampler import Sampler
from wattmark.sensors.machine import Machine
from wattmark.sensors.power import WindowPower, window_power

IDLE_S = 2.0


def idle_power(machine: Machine, devices: list[Device]) -> Power | None:
    return window.power if (window := idle_window(machine, devices)) else None


def idle_window(machine: Machine, devices: list[Device]) -> WindowPower | None:
    sensors = [sensor.info for sensor in machine.sensors]
    if not any(sensor.has_power and not sensor.is_configured for sensor in sensors):
        return None
    trace: Trace = defaultdict(list)
    sampler = Sampler(machine.sensors, lambda name, reading: trace[name].append(reading), lambda: None, 0)
    with sampler.running():
        start_s = time.monotonic()
        sampler.mark_edge(opens=True)
        time.sleep(IDLE_S)
        end_s = time.monotonic()
        sampler.mark_edge(opens=False)
    return window_power(sensors, machine.notes, trace, devices, start_s, end_s)
