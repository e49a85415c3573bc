"""A RAPL zone that has gone from sysfs. Unnoticed, the packages that remain would pass for the whole CPU."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from wattmark.records.model import Record, SensorEnergy
from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.machine import Machine

GONE = "earlier runs of the series had this RAPL zone, and it has gone"


@dataclass
class VanishedZone:
    info: SensorInfo

    def read(self, with_counter: bool) -> Reading:
        return Reading(time.monotonic(), error=GONE)


def _listings(host: str, record: Record) -> list[list[SensorEnergy]]:
    if record.nodes:
        places = [place for place, member in enumerate(record.nodes) if member.node.host == host]
        return [window.shares[place].energy for place in places for window in record.windows if window.shares]
    is_its = record.idle and record.node and record.node.host == host
    return [window.energy for window in record.windows] if is_its else []


def known_zones(host: str, series_records: list[Record]) -> list[SensorEnergy]:
    """A zone that has gone stays listed in each record, so this host's newest names them all."""
    listings = (listing for record in reversed(series_records) for listing in _listings(host, record))
    return [energy for energy in next(filter(None, listings), []) if energy.kind in ("package", "dram")]


def with_vanished_zones(machine: Machine, known: Iterable[SensorEnergy]) -> Machine:
    present = {sensor.info.name for sensor in machine.sensors}
    vanished = [
        VanishedZone(SensorInfo(zone.sensor, zone.kind)) for zone in known if zone.sensor not in present
    ]
    return replace(machine, sensors=[*machine.sensors, *vanished])
