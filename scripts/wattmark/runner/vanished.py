"""A RAPL zone that has gone from sysfs. Unnoticed, the packages that remain would pass for the whole CPU."""

import time
from dataclasses import dataclass, replace

from wattmark.records.model import Record
from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.machine import Machine

GONE = "earlier runs of the series had this RAPL zone, and it has gone"


@dataclass
class VanishedZone:
    info: SensorInfo

    def read(self, with_counter: bool) -> Reading:
        return Reading(time.monotonic(), error=GONE)


def with_vanished_zones(machine: Machine, series_records: list[Record]) -> Machine:
    """A zone that has gone stays listed in each record, so this host's newest names them all."""
    listings = (
        window.energy
        for record in reversed(series_records)
        if record.idle and record.node and record.node.host == machine.node.host
        for window in record.windows
    )
    present = {sensor.info.name for sensor in machine.sensors}
    vanished = [
        VanishedZone(SensorInfo(energy.sensor, energy.kind))
        for energy in next(filter(None, listings), [])
        if energy.kind in ("package", "dram") and energy.sensor not in present
    ]
    return replace(machine, sensors=[*machine.sensors, *vanished])
