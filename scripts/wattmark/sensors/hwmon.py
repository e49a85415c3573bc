"""What the sensors of the kernel's hwmon class share."""

import time
from pathlib import Path

from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo, read_number, read_text, screened

MOST_SOCKETS = 16


def monitors(sysfs: Path, *names: str) -> list[Path]:
    """The folders with these drivers' power files. Older drivers keep them in `device`."""
    found = []
    for monitor in sorted(sysfs.glob("class/hwmon/hwmon*"), key=lambda path: (len(path.name), path.name)):
        places = (monitor, monitor / "device")
        if any(read_text(place / "name") in names for place in places):
            found += [place for place in places if any(place.glob("power1_*"))][:1]
    return found


class PowerFile:
    """A file of microwatts that is quick to read."""

    def __init__(self, info: SensorInfo, path: Path) -> None:
        self.info = info
        self._path = path

    def read(self, with_counter: bool) -> Reading:
        power_w = read_number(self._path, 1e-6) or None
        error = "" if power_w else f"its {self._path.name} gives no power"
        return screened(self.info, Reading(time.monotonic(), power_w=power_w, error=error))
