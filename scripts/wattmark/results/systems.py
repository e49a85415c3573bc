"""A study's systems: their names, their hardware, and where their results came from."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from wattmark.records.model import Node
from wattmark.records.store import IMPORTED_SERIES, Run
from wattmark.results.grouping import grouped
from wattmark.study import config
from wattmark.study.placement import hardware_name
from wattmark.study.points import node_count
from wattmark.words import software_name

GPU_LIBRARIES = ("cuda", "cudnn", "hip", "rocm")  # in a record's `software`
# Measured here; from an archive; from another tool's log or a table; shipped with Wattmark.
SourceKind = Literal["measured", "archive", "log", "reference"]


@dataclass(frozen=True)
class Hardware:
    cpu: str | None = None
    gpus: str | None = None
    gpu_count: int | None = None
    driver: str | None = None
    sysfs_root: str | None = None


def _make(run: Run) -> object:
    node = run.record.node
    return node and (node.driver, node.cpu_model, *((gpu.name, gpu.power_limit_w) for gpu in node.gpus))


@dataclass(frozen=True, eq=False)
class System:
    name: str
    config: config.System
    runs: list[Run]  # of every series, oldest first
    # `compare` sets one value of each of these against another, as the same work.
    judged_axes: Collection[str] = field(default=(), kw_only=True)

    @cached_property
    def newest_series(self) -> int | None:
        return max((run.series for run in self.runs), default=None)

    @cached_property
    def by_node(self) -> dict[str, list[Run]]:
        """The runs that `each_node` made."""
        return {own[0].node: own for own in grouped(self.runs, lambda run: run.node) if own[0].node}

    @cached_property
    def is_fleet(self) -> bool:
        """Unless `each_node` has been turned off, and the system measured as a whole since."""
        measured = [run for run in self.runs if run.series != IMPORTED_SERIES]
        return bool(self.by_node and (self.config.each_node or not measured or measured[-1].node))

    def runs_in(self, series: int | None) -> list[Run]:
        """A fleet's nodes number their series separately, so its newest is each node's newest."""
        if self.is_fleet and series == self.newest_series:
            newest = {node: max(run.series for run in own) for node, own in self.by_node.items()}
            return [run for run in self.runs if run.node and run.series == newest[run.node]]
        return [run for run in self.runs if run.series == series]

    @cached_property
    def most_on_a_node(self) -> dict[str, int]:
        """By workload: the most devices that it has used on one node."""
        most: dict[str, int] = {}
        for point in (run.record.point for run in self.runs):
            if isinstance(devices := point.settings.get("devices"), int):
                most[point.workload] = max(most.get(point.workload, 1), devices // node_count(point))
        return most

    @cached_property
    def _telling_runs(self) -> list[Run]:
        """Those that describe the hardware as it is now: the last measured one, or else every import."""
        runs = self.runs_in(self.newest_series)
        if self.is_fleet:  # its usual node
            usual = Counter(map(_make, runs)).most_common(1)[0][0]
            runs = [run for run in runs if _make(run) == usual]
        return [run for run in runs if run.record.origin == "measured" and run.record.node][-1:] or runs

    @cached_property
    def node(self) -> Node | None:
        return next((run.record.node for run in reversed(self._telling_runs) if run.record.node), None)

    @cached_property
    def label(self) -> str:
        node = self.node
        if not self.config.label and node and self.name == hardware_name(node):
            return node.devices[0].name if node.devices else node.cpu_model
        return self.config.label or self.name

    @cached_property
    def hardware(self) -> Hardware:
        stated, count, node = stated_hardware(self._telling_runs), gpu_count(self._telling_runs), self.node
        if node is None:
            return Hardware(stated.get("cpu"), stated.get("gpus"), count or None, stated.get("driver"))
        is_measured = self._telling_runs[-1].record.origin == "measured"
        return Hardware(
            node.cpu_model or stated.get("cpu"),
            _listed(gpu.name for gpu in node.gpus) or stated.get("gpus"),
            count or (0 if is_measured else None),
            node.driver or stated.get("driver"),
            node.sysfs_root,
        )


@dataclass(frozen=True, eq=False)
class Source:
    """A system's results from one place. Those from another never join its curves or replace them."""

    system: System
    kind: SourceKind
    colour_index: int  # the same in every figure
    suffix: str = ""  # to follow the system's label

    @property
    def origin(self) -> str:
        return self.kind if self.kind in ("measured", "reference") else "imported"


def source_kind(run: Run) -> SourceKind:
    if run.record.origin == "measured":
        return "measured"
    return "log" if run.series == IMPORTED_SERIES else "archive"


def sources_of(systems: list[System]) -> dict[tuple[str, SourceKind], Source]:
    """A system's first source has the colour of its place in the study. Others get colours after those."""
    sources: dict[tuple[str, SourceKind], Source] = {}
    next_colour = len(systems)
    for place, system in enumerate(systems):
        present = set(map(source_kind, system.runs))
        order: tuple[SourceKind, ...] = ("measured", "archive", "log")
        for turn, kind in enumerate(kind for kind in order if kind in present):
            suffix = "" if kind == "measured" else " (imported)"
            if kind == "log" and "archive" in present:
                suffix = f", by another tool{suffix}"
            sources[system.name, kind] = Source(system, kind, next_colour if turn else place, suffix)
            next_colour += bool(turn)
    return sources


def gpu_count(runs: Iterable[Run]) -> int:
    """The most that any record shows, since an imported log may name only the GPUs that it used."""
    counts = [0]
    for record in (run.record for run in runs):
        counts.append(len(record.node.gpus) if record.node else 0)
        counts.append(len(record.imported.hardware.gpus) if record.imported else 0)
        is_sliced = record.node and any(device.is_slice for device in record.node.devices)
        devices = record.point.settings.get("devices")
        if record.point.settings.get("device_kind") == "gpu" and isinstance(devices, int) and not is_sliced:
            counts.append(devices // node_count(record.point))
    return max(counts)


def stated_hardware(runs: Iterable[Run]) -> dict[str, str]:
    """What imported logs say of their machine. Each knows a part, and they may disagree."""
    stated = [run.record.imported.hardware for run in runs if run.record.imported]
    found = {
        "cpu": _listed(hardware.cpu_model for hardware in stated),
        "gpus": _listed(name for hardware in stated for name in hardware.gpus),
        "driver": _listed(hardware.driver for hardware in stated),
    }
    return {key: text for key, text in found.items() if text}


def gpu_libraries(system: System) -> str:
    """CUDA 13.0, cuDNN 9.1: each version that a run of its newest series reported."""
    software = [run.record.software for run in system.runs_in(system.newest_series)]
    versions = {key: dict.fromkeys(own[key] for own in software if own.get(key)) for key in GPU_LIBRARIES}
    return _listed(f"{software_name(key)} {' and '.join(own)}" for key, own in versions.items() if own)


def cpu_settings(node: Node) -> str:
    """performance governor, SMT on"""
    smt = {True: "SMT on", False: "SMT off", None: ""}[node.has_smt]
    return _listed([node.cpu_governor and f"{node.cpu_governor} governor", smt])


def _listed(names: Iterable[str | None]) -> str:
    return ", ".join(dict.fromkeys(filter(None, names)))
