"""A card for each system: its hardware, and its wiring in a form small enough to stand eight abreast."""

from collections import Counter
from typing import Any

from wattmark.plots.looks import numbered_look, short
from wattmark.plots.topology import arrange, is_direct
from wattmark.results.results import Results
from wattmark.results.systems import System, cpu_settings, gpu_libraries
from wattmark.results.topology import Part, parts_of
from wattmark.words import clipped, counted, gibibytes, joined, sentences, software_name, some_of
from wattmark.workloads.base import PROGRAM_VERSION

MOST_CARDS = 8
MOST_VERSIONS = 3
MOST_UNWIRED_GPUS = 16
UNWIRED = "Wiring not recorded"


def _of(parts: list[Part], *kinds: str) -> list[Part]:
    return [part for part in parts if part.part in kinds]


def _diagram(parts: list[Part]) -> dict[str, Any] | None:
    """Places are columns and levels, with the GPUs on level 0."""
    boxes = _of(parts, "host", "switch", "gpu")
    if not _of(boxes, "gpu") and len(boxes) < 2:  # a lone host has no wiring
        return None
    # The GPUs of an imported system hang from no host, and stand in a row.
    places = arrange(boxes) or {part.name: (column, 0) for column, part in enumerate(boxes)}
    pairs = _of(parts, "pair")
    hives = list(dict.fromkeys(part.hive for part in boxes if part.hive))
    direct = list(filter(is_direct, pairs))
    lanes = sorted({pair.lanes or 1 for pair in direct})
    switched = {end for pair in pairs if pair.link == "NVSwitch" for end in (pair.name, pair.peer)}
    return {
        "boxes": [
            {
                "kind": part.part,
                "text": part.name.replace("numa", "NUMA ").removeprefix("gpu"),
                "at": places[part.name],
                "parent": places.get(part.parent),
                "is_faulty": bool(part.finding),
                "hive": hives.index(part.hive) if part.hive else None,
            }
            for part in boxes
        ],
        "arcs": [
            (sorted([places[pair.name][0], places[pair.peer][0]]), lanes.index(pair.lanes or 1))
            for pair in direct
        ],
        "switched": sorted(places[name][0] for name in switched),
    }


def _links(parts: list[Part]) -> str:
    gpus, pairs = _of(parts, "gpu"), _of(parts, "pair")
    links = [f"{gpu.link} x{gpu.lanes}" if gpu.lanes else gpu.link or UNWIRED for gpu in gpus]
    links += sorted(pair.link or "" for pair in pairs if is_direct(pair) or pair.link == "NVSwitch")
    if len(hives := {gpu.hive for gpu in gpus if gpu.hive}) > 1:
        links.append(counted(len(hives), "hive"))
    if {pair.peer_access for pair in pairs} == {False}:
        links.append("no peer access")
    return joined(*dict.fromkeys(links))


def _probed_facts(system: System, parts: list[Part]) -> list[str | None]:
    gpus = Counter(
        joined(gpu.description, "" if "GB" in gpu.description else gibibytes(1e9 * (gpu.memory_gb or 0)))
        for gpu in _of(parts, "gpu")
    )
    return [
        some_of((f"{count} \N{MULTIPLICATION SIGN} {gpu}" for gpu, count in gpus.items()), 3) or "No GPU",
        joined(system.hardware.cpu, gibibytes(1e9 * sum(host.memory_gb or 0 for host in _of(parts, "host")))),
        _links(parts),
        joined(system.hardware.driver and f"Driver {system.hardware.driver}", gpu_libraries(system)),
    ]


def _logged_facts(system: System, results: Results) -> list[str | None]:
    """Another tool's log says what ran, and little of the node."""
    own = [result for result in results.current if result.system is system]
    counts = some_of(map(str, sorted({result.devices for result in own if not result.is_cpu})))
    on_gpus = counts and ("on 1 GPU" if counts == "1" else f"on {counts} GPUs")
    work = sentences(some_of((result.title for result in own), 3), on_gpus)
    engines = some_of((software_name(result.get("engine")) for result in own if result.get("engine")), 3)
    return [system.hardware.gpus, system.hardware.cpu, work, engines, UNWIRED]


def _program_facts(system: System, results: Results) -> list[str]:
    """The versions of the user's programs, and the CPU's settings that they ran under."""
    own = [each for each in results.current if each.system is system and each.workload.is_users_program]
    versions = dict.fromkeys(
        short(f"{clipped(each.title, 30)}: {version}")
        for each in own
        if (version := each.record.software.get(PROGRAM_VERSION))
    )
    more = "The report has more versions." if len(versions) > MOST_VERSIONS else ""
    return [cpu_settings(system.node) if own and system.node else "", *list(versions)[:MOST_VERSIONS], more]


def card(system: System, results: Results) -> dict[str, Any]:
    parts, origins = parts_of(system, results.links), {run.record.origin for run in system.runs}
    facts = _probed_facts(system, parts) if parts else _logged_facts(system, results)
    facts += _program_facts(system, results)
    fleets = (fleet for fleet in results.fleets if fleet.system is system)
    facts[:0] = (f"{counted(len(fleet.members), 'node')}, each with:" for fleet in fleets)
    if not parts and (gpu_count := system.hardware.gpu_count or 0) <= MOST_UNWIRED_GPUS:
        parts = [Part("", "gpu", f"gpu{index}") for index in range(gpu_count)]
    fault_count = sum(bool(part.finding) for part in parts)
    origin = "Partly imported" if "measured" in origins else "Imported"
    return vars(numbered_look(results.systems.index(system))) | {
        "label": clipped(system.label),
        "origin": "" if origins == {"measured"} else origin,
        "facts": [clipped(fact, 110) for fact in facts if fact],
        "fault": counted(fault_count, "wiring fault") if fault_count else "",
        "diagram": _diagram(parts),
    }


def diagram_key(cards: list[dict[str, Any]]) -> str:
    diagrams = [card["diagram"] for card in cards if card["diagram"]]
    boxes = [box for diagram in diagrams for box in diagram["boxes"]]
    is_needed = {
        "Arcs are direct links, thicker with more lanes.": any(diagram["arcs"] for diagram in diagrams),
        "A hive's GPUs share a shade.": any(box["hive"] for box in boxes),
        "Red marks a fault.": any(box["is_faulty"] for box in boxes),
    }
    return sentences(*filter(is_needed.get, is_needed))
