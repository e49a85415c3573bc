"""`each_node`: a system whose nodes are each measured by themselves.

Such a system is a fleet. To the planner and the runner, each of its nodes is a system of its own, named
h100/gpu07, with its own series. So nothing that happens to one node touches another.
"""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from wattmark import host_lists, paths
from wattmark.files import write_by_rename
from wattmark.records.store import Store, member_name, parts_of_name
from wattmark.study.config import Study, System

ROSTER_FILE = "nodes.txt"  # the partition's nodes, for `each_node: true`
OBSTACLE_FILE = "not-measured.txt"


def config_of(study: Study, name: str) -> System:
    """Of a stored system, or of a fleet's node."""
    return (study.systems or {}).get(parts_of_name(name)[0]) or System()


def listed_nodes(system: System) -> set[str] | None:
    """None unless the config lists them."""
    return set(host_lists.expand(system.each_node)) if isinstance(system.each_node, str) else None


def nodes_of(name: str, system: System, results: Path = paths.RESULTS) -> list[str]:
    """Those that the config lists, or else that Slurm last listed, or else that have been measured."""
    if isinstance(system.each_node, str):
        return list(host_lists.expand(system.each_node))
    store = Store(results)
    if system.each_node and system.slurm:
        with contextlib.suppress(FileNotFoundError, ValueError):
            return list(host_lists.expand((store.folder_of(name) / ROSTER_FILE).read_text(encoding="utf-8")))
    return store.nodes_of(name)


def note_roster(name: str, nodes: Iterable[str]) -> None:
    """So that a node which never ran is still missed, on a host that has no Slurm to ask."""
    listing = "".join(f"{node}\n" for node in nodes)
    write_by_rename(Store(paths.RESULTS).folder_of(name) / ROSTER_FILE, listing.encode())


def note_obstacle(name: str, why: str | None) -> None:
    """Why a fleet's node could not be measured, or None once it can. Other systems keep no such note."""
    if parts_of_name(name)[1]:
        file = Store(paths.RESULTS).folder_of(name) / OBSTACLE_FILE
        if why:
            write_by_rename(file, f"{why}\n".encode(errors="replace"))
        else:
            file.unlink(missing_ok=True)


def obstacle(store: Store, system: str, node: str) -> str:
    with contextlib.suppress(OSError):
        file = store.folder_of(member_name(system, node)) / OBSTACLE_FILE
        return file.read_text(encoding="utf-8", errors="replace").strip()
    return ""


def is_named(name: str, names: Iterable[str]) -> bool:
    """By `only` or `rerun`. h100/gpu07 is named by h100, h100/gpu[01-08] and gpu07."""
    system, node = parts_of_name(name)
    for each in names:
        fleet, _, hosts = each.rpartition("/")
        if each in (name, system):
            return True
        with contextlib.suppress(ValueError):
            if node and fleet in ("", system) and node in host_lists.expand(hosts):
                return True
    return False
