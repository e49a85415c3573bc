"""Giving each window of a run its power and flags, in one pass over the trace."""

from collections.abc import Iterable
from dataclasses import replace

from wattmark.records.flags import COVERS_COMMAND, DISTURBED, THROTTLED, WHOLE_COMMAND
from wattmark.records.model import Device, Window
from wattmark.records.trace import Reading
from wattmark.runner.neighbours import Neighbours
from wattmark.runner.sampler import COUNTER_PERIOD_S, WATCH_PERIOD_S
from wattmark.sensors.machine import Machine
from wattmark.sensors.power import PowerMeter, WindowPower, metered_power

# A window's energy needs the counter's readings on either side of it.
MARGIN_S = 2 * COUNTER_PERIOD_S
# A whole command is cut into slices, to see whether its power was steady.
MOST_SLICES = 20
SHORTEST_SLICE_S = 0.2
NO_PER_WATT = (
    "There is no per-watt figure, because the power was not steady enough to be that of the work alone. "
    "Set `start` and `stop` to lines that the program prints before and after the work."
)


def with_power(
    windows: list[Window],
    readings: Iterable[tuple[str, Reading]],
    machine: Machine,
    devices: list[Device],
    neighbours: Neighbours,
    origin_s: float,
) -> list[Window]:
    """The windows come on the monotonic clock and leave on the trace's, which starts at `origin_s`."""
    untimed = [window for window in windows if window.start_s is None]  # the rungs of a program's ladder
    windows = [window for window in windows if window.start_s is not None]
    sensors = [sensor.info for sensor in machine.sensors]
    meters, spans = [], []
    for window in windows:
        assert window.start_s is not None and window.end_s is not None
        in_use = [] if window.params.get("device_kind") == "cpu" else devices
        meter = PowerMeter(
            sensors, in_use, window.start_s - origin_s, window.end_s - origin_s, _slices(window)
        )
        margin_s = 0 if window.burst else MARGIN_S
        meters.append(meter)
        spans.append((meter.start_s - margin_s, meter.end_s + margin_s, meter))
    _feed(spans, readings)

    measured_windows = []
    for window, meter in zip(windows, meters, strict=True):
        flags = {*window.flags, *meter.throttle_flags} - {WHOLE_COMMAND}
        flags |= neighbours.flags(meter.start_s + origin_s, meter.end_s + origin_s, WATCH_PERIOD_S)
        update: dict[str, object] = {"start_s": meter.start_s, "end_s": meter.end_s}
        if not window.burst:
            measured = metered_power(meter, machine.notes)
            if WHOLE_COMMAND in window.flags:
                measured = _of_whole_command(measured, meter)
            update |= {"energy": measured.energy, "power": measured.power}
            flags |= measured.flags
        measured_windows.append(window.model_copy(update=update | {"flags": sorted(flags)}))
    # What disturbed the run disturbed its rungs. What is in doubt about its power is nothing to them.
    doubts = sorted({flag for window in measured_windows for flag in window.flags} & (DISTURBED | THROTTLED))
    return measured_windows + [window.model_copy(update={"flags": doubts}) for window in untimed]


def _slices(window: Window) -> int:
    if WHOLE_COMMAND not in window.flags:
        return 1
    most = max(int(((window.end_s or 0) - (window.start_s or 0)) / SHORTEST_SLICE_S), 1)
    # An endurance run starts its program many times, and a long slice would average the start-ups away.
    return most if window.progress else min(most, MOST_SLICES)


def _of_whole_command(measured: WindowPower, meter: PowerMeter) -> WindowPower:
    """The program's rate describes its work, while this power may also cover reading input or compiling."""
    power = measured.power
    sums = [
        sensors
        for sensors, w in ((power.node_sensors, power.node_w), (power.in_use_sensors, power.gpus_in_use_w))
        if w
    ]
    if not sums and power.whole_node_w and power.whole_node_meter:
        sums = [[power.whole_node_meter]]
    if not sums:
        return measured
    is_steady = all(map(meter.is_steady, sums))
    notes = [COVERS_COMMAND, *([] if is_steady else [NO_PER_WATT]), *power.notes]
    flags = measured.flags if is_steady else measured.flags | {WHOLE_COMMAND}
    return replace(measured, power=power.model_copy(update={"notes": notes}), flags=flags)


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
