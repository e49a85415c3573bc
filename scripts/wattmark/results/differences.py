"""What differs between two sides, in hardware, in software, and in how their shared points were run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wattmark.records.model import Node, Record
from wattmark.results.pairing import Pair
from wattmark.results.result import Result
from wattmark.results.systems import gpu_count, stated_hardware
from wattmark.results.wiring import pair_kind
from wattmark.study.editions import EDITION
from wattmark.workloads.base import PROGRAM_VERSION, Role, Settings

Facts = Iterator[tuple[str, object]]
_STATED = {"gpus": ("hardware", "GPU"), "cpu": ("hardware", "CPU"), "driver": ("software", "driver")}
_NAMES = {
    "imported_from": "imported from",
    "device_kind": "device",
    "backend": "back end",
    "device_ids": "GPU indices",
    "numa_binding": "bound to NUMA nodes",
    "reading": "patterns",
    PROGRAM_VERSION: "program's version",
    "container": "image",
    "container_digest": "image digest",
}


@dataclass(frozen=True)
class Difference:
    group: str
    what: str
    a: str | None  # None: not set, or not recorded
    b: str | None


def _counted(names: Iterable[object]) -> str:
    return ", ".join(f"{count} x {name}" for name, count in Counter(filter(None, names)).items())


def _gib(size_bytes: int | None) -> str | None:
    return f"{size_bytes / 2**30:.0f} GiB" if size_bytes else None


def _hardware(node: Node) -> Facts:
    yield "GPU", _counted(gpu.name for gpu in node.gpus)
    yield "GPU slices", _counted(device.name for device in node.devices if device.is_slice)
    yield "GPU memory", _counted(_gib(gpu.memory_bytes) for gpu in node.gpus)
    yield "power limit", _counted(gpu.power_limit_w and f"{gpu.power_limit_w:.0f} W" for gpu in node.gpus)
    yield from {"CPU": node.cpu_model, "CPU cores": node.cpu_cores, "memory": _gib(node.memory_bytes)}.items()
    yield "CPU governor", node.cpu_governor
    yield "SMT", {True: "on", False: "off", None: None}[node.has_smt]
    yield "host", node.host
    if topology := node.topology:
        cards = topology.attachments
        yield "NUMA nodes", len(topology.numa_nodes)
        yield "PCIe width", _counted(f"{card.pcie_width} lanes" for card in cards if card.pcie_width)
        yield "PCIe speed", _counted(f"{card.pcie_top_gt_s:g} GT/s" for card in cards if card.pcie_top_gt_s)
        yield "NVLinks", _counted(card.nvlinks for card in cards)
        yield "links between GPUs", _counted(map(pair_kind, topology.pairs))


def _software(record: Record) -> Facts:
    if record.node:
        yield from {"driver": record.node.driver, "Linux": record.node.kernel}.items()
    yield from ((_NAMES.get(name, name), version) for name, version in record.software.items())
    # A series also holds the versions of libraries that a worker does not report, such as cuDNN.
    for key, version in record.conditions.items():
        name, is_of_a_workload, _ = key.partition(" of ")
        if is_of_a_workload and name != "image":
            yield name, version


def _facts(results: list[Result]) -> dict[tuple[str, str], str]:
    runs = list({sample.run.folder: sample.run for result in results for sample in result.samples}.values())
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for key, text in stated_hardware(runs).items():
        values[_STATED[key]].add(f"{gpu_count(runs)} x {text}" if key == "gpus" else text)
    for record in (run.record for run in runs):
        groups = {
            "hardware": [fact for node in record.every_node for fact in _hardware(node)],
            "software": _software(record),
            "environment": record.environment.items(),
            "protocol": {"origin": record.origin, "effort": record.effort}.items(),
        }
        for group, facts in groups.items():
            for what, value in facts:
                if value:
                    values[group, what].add(str(value))
    return {key: " / ".join(sorted(found)) for key, found in values.items()}


def _circumstances(result: Result) -> dict[tuple[str, str], str]:
    record = result.record
    settings: Settings = result.with_role(Role.PROTOCOL) | {"device_ids": record.device_ids, EDITION: None}
    settings.pop("axes", None)
    settings["numa_binding"] = "yes" if record.binding else None
    if settings.get("imported_from") == "table":
        settings.pop("protocol", None)  # only its point's key
    found = {("environment", f"env {name}"): str(value) for name, value in settings.pop("env", {}).items()}
    for axis, words in settings.pop("axis_values", {}).items():
        found["protocol", f"{{{axis}}} stands for"] = (
            " ".join(words) if isinstance(words, list) else str(words)
        )
    return found | {
        ("environment" if key == "setup" else "protocol", _NAMES.get(key, key)): str(value)
        for key, value in settings.items()
        if value
    }


def differences(a: list[Result], b: list[Result], pairs: list[Pair]) -> list[Difference]:
    """Of the workloads that both sides ran, if any: a framework that only one needed is no difference."""
    shared = {pair.a.result.name for pair in pairs if pair.b}
    compared = [[_facts([result for result in side if result.name in shared] or side) for side in (a, b)]]
    for pair in pairs:
        if pair.b and pair.a.result.card == pair.card:
            compared.append([_circumstances(pair.a.result), _circumstances(pair.b.result)])
    found = dict.fromkeys(
        Difference(*key, ours.get(key), theirs.get(key))
        for ours, theirs in compared
        for key in ours | theirs
        if ours.get(key) != theirs.get(key)
    )
    order = ["hardware", "software", "environment", "protocol"]
    return sorted(found, key=lambda difference: order.index(difference.group))
