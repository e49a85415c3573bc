"""An AMD card's error counters and links, from amdgpu's files in sysfs."""

import re
from pathlib import Path

from wattmark.records.model import Gpu
from wattmark.sensors import pci
from wattmark.sensors.amd_smi import xgmi_links_up
from wattmark.sensors.base import read_number, read_text
from wattmark.sensors.health import Counters, PcieLink

_MEMORY_BLOCK = 1  # the memory controller's bit in ras/features
_GENERATIONS = {2.5: 1, 5: 2, 8: 3, 16: 4, 32: 5, 64: 6}  # by GT/s


def _errors(file: Path, *kinds: str) -> int | None:
    """A block's file has a line for each kind: `ue: 0` is the uncorrected ones, and `ce: 0` the corrected."""
    counts = re.findall(rf"^(?:{'|'.join(kinds)}): *(\d+)", read_text(file) or "", re.MULTILINE)
    return sum(map(int, counts)) if counts else None


def _generation(port: Path, which: str) -> int | None:
    return _GENERATIONS.get(pci.speed_gt_s(port, which) or 0)


class AmdHealth:
    def __init__(self, sysfs: Path, gpu: Gpu, card: Path, monitor: Path) -> None:
        self._sysfs, self._gpu, self._card, self._monitor = sysfs, gpu, card, monitor

    def counters(self) -> Counters:
        ras = self._card / "ras"
        mask = re.search(r"feature mask: *(0x[0-9a-fA-F]+)", read_text(ras / "features") or "")
        # Newer drivers name a block's file aca_umc in the place of umc_err_count.
        blocks = (_errors(file, "ue") for pattern in ("*_err_count", "aca_*") for file in ras.glob(pattern))
        uncorrected = [count for count in blocks if count is not None]
        # A bad page is Reserved, Pending, or Failed to be reserved.
        pages = read_text(ras / "gpu_vram_bad_pages")
        states = re.findall(r": *([RPF]) *$", pages or "", re.MULTILINE)
        replays = read_number(self._card / "pcie_replay_count")
        of_links = (_errors(ras / name, "ue", "ce") for name in ("xgmi_wafl_err_count", "aca_xgmi_wafl"))
        link_errors = next((count for count in of_links if count is not None), None)
        return Counters(
            has_ecc=bool(int(mask[1], 16) & _MEMORY_BLOCK) if mask else None,
            uncorrected_errors=sum(uncorrected) if uncorrected else None,
            pending_remaps=None if pages is None else states.count("P"),
            failed_remaps=None if pages is None else states.count("F"),
            pcie_replays=None if replays is None else int(replays),
            links_up=xgmi_links_up(self._card.name),
            link_errors=None if link_errors is None else {0: link_errors},
        )

    def pcie_link(self) -> PcieLink:
        if not (edge := pci.edge_port(self._sysfs, self._gpu)):
            return PcieLink()
        fastest = [most for port in (edge, edge.parent) if (most := _generation(port, "max"))]
        return PcieLink(
            pci.link_width(edge, "current"),
            _generation(edge, "current"),
            pci.link_width(edge, "max"),
            min(fastest, default=None),
            read_number(self._card / "gpu_busy_percent"),
        )

    def throttles(self) -> tuple[str, ...]:
        return ("thermal",) if any(map(read_number, self._monitor.glob("temp[12]_crit"))) else ()
