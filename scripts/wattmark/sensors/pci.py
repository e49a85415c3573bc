"""A card's way to the host, from PCI's tree in sysfs."""

import re
from pathlib import Path

from wattmark.records.model import Attachment, Gpu
from wattmark.sensors.base import read_number, read_text

_ADDRESS = re.compile(r"([0-9a-f]{4,8}):([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])")
_ROOT = re.compile(r"pci[0-9a-f]{4,8}:[0-9a-f]{2}")
AMD_VENDORS = ("0x1002", "0x1022")
WIDEST = 32  # an unknown width reads as 0, 63 or 255


def sysfs_address(address: str | None) -> str | None:
    """NVML writes the domain in eight digits, and in capitals."""
    match = _ADDRESS.fullmatch((address or "").lower())
    return f"{int(match[1], 16):04x}:{match[2]}" if match else None


def device_folder(sysfs: Path, address: str) -> Path:
    return sysfs / "bus/pci/devices" / address


def link_width(device: Path, which: str) -> int | None:
    width = read_number(device / f"{which}_link_width")
    return int(width) if width and width <= WIDEST else None


def speed_gt_s(device: Path, which: str) -> float | None:
    speed = re.match(r"\d+(\.\d+)?", read_text(device / f"{which}_link_speed") or "")
    return float(speed[0]) if speed else None


def _is_emulated(port: Path) -> bool:
    """A hypervisor's switch claims one lane of the first generation, and carries whatever the card does."""
    return link_width(port, "max") == 1 and speed_gt_s(port, "max") == 2.5


def _way_up(sysfs: Path, gpu: Gpu) -> tuple[Path, Path, list[Path]] | None:
    """The card, the port at its edge, and the switches above that."""
    address = sysfs_address(gpu.pci_address)
    if not address or not (card := device_folder(sysfs, address).resolve()).is_dir():
        return None
    # Upwards: the card, then each switch's downstream and upstream port, then the root port.
    chain = [folder for folder in (card, *card.parents) if _ADDRESS.fullmatch(folder.name)]
    switches = chain[2::2]
    # Since Vega, an AMD card holds a switch, and the link inside it always reads as perfect.
    if gpu.vendor == "amd" and switches and read_text(switches[0] / "vendor") in AMD_VENDORS:
        return card, switches[0], switches[1:]
    return card, card, switches


def edge_port(sysfs: Path, gpu: Gpu) -> Path | None:
    way = _way_up(sysfs, gpu)
    return way[1] if way else None


def attachment(sysfs: Path, gpu: Gpu) -> Attachment:
    if not (way := _way_up(sysfs, gpu)):
        return Attachment(gpu_index=gpu.index)
    card, edge, switches = way
    hops = [edge, *(port for port in switches if not _is_emulated(port))]
    widths = {hop.name: width for hop in hops if (width := link_width(hop, "current"))}
    narrowest = min(widths, key=widths.__getitem__, default=None)
    numa_node = read_number(card / "numa_node")  # -1, which is no number here, if the firmware names none
    return Attachment(
        gpu_index=gpu.index,
        numa_node=None if numa_node is None else int(numa_node),
        root=next((name.removeprefix("pci") for name in card.parts if _ROOT.fullmatch(name)), None),
        switches=[port.name for port in reversed(switches)],
        pcie_width=widths[narrowest] if narrowest else None,
        pcie_card_width=link_width(edge, "max"),
        pcie_hop=None if narrowest == edge.name else narrowest,
        pcie_top_gt_s=speed_gt_s(edge, "max"),
    )
