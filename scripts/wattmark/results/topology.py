"""A system's node as a list of parts: its hosts, switches and GPUs, and the links between its GPUs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wattmark.records.model import Attachment, Node, Topology
from wattmark.results.links import Link, wiring_faults
from wattmark.results.systems import System
from wattmark.results.wiring import HOST_LINKS, pair_kind

NOT_PROBED = "These records hold no topology, so nothing is known of the wiring."


@dataclass(frozen=True)
class Part:
    host: str
    part: Literal["host", "switch", "gpu", "pair", "note"]
    name: str = ""
    parent: str = ""
    peer: str = ""  # a pair's second GPU
    description: str = ""
    cpus: str = ""
    memory_gb: float | None = None
    pci_address: str | None = None
    hive: str | None = None
    link: str | None = None
    lanes: int | None = None
    card_lanes: int | None = None
    nvlinks: int | None = None
    peer_access: bool | None = None
    finding: str = ""


def _gb(size_bytes: int | None) -> float | None:
    return round(size_bytes / 1e9, 1) if size_bytes else None


def _parts(node: Node, faults: dict[str, list[str]]) -> Iterator[Part]:
    topology, host = node.topology or Topology(notes=[NOT_PROBED]), node.host
    hosts = {f"numa{numa.index}": (numa.cpus, _gb(numa.memory_bytes)) for numa in topology.numa_nodes}
    attachments = {attachment.gpu_index: attachment for attachment in topology.attachments}
    below: dict[str, Part] = {}
    for gpu in node.gpus:
        name, attachment = f"gpu{gpu.index}", attachments.get(gpu.index) or Attachment(gpu_index=gpu.index)
        parent = f"numa{attachment.numa_node}" if f"numa{attachment.numa_node}" in hosts else "host"
        for switch in attachment.switches:
            below.setdefault(switch, Part(host, "switch", switch, parent, pci_address=switch))
            parent = switch
        is_pcie = attachment.host_link == "pcie"
        below[name] = Part(
            host,
            "gpu",
            name,
            parent,
            description=gpu.name,
            memory_gb=_gb(gpu.memory_bytes),
            pci_address=gpu.pci_address,
            hive=attachment.hive,
            link=HOST_LINKS[attachment.host_link] if node.topology else None,
            lanes=attachment.pcie_width if is_pcie else None,
            card_lanes=attachment.pcie_card_width if is_pcie else None,
            nvlinks=attachment.nvlinks or None,
            finding=" ".join(faults.get(name, [])),
        )
    if not hosts or any(part.parent == "host" for part in below.values()):
        hosts["host"] = "", None if hosts else _gb(node.memory_bytes)
    for name, (cpus, memory_gb) in hosts.items():
        yield Part(host, "host", name, description=node.cpu_model, cpus=cpus, memory_gb=memory_gb)
    yield from below.values()
    for pair in topology.pairs:
        first, second, kind = f"gpu{pair.first}", f"gpu{pair.second}", pair_kind(pair)
        yield Part(
            host, "pair", first, peer=second, link=kind, lanes=pair.lanes, peer_access=pair.peer_access
        )
    yield from (Part(host, "note", description=note) for note in topology.notes)


def parts_of(system: System, links: list[Link]) -> list[Part]:
    """Of the node that it last ran on, with a note for each fault of its series' other hosts."""
    if not (hosts := list(wiring_faults(system, links))):
        return []
    if system.is_fleet and system.node:  # its usual node is drawn, and each fault is told with its host
        hosts.append((system.node, {}))
    notes = [
        Part(node.host, "note", finding=f"On {node.host}, {line}")
        for node, faults in hosts[:-1]
        for lines in faults.values()
        for line in lines
    ]
    return [*notes, *_parts(*hosts[-1])]
