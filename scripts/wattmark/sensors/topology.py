"""How this node is wired: its NUMA nodes, each GPU's way to the host, and what lies between each pair."""

import re
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import TypeVar

from wattmark.records.model import Attachment, Gpu, GpuPair, NumaNode, PcieKind, Topology
from wattmark.sensors import pci
from wattmark.sensors.base import Fabric, GpuSet, read_text

T = TypeVar("T")
_CPU_LIST = re.compile(r"\d{1,5}(-\d{1,5})?(,\d{1,5}(-\d{1,5})?)*")


def _numa_nodes(sysfs: Path) -> list[NumaNode]:
    folders = {int(path.name[4:]): path for path in sysfs.glob("devices/system/node/node[0-9]*")}
    nodes = []
    for index, folder in sorted(folders.items()):
        # One with no CPUs is a GPU's or an expander's memory.
        if _CPU_LIST.fullmatch(cpus := read_text(folder / "cpulist") or ""):
            total = re.search(r"MemTotal:\s*(\d+) kB", read_text(folder / "meminfo") or "")
            distances = map(int, (read_text(folder / "distance") or "").split())
            nodes.append(
                NumaNode(
                    index=index,
                    cpus=cpus,
                    memory_bytes=1024 * int(total[1]) if total else None,
                    distances=dict(zip(sorted(folders), distances, strict=False)),
                )
            )
    return nodes


def _attachment(sysfs: Path, gpu: Gpu, fabric: Fabric, numa_nodes: list[NumaNode]) -> Attachment:
    found = pci.attachment(sysfs, gpu)
    update: dict[str, object] = {
        "host_link": fabric.host_links.get(gpu.index, "pcie"),
        "nvlinks": fabric.nvlinks.get(gpu.index, 0),
        "hive": fabric.hives.get(gpu.index),
    }
    if found.numa_node is None and len(numa_nodes) == 1:
        update["numa_node"] = numa_nodes[0].index
    # A virtual machine's sysfs may hide or invent the link, while the card itself knows it.
    if widths := fabric.pcie_widths.get(gpu.index):
        now, most = widths
        update["pcie_card_width"] = max(most, found.pcie_card_width or 0)
        if not found.pcie_hop or now <= (found.pcie_width or now):
            update |= {"pcie_width": now, "pcie_hop": None}
    return found.model_copy(update=update)


def _between(first: Attachment, second: Attachment) -> PcieKind:
    if first.switches and second.switches and first.switches[0] == second.switches[0]:
        return "switch" if first.switches == second.switches else "switches"
    if first.numa_node is None or second.numa_node is None or not (first.root and second.root):
        return "unknown"
    if first.numa_node != second.numa_node:
        return "cross_numa"
    return "host_bridge" if first.root == second.root else "numa"


def _pair(first: Attachment, second: Attachment, fabric: Fabric) -> GpuPair:
    key = first.gpu_index, second.gpu_index
    link = fabric.links.get(key)
    return GpuPair(
        first=key[0],
        second=key[1],
        kind=link[0] if link else _between(first, second),
        lanes=link[1] if link else None,
        peer_access=fabric.peer_access.get(key),
    )


def find_topology(sysfs: Path, found: GpuSet) -> Topology:
    """Never raises: no measurement should be lost to a strange tree."""
    notes = []

    def attempt(what: str, read: Callable[[], T], otherwise: T) -> T:
        try:
            return read()
        except Exception as error:
            notes.append(f"{what} could not be read ({type(error).__name__}: {str(error)[:100]}).")
            return otherwise

    numa_nodes: list[NumaNode] = attempt("The NUMA nodes", lambda: _numa_nodes(sysfs), [])
    fabric = attempt("The links between the GPUs", found.fabric, None)
    attachments = attempt(
        "The PCI tree",
        lambda: [_attachment(sysfs, gpu, fabric or Fabric(), numa_nodes) for gpu in found.gpus],
        [Attachment(gpu_index=gpu.index) for gpu in found.gpus],
    )
    # With the fabric unknown, a pair's way over PCIe may not be the one that its data takes.
    pairs = [_pair(*two, fabric) for two in combinations(attachments, 2)] if fabric else []
    notes += fabric.notes if fabric else []
    return Topology(numa_nodes=numa_nodes, attachments=attachments, pairs=pairs, notes=notes)
