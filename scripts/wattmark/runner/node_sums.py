"""Adding a job's nodes up: their powers, their flags and their traces."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from wattmark.records.model import NodeShare, Power, Window
from wattmark.records.trace import TRACE_FILE, of_node, readings, trace_writer
from wattmark.words import POWER_SCOPES, some_of


def share_of(window: Window) -> NodeShare:
    return NodeShare(energy=window.energy, power=window.power, flags=window.flags)


def _total(parts: Iterable[float | None]) -> float | None:
    """A sum with a part missing is missing."""
    every = list(parts)
    return None if None in every else sum(filter(None, every))


def _notes(powers: dict[str, Power]) -> list[str]:
    """One that does not hold for every node names those that it holds for."""
    notes = []
    for note in dict.fromkeys(note for power in powers.values() for note in power.notes):
        hosts = [host for host, power in powers.items() if note in power.notes]
        notes.append(note if len(hosts) == len(powers) else f"On {some_of(hosts)}: {note}")
    return notes


def _sum_of(what: str, parts: dict[str, tuple[float | None, str | None]]) -> tuple[float | None, list[str]]:
    """From each host's watts and what they cover. With a note, if some have a number and there is no sum."""
    lacking = [host for host, (power_w, _) in parts.items() if power_w is None]
    if lacking:
        return None, [
            f"No {what} for the job, since {some_of(lacking)} gave none."
        ] if parts.keys() - lacking else []
    if len(hosts := {covers: host for host, (_, covers) in parts.items()}) > 1:
        listing = "; ".join(f"{host}: {covers}" for covers, host in hosts.items())
        return None, [f"No {what} for the job, since its nodes' sensors differ ({listing})."]
    return _total(power_w for power_w, _ in parts.values()), []


def summed(powers: dict[str, Power]) -> Power:
    """By host, in the job's order."""
    parts = list(powers.values())
    node_w, why_not = _sum_of(
        "power", {host: (own.node_w, POWER_SCOPES.get(own.scope or "")) for host, own in powers.items()}
    )
    whole_w, why_no_whole = _sum_of(
        "whole-node power", {host: (own.whole_node_w, own.whole_node_meter) for host, own in powers.items()}
    )
    numbered = list(enumerate(parts, 1))
    return Power(
        node_w=node_w,
        scope=parts[0].scope if node_w else None,
        gpus_in_use_w=_total(power.gpus_in_use_w for power in parts),
        node_sensors=[of_node(n, name) for n, own in numbered for name in own.node_sensors] if node_w else [],
        in_use_sensors=[of_node(n, name) for n, own in numbered for name in own.in_use_sensors],
        notes=[*why_not, *why_no_whole, *_notes(powers)],
        all_gpus_w=_total(power.all_gpus_w for power in parts),
        whole_node_w=whole_w,
        whole_node_meter=parts[0].whole_node_meter,
    )


def with_shares(window: Window, shares: dict[str, NodeShare]) -> Window:
    """The first node's window, made that of the whole job."""
    update: dict[str, object] = {"flags": sorted({flag for share in shares.values() for flag in share.flags})}
    if window.start_s is not None and not window.burst:
        power = summed({host: share.power for host, share in shares.items()})
        update |= {"power": power, "energy": [], "shares": list(shares.values())}
    return window.model_copy(update=update)


def node_trace_file(folder: Path, number: int) -> Path:
    return folder / (TRACE_FILE if number == 1 else f"node-{number}-{TRACE_FILE}")


def label_trace(path: Path, number: int, on_first_clock: Callable[[float], float] = float) -> None:
    """Makes a node's trace a part of the job's: its sensors get the node's number, and its times move."""
    draft = path.with_suffix(".draft")
    with trace_writer(draft, with_header=number == 1) as write:
        for sensor, reading in readings(path):
            step_s = None if reading.step_s is None else on_first_clock(reading.step_s)
            write(
                of_node(number, sensor),
                reading._replace(time_s=on_first_clock(reading.time_s), step_s=step_s),
            )
    draft.replace(path)


def join_traces(folder: Path, count: int) -> None:
    """Gzip files that follow each other are one gzip file."""
    with node_trace_file(folder, 1).open("ab") as whole:
        for path in (node_trace_file(folder, number) for number in range(2, count + 1)):
            with path.open("rb") as part:
                shutil.copyfileobj(part, whole)
            path.unlink()
