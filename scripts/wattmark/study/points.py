"""Expanding a system's workloads into points."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

from wattmark.backends.nominal import AMD_BANDWIDTH_GB_S
from wattmark.errors import UserError
from wattmark.records.cases import case_text
from wattmark.records.model import Device, Node, Point, Record
from wattmark.study import gpu_sets
from wattmark.study.config import TOLERANCE_PERCENT, Study, System
from wattmark.validation import suggest, validated
from wattmark.workloads.base import Options, Program, Settings, Target, Variant, Workload
from wattmark.workloads.registry import built_in, named_workloads, users_program

# The setting by which `each_gpu` moves a one-GPU point: a GPU's index. The first card's point has none.
OTHER_CARD = "other_card"
# The setting of a point on several nodes. One on a single node has none.
NODES = "nodes"
# In a record's `software`: why another engine ran in the place of the study's.
REASON_KEY = "engine_reason"
MOST_RUNS = 10_000  # of a fleet's node, and of all other systems together
MOST_FLEET_RUNS = 50_000
ONE_METER = "a job on several nodes would count one node's power for each of them."
TOO_MANY_RUNS = (
    f"workloads: this study has more than {MOST_RUNS:,} runs, which is the limit. "
    "Shorten the lists, lower `repeats`, keep `each_gpu` to fewer workloads, or split the study."
)
TOO_MANY_FLEET_RUNS = TOO_MANY_RUNS.replace(f"{MOST_RUNS:,} runs", f"{MOST_FLEET_RUNS:,} runs over all nodes")


@dataclass(frozen=True)
class Entry:
    """A workload with one set of options. The config may list several for a workload."""

    name: str
    workload: Workload[Any]
    options: Options
    container: str | None
    each_gpu: bool = False
    tolerance_percent: float = TOLERANCE_PERCENT  # between its cards
    is_named: bool = True  # by the config. If not, it is here only as a part of the default study


@dataclass(frozen=True)
class Planned:
    point: Point
    entry: Entry
    variant: Variant
    target: Target
    devices: int
    is_bound: bool = False  # to the CPUs of its GPUs' NUMA nodes
    why_afresh: str | None = None  # why the point's earlier runs no longer count: see editions.py
    nodes: int = 1  # `devices` counts those of all of them

    @property
    def devices_per_node(self) -> int:
        return self.devices // self.nodes

    @property
    def starts_own_ranks(self) -> bool:
        return _starts_own_ranks(self.entry)

    @property
    def program(self) -> Program | None:
        return self.entry.workload.program(self.entry.options, self.point.settings)


def sections_of(study: Study) -> dict[str, Any]:
    """By workload. One that the config does not name has None."""
    return study.workloads or dict.fromkeys(built_in())


def workload_entries(study: Study, system_name: str, system: System) -> list[Entry]:
    sections = sections_of(study)
    for name in system.workloads.keys() - sections.keys():
        raise UserError(
            f"systems.{system_name}.workloads.{name}: the study has no such workload to override. "
            f"Add it under the top-level `workloads`. {suggest(name, sections)}"
        )
    entries = []
    for name, section in sections.items():
        key, override = f"workloads.{name}", system.workloads.get(name) or {}
        if override:
            key = f"systems.{system_name}.{key}"
        parts = section if isinstance(section, list) else [{} if section is None else section]
        if not parts or not all(isinstance(part, dict) for part in [*parts, override]):
            raise UserError(f"{key}: it should be a section of `key: value` lines.")
        is_named = section is not None or name in system.workloads
        ours = [_entry(study, system, name, part | override, key, is_named) for part in parts]
        _check_one_version_of_each_tool(study, ours, key)
        entries += ours
    return entries


def _entry(
    study: Study, system: System, name: str, section: dict[str, Any], key: str, is_named: bool
) -> Entry:
    is_users_program = bool(
        section.keys() & {"command", "metric", "metrics", "recipe"}
    )  # which may have a built-in's name
    if name not in named_workloads() and not is_users_program:
        raise UserError(
            f"{key}: no such built-in workload, and no `command` to run. {suggest(name, named_workloads())}"
        )
    workload = users_program() if is_users_program else named_workloads()[name]
    options = validated(workload.options_model, section, key)
    try:
        workload.check_options(options, study.defaults)
        options = workload.in_a_fleet(options) if system.each_node else options
    except ValueError as error:
        raise UserError(f"{key}.{error}.") from None
    if system.each_node and (options.nodes or system.nodes or [1]) != [1]:
        raise UserError(
            f"{key}: `nodes` asks for jobs on several nodes, and `each_node` measures each by itself. "
            "Set `nodes` to 1 for this system, and give the larger jobs a system of their own."
        )
    tool = workload.tool(options, study.defaults)
    # A system's image holds the study's engine, and need not hold one that the config never asked for.
    inherits = tool.uses_system_container and (is_named or tool.name == study.defaults.engine)
    container = options.container or (system.container if inherits else None)
    each_gpu = next(said for said in (options.each_gpu, system.each_gpu, study.each_gpu) if said is not None)
    return Entry(name, workload, options, container, each_gpu, study.tolerance, is_named)


def _check_one_version_of_each_tool(study: Study, entries: list[Entry], key: str) -> None:
    seen: dict[str, object] = {}
    for entry in entries:
        tool = entry.workload.tool(entry.options, study.defaults)
        if seen.setdefault(tool.name, (tool, entry.container)) != (tool, entry.container):
            raise UserError(
                f"{key}: its entries run different copies of {tool.name}, and a series holds one. "
                "Give them the same `container` and path, or make two systems."
            )


def target_of(system: System, node: Node | None) -> Target:
    """With no node yet, the best guess from the config."""
    if system.cpu_devices or (node and not node.devices):
        return Target(is_gpu=False)
    if node is None:
        return Target(is_gpu=True)
    gpu = node.gpus[node.devices[0].gpu_index]
    whole_gb_s = gpu.bandwidth_gb_s or AMD_BANDWIDTH_GB_S.get(gpu.architecture or "")
    bandwidth_gb_s = None if node.devices[0].is_slice else whole_gb_s
    return Target(True, gpu.vendor, gpu.architecture, node.devices[0].memory_bytes, bandwidth_gb_s)


def entries_on(study: Study, name: str, system: System, node: Node | None) -> list[Entry]:
    """Those that the config names, and those of the default study that suit this node."""
    gpus = 0 if system.cpu_devices else len(node.devices) * max(system.nodes or [1]) if node else None
    entries = workload_entries(study, name, system)
    return [entry for entry in entries if entry.is_named or entry.workload.joins_default_study(gpus)]


def _device_counts(study: Study, name: str, system: System, entry: Entry, node: Node | None) -> list[int]:
    if system.cpu_devices:
        return system.cpu_devices
    asked = entry.options.gpus or system.gpus
    listed = {len(indices) for indices in system.gpu_sets or []}
    if node is None:
        return asked or sorted({1, *listed})
    available = len(node.devices)
    if asked and max(asked) > available:
        key = f"workloads.{entry.name}.gpus" if entry.options.gpus else f"systems.{name}.gpus"
        raise UserError(
            f"{key}: it asks for {max(asked)} GPU(s), and {node.host} offers {available}. "
            f"Lower or remove it, or give {name} a `match` so that it is measured elsewhere."
        )
    if not (asked or listed or entry.each_gpu or entry.workload.sweeps_gpus(entry.options)):
        return [max(available, 1)]
    every = range(1, max(available, 1) + 1)
    usual = (n for n in every if study.effort == "full" or n.bit_count() == 1 or n == available)
    return asked or sorted({*usual, *listed})


def _starts_own_ranks(entry: Entry) -> bool:
    """A user's program that has its own `srun` or `mpirun`. Slurm then chooses its GPUs and CPUs."""
    return entry.workload.is_users_program and entry.workload.spans_nodes(entry.options, {})


def _layouts(system: System, entry: Entry, variant: Variant, counts: list[int]) -> list[tuple[int, int]]:
    """Nodes, and devices on each. One node takes every count, and several take the largest."""
    spans = entry.workload.spans_nodes(entry.options, variant.settings)
    asked = (entry.options.nodes or system.nodes or [1]) if spans else [1]
    return [(nodes, count) for nodes in asked for count in (counts if nodes == 1 else sorted(counts)[-1:])]


def _check_nodes(entry: Entry, study: Study, target: Target) -> None:
    workload, options = entry.workload, entry.options
    variants = workload.variants(options, study.defaults, target)
    if options.nodes not in (None, [1]) and not any(
        workload.spans_nodes(options, v.settings) for v in variants
    ):
        raise UserError(
            f"workloads.{entry.name}.nodes: with these settings it runs on one node. Remove the key. "
            "docs/several-nodes.md lists what can span nodes."
        )


def node_count(point: Point) -> int:
    """An axis of a user's program may have the same name, and is then the user's own affair."""
    count, axes = point.settings.get(NODES), point.settings.get("axes")
    return (
        count
        if isinstance(count, int) and count > 0 and not (isinstance(axes, dict) and NODES in axes)
        else 1
    )


def with_settings(point: Point, settings: Settings) -> Point:
    return Point(workload=point.workload, kind=point.kind, revision=point.revision, settings=settings)


def on_first_card(point: Point) -> Point:
    return with_settings(point, {key: value for key, value in point.settings.items() if key != OTHER_CARD})


def _on_other_cards(first: Planned, node: Node) -> Iterator[Planned]:
    """They are bound as the first is, or binding would pass for a difference between cards."""
    if first.devices == 1 and first.target.is_gpu and not first.variant.skip_reason:
        taken = devices_of(first, node)[0].gpu_index
        for index in sorted({device.gpu_index for device in node.devices} - {taken}):
            yield replace(first, point=with_settings(first.point, first.point.settings | {OTHER_CARD: index}))


def expand(study: Study, name: str, system: System, node: Node | None) -> list[Planned]:
    target = target_of(system, node)
    shared: dict[str, Any] = {"device_kind": "gpu" if target.is_gpu else "cpu"}
    # What is absent stays out, so that a key added in a later version leaves old points as they were.
    shared |= {key: value for key, value in (("env", system.env), ("setup", system.setup)) if value}
    entries, sets = entries_on(study, name, system, node), system.gpu_sets or []
    swept = (
        [*system.gpus, *(n for entry in entries for n in entry.options.gpus or [])] if system.gpus else None
    )
    gpu_sets.check(f"systems.{name}.gpu_sets", sets, swept, node)
    # Named as the table's column, so that it stays out of `params`, and a curve may span several sets.
    chosen = {len(indices): {"device_ids": ",".join(map(str, indices))} for indices in sets}
    planned: dict[str, Planned] = {}
    for entry in entries:
        offered = _device_counts(study, name, system, entry, node)
        counts = entry.workload.device_counts(entry.options, study.defaults, offered)
        _check_nodes(entry, study, target)
        is_placed = not _starts_own_ranks(entry)
        held = entry.options.model_dump(include={"duration_s"}, exclude_none=True)
        for variant in entry.workload.variants(entry.options, study.defaults, target):
            for nodes, count in _layouts(system, entry, variant, counts):
                if nodes > 1 and system.meter and (remedy := system.meter.remedy_for_several_nodes):
                    raise UserError(f"systems.{name}.meter: {ONE_METER} {remedy}.")
                which = chosen.get(count, {}) if is_placed else {}
                settings = {**variant.settings, **shared, **held, **which, "devices": nodes * count}
                settings |= {NODES: nodes} if nodes > 1 else {}
                if "env" in variant.settings:
                    settings["env"] = system.env | variant.settings["env"]
                # A user's program may count on all of the CPUs, so it is bound only when that is asked for.
                usually = not entry.workload.is_users_program or count in chosen
                can_be_bound = target.is_gpu and entry.workload.is_bound and is_placed
                is_bound = can_be_bound and (usually if system.numa_binding is None else system.numa_binding)
                if can_be_bound and is_bound != usually:
                    settings["numa_binding"] = is_bound
                point = Point(
                    workload=entry.name,
                    kind=entry.workload.kind,
                    revision=entry.workload.revision,
                    settings=settings,
                )
                own = Planned(point, entry, variant, target, nodes * count, is_bound, nodes=nodes)
                first = planned.setdefault(point.key, own)
                if node and entry.each_gpu and is_placed:
                    planned |= {other.point.key: other for other in _on_other_cards(first, node)}
                if len(planned) * study.repeats > MOST_RUNS:
                    raise UserError(TOO_MANY_RUNS)
    return list(planned.values())


def devices_of(planned: Planned, node: Node) -> list[Device]:
    """The GPUs that a point runs on, in the worker's order. Too few, if the node has lost one."""
    settings = planned.point.settings
    if (chosen := settings.get(OTHER_CARD, settings.get("device_ids"))) is None:
        return node.devices[: planned.devices_per_node] if planned.target.is_gpu else []
    by_index = {str(device.gpu_index): device for device in reversed(node.devices)}
    return [by_index[index] for index in str(chosen).split(",") if index in by_index]


def expand_as_last_measured(
    study: Study, name: str, system: System, records: list[Record]
) -> tuple[Node | None, list[Planned]]:
    """For a system that cannot be probed from here. `records` is oldest first."""
    node = next((record.node for record in reversed(records) if record.node), None)
    try:
        points = expand(study, name, system, node)
    except UserError:  # the config may have outgrown the node that it last ran on
        node, points = None, expand(study, name, system, None)
    # Where another engine last ran in the place of the study's, its points are the study's.
    newest = {
        record.point.workload: record
        for record in records
        if "engine" in record.point.settings and "container" not in record.software
    }
    for workload, record in newest.items():
        if REASON_KEY in record.software and not study.engine:
            moved = study.model_copy(update={"engine": record.point.settings["engine"]})
            points = [each for each in points if not _is_native(each, workload)]
            points += [each for each in expand(moved, name, system, node) if _is_native(each, workload)]
    return node, points


def _is_native(planned: Planned, workload: str) -> bool:
    return planned.point.workload == workload and not planned.entry.container


def describe(planned: Planned) -> str:
    settings = planned.point.settings
    words = [planned.point.workload, f"{planned.devices} {str(settings['device_kind']).upper()}"]
    if (chosen := settings.get(OTHER_CARD, settings.get("device_ids"))) is not None:
        words[-1] += f" ({chosen})"
    if planned.nodes > 1:
        words[-1] += f" on {planned.nodes} nodes"
    if isinstance(axes := settings.get("axes"), dict):
        words += [f"{name} {settings[name]}" for name in axes]
        settings = {key: value for key, value in settings.items() if key not in axes}
    words += [
        str(settings[key]) for key in ("engine", "backend", "model", "mode", "precision") if key in settings
    ]
    words += ["XLA"] if settings.get("xla") else []
    words += [f"batch {settings['batch_size']}"] if "batch_size" in settings else []
    if isinstance(cases := settings.get("cases"), list):
        words.append(f"{len(cases)} cases" if len(cases) > 1 else case_text(cast(Settings, cases[0])))
    words += [f"held for {settings['duration_s']:g} s"] if "duration_s" in settings else []
    return ", ".join([*words, *planned.variant.labels.values()])
