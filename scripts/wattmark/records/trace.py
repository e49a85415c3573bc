"""The stored sensor trace: a gzipped CSV with a row for each reading."""

import csv
import gzip
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

TRACE_FILE = "trace.csv.gz"


class Reading(NamedTuple):
    time_s: float
    energy_j: float | None = None  # cumulative, from an arbitrary origin
    power_w: float | None = None
    temperature_c: float | None = None
    clock_mhz: float | None = None
    throttle: str = ""  # any of: thermal, hardware, power_cap
    counter_lost: str = ""  # why the energy since the last reading is unknown
    error: str = ""
    step_s: float | None = None  # of a counter that moves in steps: when it took the value `energy_j`


Trace = dict[str, list[Reading]]


def of_node(number: int, sensor: str) -> str:
    """A sensor's name in a job on several nodes, which are counted from 1."""
    return f"{number}/{sensor}"


@contextmanager
def trace_writer(path: Path, with_header: bool = True) -> Iterator[Callable[[str, Reading], None]]:
    # The lightest compression, since it runs beside the measurement.
    with gzip.open(path, "wt", compresslevel=1, encoding="utf-8", newline="") as stream:
        rows = csv.writer(stream)
        if with_header:
            rows.writerow(["sensor", *Reading._fields])

        def write(sensor: str, reading: Reading) -> None:
            rows.writerow([sensor, *(round(cell, 6) if type(cell) is float else cell for cell in reading)])

        yield write


def readings(path: Path) -> Iterator[tuple[str, Reading]]:
    """One at a time, with the sensor's name: a trace of days does not fit in memory."""
    with gzip.open(path, "rt", encoding="utf-8", newline="") as stream:
        rows = csv.reader(stream)
        next(rows, None)
        for row in rows:
            sensor, time_s, *numbers, throttle, lost, error = row[:9]
            step_s = "".join(row[9:10])  # older traces lack this column
            energy, power, heat, clock, step = (float(cell) if cell else None for cell in [*numbers, step_s])
            yield sensor, Reading(float(time_s), energy, power, heat, clock, throttle, lost, error, step)


def read_trace(path: Path, period_s: float = 0) -> Trace:
    """With `period_s`, one reading of a sensor for each period: its last, with the period's mean power."""
    trace: Trace = defaultdict(list)
    powers_w: dict[str, list[float]] = defaultdict(list)
    for sensor, reading in readings(path):
        kept = trace[sensor]
        powers_w[sensor] += [] if reading.power_w is None else [reading.power_w]
        if not kept or reading.time_s - kept[-1].time_s >= period_s:
            known_w = powers_w.pop(sensor)
            kept.append(reading._replace(power_w=sum(known_w) / len(known_w) if known_w else None))
    return dict(trace)
