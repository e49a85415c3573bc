"""The protocol that every sensor follows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from wattmark.records.model import Device, FabricKind, Gpu, SensorKind
from wattmark.records.plausible import most_power_w
from wattmark.records.trace import Reading
from wattmark.sensors.health import HealthProbe

IMPOSSIBLE = "it gave an impossible reading"


@dataclass(frozen=True)
class SensorInfo:
    name: str
    kind: SensorKind
    gpu_indices: tuple[int, ...] = ()  # the GPUs that its power covers, its own first
    update_period_s: float = 0.1  # how often its values change
    averaging_s: float = 0  # over how long its power reading is averaged
    has_power: bool = True  # False where it only gives temperature and clock
    includes_cpu: bool = False  # an APU, or a superchip's module
    has_doubtful_counter: bool = False  # its power is believed where the two disagree
    has_stepped_counter: bool = False  # slow to read, and it moves only once in each update period
    power_limit_w: float | None = None
    has_coarse_counter: bool = False  # quick to read, but it too moves only once in each update period
    is_configured: bool = False  # it is a system's `meter`
    title: str = ""  # for messages, of one of Wattmark's own that is neither RAPL nor a GPU's

    @property
    def source(self) -> str:
        """What it comes from, as in `lab:socket0`, if it stands in for RAPL or for a GPU's own sensor."""
        return self.name.partition(":")[0] if ":" in self.name else ""

    @property
    def is_plugins(self) -> bool:
        return bool(self.source and not self.title)

    @property
    def most_w(self) -> float:
        return most_power_w(self.kind, self.power_limit_w)


class Sensor(Protocol):
    info: SensorInfo

    def read(self, with_counter: bool) -> Reading:
        """Never raises. An energy counter that is slow to read is left out unless asked for."""


# What a module's or a plugin's `find_sensors(sysfs, gpus)` gives: sensors, and notes on those it lacks.
Found = tuple[list[Sensor], list[str]]


def screened(info: SensorInfo, reading: Reading) -> Reading:
    """Without a power that the hardware cannot draw, such as amdgpu's 65535 W."""
    if reading.power_w is None or 0 <= reading.power_w <= info.most_w:
        return reading
    return reading._replace(power_w=None, error=f"{IMPOSSIBLE} of {reading.power_w:,.0f} W")


Pair = tuple[int, int]  # GPUs' indices, the lower first


@dataclass
class Fabric:
    """What a vendor's driver knows of its GPUs' links. What it does not know is left out."""

    links: dict[Pair, tuple[FabricKind, int | None]] = field(default_factory=dict)  # with their lanes
    peer_access: dict[Pair, bool] = field(default_factory=dict)
    host_links: dict[int, Literal["nvlink", "xgmi"]] = field(default_factory=dict)
    nvlinks: dict[int, int] = field(default_factory=dict)
    hives: dict[int, str] = field(default_factory=dict)
    pcie_widths: dict[int, tuple[int, int]] = field(default_factory=dict)  # now, and at most
    notes: list[str] = field(default_factory=list)  # faults that the driver itself reports


@dataclass
class GpuSet:
    """One vendor's GPUs on this node."""

    gpus: list[Gpu] = field(default_factory=list)
    devices: list[Device] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    driver: str | None = None
    processes: Callable[[int], set[int]] = lambda gpu_index: set()
    problem: str | None = None  # there are GPUs, and none can be used
    fabric: Callable[[], Fabric] = Fabric
    health: list[HealthProbe] = field(default_factory=list)  # one for each GPU


def read_text(path: Path) -> str | None:
    """A sysfs attribute that need not exist."""
    try:
        return path.read_text().strip()
    except OSError:
        return None


def read_number(path: Path, scale: float = 1) -> float | None:
    text = read_text(path)
    return int(text) * scale if text and text.isdecimal() else None
