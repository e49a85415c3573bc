"""The plots of `collectives`: by ranks, and by the message's size with nccl-tests beside it."""

import re
from collections.abc import Iterator, Sequence

from wattmark.plots.looks import short
from wattmark.plots.model import Axis, Curve, KeyEntry, Lines, Panel, Plot
from wattmark.plots.panels import bars, in_sets, lines
from wattmark.plots.subject import Subject, Value, is_own, one_protocol_each
from wattmark.results.grouping import grouped
from wattmark.results.result import Result
from wattmark.words import counted, joined
from wattmark.workloads.collectives.declaration import COLLECTIVES, size_text
from wattmark.workloads.collectives.definition import title_of

SIZE = "message_bytes"
# The ladder of the recipe nccl-tests, whether its log was imported or its program was run.
THEIR_METRIC, THEIR_SIZE = "bus_gb_per_s", "bytes"
BUS_BANDWIDTH = "Bus bandwidth is as nccl-tests defines it."


def _collective(result: Result) -> str | None:
    """nccl-tests has a program for each, such as all_reduce_perf, whose name an import takes."""
    if result.get("collective") in COLLECTIVES:
        return str(result.get("collective"))
    texts = (result.name, *(result.get(axis) for axis in result.axes), result.get("command"))
    for text in (re.sub("[-_ ]", "", str(text).lower()) for text in texts):
        if len(found := [name for name in COLLECTIVES if name.replace("_", "") in text]) == 1:
            return found[0] if "alltoallv" not in text else None
    return None


def _size(value: Value) -> float:
    return value.result.position(SIZE) or value.result.position(THEIR_SIZE) or 0


def _of_nccl_tests(subject: Subject) -> list[Value]:
    rungs = (
        each for each in subject.study.shown if each.ladder == (THEIR_SIZE,) and each.median(THEIR_METRIC)
    )
    return [Value.of(each, THEIR_METRIC) for each in rungs if _collective(each)]


def _spans_nodes(result: Result) -> bool:
    return (result.position("nodes") or 1) > 1  # which an imported log has as an axis


def _key(result: Result, subject: Subject) -> str:
    is_ours = subject.has(result)
    details = (
        counted(result.devices, "rank" if result.is_cpu else "GPU"),
        f"{result.get('nodes')} nodes" if _spans_nodes(result) else "",
        "" if is_ours else "nccl-tests",
        *(f"{axis} {result.get(axis)}" for axis in result.axes_of("choice")),
        "" if result.get("type") in (None, "float") else result.get("type"),
    )
    return joined(short(result.label), joined(*details), joint=": ")


def _ladder_panels(subject: Subject, title: str, values: list[Value]) -> Iterator[Lines]:
    ladders = grouped(sorted(values, key=_size), lambda value: value.curve(SIZE, THEIR_SIZE))
    ladders.sort(key=lambda own: (not subject.has(own[0].result), own[0].result.devices))
    ticks = {2.0**power: size_text(2**power) for power in range(0, 40, 5)}
    for chosen in in_sets(ladders, lambda own: own[0].result):
        yield Lines(
            title=title,
            results=[value.result for own, _ in chosen for value in own],
            rows=[value.row for own, _ in chosen for value in own],
            key=[KeyEntry(_key(own[0].result, subject), look) for own, look in chosen],
            x=Axis("size of the message", True, (), ticks),
            y=Axis("bus bandwidth, GB/s"),
            curves=[Curve(look, [(_size(value), value.spread) for value in own]) for own, look in chosen],
        )


def sizes(subject: Subject) -> Plot:
    ours = one_protocol_each(subject.values("bus_bandwidth", SIZE), SIZE)
    theirs, panels = one_protocol_each(_of_nccl_tests(subject), THEIR_SIZE), list[Lines]()
    for name in COLLECTIVES:
        own, beside = ([each for each in side if _collective(each.result) == name] for side in (ours, theirs))
        if any(is_own(value.result) for value in own) and len(set(map(_size, [*own, *beside]))) > 1:
            is_split = len({_spans_nodes(value.result) for value in own}) > 1
            for spans in (False, True) if is_split else (None,):
                alike = [each for each in (*own, *beside) if spans in (None, _spans_nodes(each.result))]
                where = {None: "", False: "in one node", True: "across nodes"}[spans]
                panels += _ladder_panels(subject, joined(title_of(name), where), alike)
    has_theirs = not all(subject.has(result) for panel in panels for result in panel.results)
    notes = [
        BUS_BANDWIDTH,
        "nccl-tests calls the library directly, so it can be faster on small messages." if has_theirs else "",
    ]
    return Plot(
        "bus bandwidth against size", "The bus bandwidth against the size of the message.", panels, notes
    )


def _by_ranks(values: Sequence[Value], label: str) -> list[Panel]:
    """A panel for each collective and size."""
    unit = "ranks" if any(value.result.is_cpu for value in values) else "GPUs"
    x = Axis(unit, True, (), {value.result.devices: f"{value.result.devices:,}" for value in values})
    panels: list[Panel] = []
    for name in COLLECTIVES:
        for own in grouped((each for each in values if each.result.get("collective") == name), _size):
            if any(curve[1:] for curve in grouped(own, lambda value: value.curve("devices"))):
                panels += lines(own, "devices", (x, Axis(label)))
            else:
                panels.append(bars(own))
    return panels


def scaling(subject: Subject) -> Plot:
    values = [value for value in subject.headlines if value.result.headline.name == "bus_bandwidth"]
    caption = "The bus bandwidth of large messages. Ideally it stays level as ranks are added."
    return Plot("bus bandwidth, GB/s (higher is better)", caption, _by_ranks(values, "GB/s"), [BUS_BANDWIDTH])


def latency(subject: Subject) -> Plot:
    caption = (
        "The time of one collective on the smallest message, when they follow each other without a wait."
    )
    note = "It includes the time that PyTorch takes to launch one."
    return Plot(
        "latency, microseconds (lower is better)",
        caption,
        _by_ranks(subject.values("latency", SIZE), "us"),
        [note],
    )


PLOTS = {make.__name__: make for make in (scaling, sizes, latency)}
