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


def _why_no_sum(powers: dict[str, Power]) -> str | None:
    lacking = [host for host, power in powers.items() if power.node_w is None]
    if lacking:
        return f"No power for the job, since {some_of(lacking)} gave none."
    scopes = {power.scope: host for host, power in powers.items()}
    covers = "; ".join(f"{host}: {POWER_SCOPES[scope or '']}" for scope, host in scopes.items())
    return f"No power for the job, since its nodes' sensors differ ({covers})." if len(scopes) > 1 else None


def summed(powers: dict[str, Power]) -> Power:
    """By host, in the job's order."""
    parts, why_not = list(powers.values()), _why_no_sum(powers)
    has_any = any(power.node_w for power in parts)
    numbered = list(enumerate(parts, 1))
    return Power(
        node_w=None if why_not else _total(power.node_w for power in parts),
        scope=None if why_not else parts[0].scope,
        gpus_in_use_w=_total(power.gpus_in_use_w for power in parts),
        node_sensors=[]
        if why_not
        else [of_node(n, name) for n, own in numbered for name in own.node_sensors],
        in_use_sensors=[of_node(n, name) for n, own in numbered for name in own.in_use_sensors],
        notes=[*([why_not] if why_not and has_any else []), *_notes(powers)],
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
