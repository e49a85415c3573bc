"""An AMD EPYC's sockets, from the driver amd_hsmp. They need no root, and stand in for RAPL."""

from pathlib import Path

from wattmark.records.model import Gpu
from wattmark.sensors.base import Found, SensorInfo
from wattmark.sensors.hwmon import MOST_SOCKETS, PowerFile, monitors

VOCABULARY = tuple(f"hsmp:socket{index}" for index in range(MOST_SOCKETS))
TITLE = "amd_hsmp, which leaves out the memory"


def find_sensors(sysfs: Path, gpus: list[Gpu]) -> Found:
    sockets = enumerate(monitors(sysfs, "amd_hsmp_hwmon", "amd_hsmp"))
    return [
        PowerFile(SensorInfo(f"hsmp:socket{index}", "package", title=TITLE), folder / "power1_input")
        for index, folder in sockets
    ], []
