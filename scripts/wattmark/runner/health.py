"""Each card's health over one run: its counters before and after, and its link and heat in between."""

import threading
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from wattmark.records.model import GpuHealth, Record
from wattmark.records.trace import TRACE_FILE, Reading, readings
from wattmark.sensors.health import Counters, HealthProbe, PcieLink
from wattmark.sensors.machine import Machine

T = TypeVar("T")

LINK_PERIOD_S = 1.0
BUSY_PERCENT = 50


def _read(ask: Callable[[], T], otherwise: T) -> T:
    """No measurement should be lost to a strange driver."""
    with suppress(Exception):
        return ask()
    return otherwise


def _of_known(choose: Callable[[list[Any]], Any], *values: Any) -> Any:
    known = [value for value in values if value is not None]
    return choose(known) if known else None


def _gain(before: int | None, after: int | None) -> int | None:
    """A counter that went back has been reset, and so has counted from 0."""
    return None if before is None or after is None else after - before if after >= before else after


@dataclass
class _Load:
    """A card's readings during the timed work."""

    count: int = 0
    clocks_mhz: tuple[float, int] = 0, 0  # a sum, and how many
    temperature_c: float | None = None
    throttles: Counter[str] = field(default_factory=Counter)

    def add(self, reading: Reading) -> None:
        self.count += 1
        if reading.clock_mhz:
            self.clocks_mhz = self.clocks_mhz[0] + reading.clock_mhz, self.clocks_mhz[1] + 1
        self.temperature_c = _of_known(max, self.temperature_c, reading.temperature_c)
        self.throttles.update(reading.throttle.split())


class _Card:
    def __init__(self, probe: HealthProbe) -> None:
        self._probe = probe
        self._before = _read(probe.counters, Counters())
        self._throttles: tuple[str, ...] = _read(probe.throttles, ())
        self._link = _read(probe.pcie_link, PcieLink())._replace(busy_percent=None)  # not yet our load

    def look_at_link(self) -> None:
        """Until it has been seen at its best, which for most cards is at once."""
        link = self._link
        if (link.width, link.generation) != (link.full_width, link.full_generation):
            pairs = zip(link, _read(self._probe.pcie_link, PcieLink()), strict=True)
            self._link = PcieLink(*(_of_known(max, *pair) for pair in pairs))

    def health(self, index: int, load: _Load | None) -> GpuHealth:
        before, after, link = self._before, _read(self._probe.counters, Counters()), self._link
        errors = [
            _gain(count, (after.link_errors or {}).get(n)) for n, count in (before.link_errors or {}).items()
        ]
        shares = {name: load.throttles[name] / load.count for name in self._throttles} if load else {}
        return GpuHealth(
            gpu_index=index,
            is_lost=before != Counters() == after,
            has_ecc=_of_known(min, before.has_ecc, after.has_ecc),
            uncorrected_errors=_of_known(max, before.uncorrected_errors, after.uncorrected_errors),
            pending_remaps=_of_known(max, before.pending_remaps, after.pending_remaps),
            failed_remaps=_of_known(max, before.failed_remaps, after.failed_remaps),
            pcie_replays=_gain(before.pcie_replays, after.pcie_replays),
            links_up=_of_known(min, before.links_up, after.links_up),
            links_down=_of_known(max, before.links_down, after.links_down),
            link_errors=_of_known(max, *errors),
            pcie_width=link.width,
            pcie_generation=link.generation,
            pcie_full_width=link.full_width,
            pcie_full_generation=link.full_generation,
            was_busy=(link.busy_percent or 0) >= BUSY_PERCENT,
            clock_mhz=round(load.clocks_mhz[0] / load.clocks_mhz[1]) if load and load.clocks_mhz[1] else None,
            temperature_c=load.temperature_c if load else None,
            thermal_share=shares.get("thermal"),
            hardware_slowdown_share=shares.get("hardware"),
        )


def _loads(machine: Machine, record: Record, trace: Path) -> dict[int, _Load]:
    """By GPU, for those in use."""
    in_use = record.device_ids.split(",")
    infos = (
        sensor.info for sensor in machine.sensors if sensor.info.kind == "gpu" and not sensor.info.source
    )
    indices = {info.name: info.gpu_indices[0] for info in infos if str(info.gpu_indices[0]) in in_use}
    timed = (each for each in record.windows if each.params.get("device_kind") != "cpu")
    spans_s = sorted((each.start_s, each.end_s) for each in timed if each.start_s is not None and each.end_s)
    loads: dict[int, _Load] = {}
    for sensor, reading in readings(trace) if spans_s and trace.exists() else ():
        place = bisect_right(spans_s, reading.time_s, key=lambda span: span[0])
        # A row of the energy counter alone says nothing of the card's state.
        has_state = reading.clock_mhz or reading.temperature_c
        if sensor in indices and has_state and place and reading.time_s <= spans_s[place - 1][1]:
            loads.setdefault(indices[sensor], _Load()).add(reading)
    return loads


@contextmanager
def _watching(cards: list[_Card]) -> Iterator[None]:
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(LINK_PERIOD_S):
            for card in cards:
                card.look_at_link()

    # A daemon, since a card that has hung may never answer.
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def with_health(measure: Callable[[], Record], machine: Machine, folder: Path) -> Record:
    """Makes the run, whose trace goes into `folder`."""
    if not (cards := [_Card(probe) for probe in machine.health]):
        return measure()
    with _watching(cards):
        record = measure()
    loads = _loads(machine, record, folder / TRACE_FILE)
    health = [card.health(index, loads.get(index)) for index, card in enumerate(cards)]
    return record.model_copy(update={"health": health})
