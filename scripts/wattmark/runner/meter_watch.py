"""Watching meters for a few seconds, to see what each reads and how often that changes."""

import statistics
import time
from dataclasses import dataclass, field
from itertools import pairwise

from wattmark.records.trace import Reading
from wattmark.runner.sampler import PERIOD_S, polling
from wattmark.sensors.base import Sensor
from wattmark.sensors.polled import NO_ANSWER

LONGEST_WATCH_S = 12.0
ENOUGH_CHANGES = 5


@dataclass
class Watched:
    sensor: Sensor
    power_w: float | None = None  # its last reading
    error: str = NO_ANSWER  # empty if it worked at the end
    changes_s: list[float] = field(default_factory=list)
    _last: Reading | None = None

    def add(self, reading: Reading) -> None:
        self.error, last = reading.error, self._last
        if reading.power_w is None and reading.energy_j is None:
            return
        self.power_w = reading.power_w or self.power_w
        if last and (reading.power_w, reading.energy_j) == (last.power_w, last.energy_j):
            return
        self._last = reading
        if last:
            self.changes_s.append(reading.time_s)
            if reading.power_w is None and reading.energy_j is not None and last.energy_j is not None:
                self.power_w = (reading.energy_j - last.energy_j) / (reading.time_s - last.time_s)

    @property
    def period_s(self) -> float | None:
        gaps_s = [later - earlier for earlier, later in pairwise(self.changes_s)]
        return statistics.median(gaps_s) if gaps_s else None

    @property
    def is_known(self) -> bool:
        return len(self.changes_s) >= ENOUGH_CHANGES or self.error not in ("", NO_ANSWER)


def watch(sensors: list[Sensor]) -> list[Watched]:
    watched, end_s = list(map(Watched, sensors)), time.monotonic() + LONGEST_WATCH_S
    with polling(sensors):
        while time.monotonic() < end_s and not all(each.is_known for each in watched):
            time.sleep(PERIOD_S / 2)
            for each in watched:
                each.add(each.sensor.read(True))
    return watched
