"""HPE Cray's pm_counters: the whole node, and its CPUs and memory. They need no root."""

import time
from collections.abc import Callable
from pathlib import Path

from wattmark.records.model import Gpu, SensorKind
from wattmark.records.trace import Reading
from wattmark.sensors.base import Found, Sensor, SensorInfo, read_number, read_text, screened

# By the sensor's name: its kind, and how its files' names begin.
DOMAINS: dict[str, tuple[SensorKind, str]] = {
    "cray": ("node", ""),
    "cray:cpu": ("package", "cpu_"),
    "cray:memory": ("dram", "memory_"),
}
VOCABULARY = tuple(DOMAINS)
USUAL_SCAN_HZ = 10
STALE_AFTER = 10  # update periods


def _value(path: Path, unit: str) -> float | None:
    """Of a line such as `873 W 1734094386309238 us`. Older systems leave out the time."""
    words = (read_text(path) or "").split()
    return float(words[0]) if words[1:2] == [unit] and words[0].isdecimal() else None


class CrayCounter:
    def __init__(self, info: SensorInfo, folder: Path, prefix: str, clock: Callable[[], float]) -> None:
        self.info = info
        self._folder, self._prefix, self._clock = folder, prefix, clock
        self._freshness: str | None = None
        self._updated_s = 0.0

    def read(self, with_counter: bool) -> Reading:
        freshness, time_s = read_text(self._folder / "freshness"), self._clock()
        if freshness is None or freshness != self._freshness:
            self._freshness, self._updated_s = freshness, time_s
        if time_s - self._updated_s > STALE_AFTER * self.info.update_period_s:
            return Reading(time_s, error="its counters are not being updated (`freshness` stands still)")
        energy_j = _value(self._folder / f"{self._prefix}energy", "J") or None
        power_w = _value(self._folder / f"{self._prefix}power", "W") or None
        error = "" if energy_j or power_w else "its counters give no value"
        return screened(self.info, Reading(time_s, energy_j, power_w, error=error))


def find_counters(sysfs: Path, clock: Callable[[], float] = time.monotonic) -> list[Sensor]:
    folder = sysfs / "cray" / "pm_counters"
    period_s = 1 / (read_number(folder / "raw_scan_hz") or USUAL_SCAN_HZ)
    title = "HPE Cray's pm_counters"
    return [
        CrayCounter(
            SensorInfo(name, kind, update_period_s=period_s, has_coarse_counter=True, title=title),
            folder,
            prefix,
            clock,
        )
        for name, (kind, prefix) in DOMAINS.items()
        if any((folder / f"{prefix}{quantity}").exists() for quantity in ("energy", "power"))
    ]


def find_sensors(sysfs: Path, gpus: list[Gpu]) -> Found:
    return find_counters(sysfs), []
