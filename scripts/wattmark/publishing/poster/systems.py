"""A card for each system: its hardware, and its wiring in a form small enough to stand eight abreast."""

from collections import Counter
from typing import Any

from wattmark.figures import style
from wattmark.figures.topology import _arrange
from wattmark.figures.topology_text import Part, is_direct
from wattmark.publishing.captions import workload_title
from wattmark.publishing.poster.chart import MARKS
from wattmark.publishing.poster.words import clipped
from wattmark.publishing.words import counted, some_of

MOST_CARDS = 8
MOST_UNWIRED_GPUS = 16
TIMES = "\N{MULTIPLICATION SIGN}"


def _of(rows: list[Part], *kinds: str) -> list[Part]:
    return [row for row in rows if row["part"] in kinds]


def _box_text(part: Part) -> str:
    return part["name"].replace("numa", "NUMA ").removeprefix("gpu") if part["part"] != "switch" else "PCIe"


def _diagram(rows: list[Part]) -> dict[str, Any] | None:
    """In columns and levels, with the GPUs on level 0."""
    if not (parts := _of(rows, "host", "switch", "gpu")):
        return None
    places, pairs = _arrange(parts), _of(rows, "pair")
    hives = list(dict.fromkeys(part["hive"] for part in parts if part["hive"]))
    boxes = [
        {
            "kind": part["part"],
            "text": _box_text(part),
            "at": places[part["name"]],
            "parent": places.get(part["parent"]),
            "is_faulty": bool(part["finding"]),
            "hive": hives.index(part["hive"]) if part["hive"] else None,
        }
        for part in parts
    ]
    direct = list(filter(is_direct, pairs))
    widths = sorted({int(pair["lanes"] or 1) for pair in direct})
    switched = {pair[end] for pair in pairs if pair["link"] == "NVSwitch" for end in ("name", "peer")}
    return {
        "columns": 1 + max(column for column, _ in places.values()),
        "levels": 1 + max(level for _, level in places.values()),
        "boxes": boxes,
        "sockets": [places[part["name"]] for part in parts if part["name"].startswith("numa")],
        "arcs": [
            {
                "ends": sorted(places[pair[end]][0] for end in ("name", "peer")),
                "rank": widths.index(int(pair["lanes"] or 1)),
            }
            for pair in direct
        ],
        "switched": sorted(places[name][0] for name in switched),
    }


def _wiring(rows: list[Part]) -> str:
    gpus, pairs = _of(rows, "gpu"), _of(rows, "pair")
    if gpus and not gpus[0]["link"]:
        return "Wiring not recorded"
    links = [gpu["link"] + f" x{gpu['lanes']}" * bool(gpu["lanes"]) for gpu in gpus]
    links += sorted(pair["link"] for pair in pairs if is_direct(pair) or pair["link"] == "NVSwitch")
    if len(hives := {gpu["hive"] for gpu in gpus} - {""}) > 1:
        links.append(counted(len(hives), "hive"))
    if {pair["peer_access"] for pair in pairs} == {"false"}:
        links.append("no peer access")
    return ", ".join(dict.fromkeys(links))


def _gib(size_gb: float) -> str:
    """As memory is sold."""
    return f"{size_gb * 1e9 / 2**30:,.0f}\N{NO-BREAK SPACE}GiB"


def _hardware(system: dict[str, str], rows: list[Part]) -> list[tuple[str, str]]:
    models = Counter((gpu["description"], gpu["memory_gb"]) for gpu in _of(rows, "gpu"))
    gpus = [
        f"{count} {TIMES} {model}" + (f", {_gib(float(gb))}" if gb and "GB" not in model else "")
        for (model, gb), count in models.items()
    ]
    memory_gb = sum(float(host["memory_gb"] or 0) for host in _of(rows, "host"))
    facts = {
        "Devices": some_of(gpus, 3) or "No GPU",
        "Host": ", ".join(filter(None, [system["cpu"], _gib(memory_gb) * bool(memory_gb)])),
        "Links": _wiring(rows),
        "Software": system["driver"] and f"Driver {system['driver']}",
    }
    return [(name, clipped(fact, 110)) for name, fact in facts.items() if fact]


def _logged(system: Part, points: list[Part]) -> list[tuple[str, str]]:
    """Another tool's log says what ran, and little of the node."""
    counts = sorted({int(row["devices"]) for row in points if row["device_kind"] == "gpu"})
    work = some_of((workload_title(row["workload"], row["kind"]) for row in points), 3)
    facts = {
        "Devices": system["gpus"],
        "Host": system["cpu"],
        "Work": work + (f" on {some_of(map(str, counts))} GPU{'s' * (counts != [1])}" if counts else ""),
        "Software": some_of((row["engine"] for row in points if row["engine"]), 3),
        "Links": "Wiring not recorded",
    }
    return [(name, clipped(fact, 110)) for name, fact in facts.items() if fact]


def _unwired(points: list[Part]) -> dict[str, Any] | None:
    """As many GPUs as any run used."""
    count = max((int(row["devices"]) for row in points if row["device_kind"] == "gpu"), default=0)
    if not 0 < count <= MOST_UNWIRED_GPUS:
        return None
    box = {"kind": "gpu", "text": "", "parent": None, "is_faulty": False, "hive": None}
    boxes = [box | {"at": (column, 0)} for column in range(count)]
    return {"columns": count, "levels": 1, "boxes": boxes, "sockets": [], "arcs": [], "switched": []}


def diagram_key(shown: list[dict[str, Any]]) -> str:
    diagrams = [card["diagram"] for card in shown if card["diagram"]]
    boxes = [box for diagram in diagrams for box in diagram["boxes"]]
    sentences = {
        "Arcs are direct links, thicker with more lanes.": any(diagram["arcs"] for diagram in diagrams),
        "A hive's GPUs share a shade.": any(box["hive"] for box in boxes),
        "Red marks a fault.": any(box["is_faulty"] for box in boxes),
    }
    return " ".join(filter(sentences.get, sentences))


def cards(systems: list[Part], topology: list[Part], summary: list[Part]) -> list[dict[str, Any]]:
    """Of the systems that have records. A system's row of systems.csv decides its colour."""
    made = []
    for index, system in enumerate(systems):
        points = [row for row in summary if row["system"] == system["system"]]
        if not (origins := {row["origin"] for row in points}):
            continue
        rows = [row for row in topology if row["system"] == system["system"]]
        fault_count = sum(bool(row["finding"]) for row in rows)
        made.append(
            {
                "label": clipped(system["label"]),
                "colour": style.COLOURS[index % len(style.COLOURS)],
                "mark": MARKS[style.MARKERS[index % len(style.MARKERS)]],
                "origin": {"imported": "Imported", "imported measured": "Partly imported"}.get(
                    " ".join(sorted(origins)), ""
                ),
                "facts": _hardware(system, rows) if rows else _logged(system, points),
                "fault": counted(fault_count, "wiring fault") * bool(fault_count),
                "diagram": _diagram(rows) or _unwired(points),
            }
        )
    return made
