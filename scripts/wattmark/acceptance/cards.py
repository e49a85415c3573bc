"""Each card of a fleet, with what its runs recorded of it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from wattmark.records.model import Attachment, Gpu, GpuHealth, Node, Record, Topology
from wattmark.results.fleet import Member
from wattmark.results.grouping import grouped
from wattmark.results.peers import Peer

T = TypeVar("T", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Card:
    peer: Peer
    node: Node  # as its last run found it
    gpu: Gpu
    history: list[tuple[Record, GpuHealth]]

    @property
    def topology(self) -> Topology:
        return self.node.topology or Topology()

    @cached_property
    def attachment(self) -> Attachment:
        ours = (each for each in self.topology.attachments if each.gpu_index == self.gpu.index)
        return next(ours, None) or Attachment(gpu_index=self.gpu.index)

    @cached_property
    def at_work(self) -> list[tuple[Record, GpuHealth]]:
        """The part of its history in which it did timed work."""
        index = str(self.gpu.index)
        return [pair for pair in self.history if pair[0].windows and index in pair[0].device_ids.split(",")]

    def known(self, field: str) -> list[Any]:
        """A field of `GpuHealth`, from each run that could read it."""
        return [value for _, health in self.history if (value := getattr(health, field)) is not None]


def node_of(member: Member) -> Node | None:
    return next((run.record.node for run in reversed(member.runs) if run.record.node), None)


def cards_of(member: Member) -> Iterator[Card]:
    """Those that the node has now. A card that was replaced takes its errors with it."""
    runs = [run for run in member.runs if run.record.node]
    histories: dict[object, list[tuple[Record, GpuHealth]]] = {}
    for record in (run.record for run in runs):
        gpus = {gpu.index: gpu for gpu in record.node.gpus} if record.node else {}
        for health in (each for each in record.health if each.gpu_index in gpus):
            histories.setdefault(gpus[health.gpu_index].uuid or health.gpu_index, []).append((record, health))
    if node := node_of(member):
        for gpu in node.gpus:
            yield Card(Peer.card(runs[-1], gpu.index), node, gpu, histories.get(gpu.uuid or gpu.index, []))


def changed_slots(member: Member) -> list[str]:
    """The PCI addresses at which its runs found different cards, or different firmware."""
    gpus = (gpu for run in member.runs if run.record.node for gpu in run.record.node.gpus)
    return [
        own[0].pci_address
        for own in grouped(gpus, lambda gpu: gpu.pci_address)
        if own[0].pci_address
        if any(len({getattr(gpu, fact) for gpu in own} - {None}) > 1 for fact in ("uuid", "firmware"))
    ]


def commonest(values: Iterable[T | None]) -> list[T]:
    """Several, if they tie."""
    counts = Counter(value for value in values if value is not None)
    most = max(counts.values(), default=0)
    return [value for value, count in counts.items() if count == most]
