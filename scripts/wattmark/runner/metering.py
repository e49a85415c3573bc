"""Giving each window of a run its power and flags, in one pass over the trace."""

from collections.abc import Iterable

from wattmark.records.model import Device, Window
from wattmark.records.trace import Reading
from wattmark.runner.neighbours import Neighbours
from wattmark.runner.sampler import COUNTER_PERIOD_S, WATCH_PERIOD_S
from wattmark.sensors.machine import Machine
from wattmark.sensors.power import PowerMeter, metered_power

# A window's energy needs the counter's readings on either side of it.
MARGIN_S = 2 * COUNTER_PERIOD_S


def with_power(
    windows: list[Window],
    readings: Iterable[tuple[str, Reading]],
    machine: Machine,
    devices: list[Device],
    neighbours: Neighbours,
    origin_s: float,
) -> list[Window]:
    """The windows come on the monotonic clock and leave on the trace's, which starts at `origin_s`."""
    sensors = [sensor.info for sensor in machine.sensors]
    meters, spans = [], []
    for window in windows:
        assert window.start_s is not None and window.end_s is not None
        in_use = [] if window.params.get("device_kind") == "cpu" else devices
        meter = PowerMeter(sensors, in_use, window.start_s - origin_s, window.end_s - origin_s)
        margin_s = 0 if window.burst else MARGIN_S
        meters.append(meter)
        spans.append((meter.start_s - margin_s, meter.end_s + margin_s, meter))
    _feed(spans, readings)

    measured_windows = []
    for window, meter in zip(windows, meters, strict=True):
        flags = {*window.flags, *meter.throttle_flags}
        flags |= neighbours.flags(meter.start_s + origin_s, meter.end_s + origin_s, WATCH_PERIOD_S)
        update: dict[str, object] = {"start_s": meter.start_s, "end_s": meter.end_s}
        if not window.burst:
            measured = metered_power(meter, machine.notes)
            update |= {"energy": measured.energy, "power": measured.power}
            flags |= measured.flags
        measured_windows.append(window.model_copy(update=update | {"flags": sorted(flags)}))
    return measured_windows


def _feed(spans: list[tuple[float, float, PowerMeter]], readings: Iterable[tuple[str, Reading]]) -> None:
    """Each meter sees only its own span, since a ladder may have thousands of windows."""
    waiting = sorted(spans, key=lambda span: -span[0])
    active: list[tuple[float, float, PowerMeter]] = []
    for sensor, reading in readings:
        while waiting and waiting[-1][0] <= reading.time_s:
            active.append(waiting.pop())
        active = [span for span in active if reading.time_s <= span[1]]
        for _, _, meter in active:
            meter.add(sensor, reading)
