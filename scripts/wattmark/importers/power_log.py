"""A log of power, whichever tool wrote it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wattmark.errors import UserError
from wattmark.records.model import Hardware, SensorKind

Column = NDArray[np.float64]


@dataclass(frozen=True)
class Samples:
    """One sensor's, in the file's order. NaN is a cell that has no number."""

    name: str  # as in a measured trace: gpu0, package, dram
    kind: SensorKind
    power_w: Column
    time_s: Column | None = None
    temperature_c: NDArray[np.floating[Any]] | None = None
    clock_mhz: NDArray[np.floating[Any]] | None = None

    @cached_property
    def mean_w(self) -> float | None:
        known_w = self.power_w[np.isfinite(self.power_w)]
        return float(known_w.mean()) if known_w.any() else None  # a sensor that only reads 0 is none


@dataclass(frozen=True)
class PowerLog:
    sensors: list[Samples]
    is_local: bool = False  # its times are a wall clock's of no stated zone, counted as if it were UTC
    hardware: Hardware = Hardware()  # noqa: RUF009 (it is frozen)
    second_dies: tuple[str, ...] = ()  # GPUs whose power is in the reading of the one before

    @classmethod
    def of_gpus(cls, sensors: list[Samples], hardware: Hardware, is_local: bool) -> "PowerLog":
        """An MI250 is two GPUs, and the first reports the power of both."""
        is_silent = [sensor.mean_w is None for sensor in sensors]
        if hardware.vendor == "amd" and is_silent == [False, True] * (len(sensors) // 2):
            return cls(sensors[::2], is_local, hardware, tuple(sensor.name for sensor in sensors[1::2]))
        return cls(sensors, is_local, hardware)

    def __post_init__(self) -> None:
        if all(sensor.mean_w is None for sensor in self.sensors):
            raise UserError("its power column holds no reading.")

    @property
    def mean_w(self) -> float | None:
        """A sum with a part missing is missing."""
        means_w = [sensor.mean_w for sensor in self.sensors]
        return None if None in means_w else sum(filter(None, means_w))

    @property
    def is_of_gpus(self) -> bool:
        return self.sensors[0].kind == "gpu"

    @cached_property
    def times_s(self) -> tuple[float, float] | None:
        """The first and the last."""
        clocks = [sensor.time_s for sensor in self.sensors if sensor.time_s is not None]
        if len(clocks) < len(self.sensors):
            return None
        return float(min(clock.min() for clock in clocks)), float(max(clock.max() for clock in clocks))

    @cached_property
    def identity(self) -> str:
        digest = hashlib.sha256()
        for sensor in self.sensors:
            for column in (sensor.power_w, sensor.time_s):
                digest.update(sensor.name.encode() + (b"" if column is None else column.round(3).tobytes()))
        return digest.hexdigest()[:12]

    @property
    def gpus(self) -> list[str]:
        names = [*(sensor.name for sensor in self.sensors if sensor.kind == "gpu"), *self.second_dies]
        return sorted(names, key=lambda name: int(name.removeprefix("gpu")))

    def notes(self) -> list[str]:
        silent = ", ".join(sensor.name for sensor in self.sensors if sensor.mean_w is None)
        dies = ", ".join(self.second_dies)
        return [
            *[f"There is no reading of {silent}, and so no sum over the GPUs."] * bool(silent),
            *[f"With no reading, {dies} count as the second dies of their cards."] * bool(dies),
        ]

    def facts(self) -> dict[str, Any]:
        def rounded(value: float | None) -> float | None:
            return None if value is None else round(value, 3)

        return {
            "status": "ok",
            "mean_power_w": rounded(self.mean_w),
            "power_scope": "gpu" if self.is_of_gpus else "cpu",
            "devices": len(self.gpus) or None,
            "sensors_w": {sensor.name: rounded(sensor.mean_w) for sensor in self.sensors},
            "samples": max(len(sensor.power_w) for sensor in self.sensors),
            "duration_s": rounded(self.times_s[1] - self.times_s[0]) if self.times_s else None,
            "clock": None if self.times_s is None else "local" if self.is_local else "utc",
            "gpus": self.hardware.gpus or None,
        }
