"""ACPI power meters. A server's is the whole node's. NVIDIA Grace has several, each for part of a socket."""

import re
from functools import partial
from pathlib import Path

from wattmark.records.model import Gpu
from wattmark.sensors.base import Found, Sensor, SensorInfo, read_number, read_text
from wattmark.sensors.hwmon import MOST_SOCKETS, PowerFile, monitors
from wattmark.sensors.polled import Connection, MeterError, PolledMeter
from wattmark.sensors.whole_node import NO_WHOLE_NODE

VOCABULARY = ("acpi", *(f"grace:socket{index}" for index in range(MOST_SOCKETS)))
SEVERAL = (
    f"{NO_WHOLE_NODE} ACPI: this node has several power meters, and nothing says what each covers. "
    "Give the system a `meter`."
)
# `CPU` and `SysIO` are parts of this one, and `Module` also holds the GPU.
_GRACE = re.compile(r"Grace Power Socket (\d+)")


class _Firmware(Connection):
    """The kernel asks the firmware, which may ask the node's controller and wait for it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "power1_average"

    def read_w(self) -> float:
        if (power_w := read_number(self._path, 1e-6)) is None:
            raise MeterError("its power1_average cannot be read")
        return power_w


def _averaging_s(folder: Path) -> float:
    return read_number(folder / "power1_average_interval", 1e-3) or 0


def find_sensors(sysfs: Path, gpus: list[Gpu]) -> Found:
    sensors: list[Sensor] = []
    of_the_node = []
    for folder in monitors(sysfs, "power_meter"):
        covers = read_text(folder / "power1_oem_info") or ""
        if grace := _GRACE.fullmatch(covers):
            name, title = f"grace:socket{grace[1]}", "Grace's ACPI meters"
            info = SensorInfo(name, "package", averaging_s=_averaging_s(folder), title=title)
            sensors.append(PowerFile(info, folder / "power1_average"))
        elif not re.search(r"socket \d", covers, re.I) and read_text(folder / "power1_is_battery") != "1":
            of_the_node.append(folder)
    if len(of_the_node) == 1:
        [folder], title = of_the_node, "the ACPI power meter"
        info = SensorInfo("acpi", "node", update_period_s=1, averaging_s=_averaging_s(folder), title=title)
        sensors.append(PolledMeter(info, partial(_Firmware, folder)))
    return sensors, [SEVERAL] if len(of_the_node) > 1 else []
