"""A card for each system: its hardware, and its wiring in a form small enough to stand eight abreast."""

from collections import Counter
from typing import Any

from wattmark.figures import style
from wattmark.figures.topology import _arrange
from wattmark.figures.topology_text import Part, is_direct
from wattmark.publishing.poster.chart import MARKS
from wattmark.publishing.poster.words import clipped, counted, listed

MOST_CARDS = 8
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
        "Devices": listed(gpus, 3) or "No GPU" * bool(rows),
        "Host": ", ".join(filter(None, [system["cpu"], _gib(memory_gb) * bool(memory_gb)])),
        "Links": _wiring(rows),
        "Software": system["driver"] and f"Driver {system['driver']}",
    }
    return [(name, clipped(fact, 110)) for name, fact in facts.items() if fact]


def cards(systems: list[Part], topology: list[Part], summary: list[Part]) -> list[dict[str, Any]]:
    """Of the systems that have records. A system's row of systems.csv decides its colour."""
    made = []
    for index, system in enumerate(systems):
        origins = {row["origin"] for row in summary if row["system"] == system["system"]}
        if not origins:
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
                "facts": _hardware(system, rows),
                "fault": counted(fault_count, "wiring fault") * bool(fault_count),
                "diagram": _diagram(rows),
            }
        )
    return made
