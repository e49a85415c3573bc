"""Which systems a study has, and where each is measured."""

import fnmatch
import re
from collections.abc import Mapping
from typing import Literal

from wattmark import host_lists, paths
from wattmark.errors import UserError
from wattmark.records.model import Node
from wattmark.records.store import Store, load, member_name, parts_of_name
from wattmark.study import fleets
from wattmark.study.config import Study, System
from wattmark.validation import suggest

Where = Literal["here", "slurm", "elsewhere"]


def hardware_name(node: Node) -> str:
    """h100-80gb-hbm3, or cpu-amd-epyc-7742."""
    text = node.devices[0].name if node.devices else f"cpu {node.cpu_model}"
    text = re.sub(r"\((r|tm)\)|@.*|\d+-core|processor|^(nvidia|amd) |(?<= )cpu", "", text.lower())
    return "-".join(re.findall(r"[a-z0-9]+", text))[:64]


def _nodes(study: Study, name: str, system: System, this_node: Node) -> list[str]:
    """With `each_node: true` and no Slurm, a host joins the fleet by running the study."""
    nodes, host = fleets.nodes_of(name, system), this_node.host.partition(".")[0]
    is_open = system.each_node is True and not system.slurm and re.fullmatch(host_lists.HOST_PATTERN, host)
    if not is_open or any(host_lists.is_same_host(host, node) for node in nodes):
        return nodes
    return [*nodes, host] if _by_match(study, name, system, this_node)[0] == "here" else nodes


def systems_of(
    study: Study, this_node: Node, partitions: Mapping[str, list[str]] | None = None
) -> dict[str, System]:
    """With a fleet's nodes in its place. `partitions` has the nodes that Slurm lists for some fleets."""
    configured, systems = study.systems or {hardware_name(this_node): System()}, dict[str, System]()
    for name, system in configured.items():
        listed = (partitions or {}).get(name)
        nodes = listed or _nodes(study, name, system, this_node) if system.each_node else []
        systems |= dict.fromkeys([member_name(name, node) for node in nodes] or [name], system)
    for key, names in (("only", study.only), ("rerun", study.rerun)):
        for name in names:
            if not any(fleets.is_named(each, [name]) for each in systems):
                what = "system" if systems.keys() == configured.keys() else "system or node"
                raise UserError(f"{key}: there is no {what} named {name!r}. {suggest(name, configured)}")
    return systems


def mismatch(system: System, node: Node) -> str | None:
    """Why this node is not of that system, if it is not."""
    if system.match is None:
        return None
    host, gpu, hosts = system.match.host, system.match.gpu, (node.host, node.host.partition(".")[0])
    if host and not any(fnmatch.fnmatchcase(name.lower(), host.lower()) for name in hosts):
        return f"the host {node.host} does not match '{host}'"
    names = sorted({device.name for device in node.devices} or {gpu.name for gpu in node.gpus})
    if gpu and not (names and all(re.search(gpu, name, re.IGNORECASE) for name in names)):
        return f"{node.host} has {' and '.join(names) or 'no GPU'}, which does not match '{gpu}'"
    return None


def _is_only_imported(name: str) -> bool:
    folders = Store(paths.RESULTS).system_run_folders(name)
    origins = (run.record.origin for folder in folders for run in load([folder]).runs)
    return next(origins, None) == "imported" and "measured" not in origins


def place(study: Study, name: str, system: System, this_node: Node, with_slurm: bool) -> tuple[Where, str]:
    """Where the system is measured and, if elsewhere, why."""
    if study.only and not fleets.is_named(name, study.only):
        return "elsewhere", "it is not named by only="
    node = parts_of_name(name)[1]
    if system.each_node and not node:
        how = "add --profile slurm" if system.slurm else f"on each, match it or add --config only={name}"
        return "elsewhere", f"none of its nodes is known yet; to measure them, {how}"
    if system.slurm and with_slurm:
        return "slurm", ""
    if node:
        is_here = host_lists.is_same_host(node, this_node.host)
        return ("here", "") if is_here else ("elsewhere", f"this host is {this_node.host}")
    return _by_match(study, name, system, this_node)


def _by_match(study: Study, name: str, system: System, this_node: Node) -> tuple[Where, str]:
    if system.match and (system.match.gpu or system.match.host):
        why = mismatch(system, this_node)
        return ("elsewhere", why) if why else ("here", "")
    # Its entry may be there only for a label or a price, and this host is no likelier to be it than any.
    if study.systems and name not in study.only and _is_only_imported(name):
        return "elsewhere", f"its records are imported; to measure it on this host, add --config only={name}"
    if len(study.systems or {}) <= 1 or name in study.only:
        return "here", ""
    return "elsewhere", f"it has no `match`; to measure it on this host, add --config only={name}"
