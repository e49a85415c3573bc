"""Reading an AMD GPU: amdgpu's hwmon files, and amdsmi's energy counter where ROCm provides it."""

import time
from pathlib import Path

from wattmark.records.trace import Reading
from wattmark.sensors.amd_smi import EnergyCounter
from wattmark.sensors.amd_smi import energy_counter as energy_counter
from wattmark.sensors.base import SensorInfo, read_number


def power_file(monitor: Path) -> Path | None:
    """Kernels give either name or both. A card's second die gives an error or 0."""
    return next(
        (monitor / name for name in ("power1_input", "power1_average") if read_number(monitor / name)), None
    )


class AmdSensor:
    def __init__(self, info: SensorInfo, monitor: Path, counter: EnergyCounter | None) -> None:
        self.info = info
        self._power = power_file(monitor)
        self._counter = counter
        self._clock = monitor / "freq1_input"
        # The junction, where there is a sensor for it, is what the card throttles on.
        stem = "temp2" if read_number(monitor / "temp2_input") else "temp1"
        self._temperature = monitor / f"{stem}_input"
        self._throttles_at_c = read_number(monitor / f"{stem}_crit", 1e-3)

    def read(self, with_counter: bool) -> Reading:
        energy_j = self._counter() if self._counter and with_counter else None
        time_s = time.monotonic()
        power_w = (read_number(self._power, 1e-6) or None) if self._power else None
        temperature_c = read_number(self._temperature, 1e-3)
        too_hot = temperature_c and self._throttles_at_c and temperature_c >= self._throttles_at_c
        return Reading(
            time_s,
            energy_j=energy_j,
            power_w=power_w,
            temperature_c=temperature_c,
            clock_mhz=read_number(self._clock, 1e-6),
            throttle="thermal" if too_hot else "",
            error="amdgpu gives no power for it" if power_w is None and self.info.has_power else "",
        )
