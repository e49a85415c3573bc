"""From values to panels. A panel holds one problem, and names all else in which its results differ."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from wattmark.plots.looks import REFERENCE_GREY, Look, look_of, numbered_look, short
from wattmark.plots.model import MOST_CURVES, Axis, Bar, Bars, Curve, KeyEntry, Lines
from wattmark.plots.subject import OF_THE_NUMBER, WHAT_RAN, Value, is_own
from wattmark.results.case import held_text, plain_text
from wattmark.results.grouping import grouped
from wattmark.results.ratios import precision_rank
from wattmark.results.result import Result
from wattmark.study.points import NODES
from wattmark.words import counted, joined, software_name
from wattmark.workloads.base import Role, Settings

MOST_PROBLEMS = 6
WIDEST_LINEAR_RANGE = 50
WIDEST_EVEN_STEPS = 16  # a wider range of GPUs, ranks or sizes is spread by its logarithm
UNLIKE = "Each bar is of its own problem or command, so they are not ranked."
Item = TypeVar("Item")


def left_out(count: int, noun: str, table: str = "summary.csv") -> str:
    return f"{table} has {counted(count, f'more {noun}')}." if count else ""


def each_system_first(items: Sequence[Item], result: Callable[[Item], Result], most: int) -> list[Item]:
    """`most` of them, or one for each system if that is more. Each system's first are preferred."""
    of_systems = grouped(items, lambda item: result(item).source)
    turns = sorted(
        ((turn, item) for own in of_systems for turn, item in enumerate(own)), key=lambda pair: pair[0]
    )
    return [item for _, item in turns[: max(most, len(of_systems))]]


def _plainest_first(problem: list[Value]) -> tuple[object, ...]:
    result = problem[0].result
    size = result.get("size")
    return result.get("mode") == "inference", precision_rank(result)[0], -size if isinstance(size, int) else 0


def problems(
    values: Iterable[Value], *within: str, most: int = MOST_PROBLEMS
) -> tuple[list[list[Value]], str]:
    """The values that may share a panel, in which the axes `within` vary; and a note on those left out.

    It keeps the problems that most of the study's systems share, and drops no system.
    """
    alike = grouped(
        values, lambda value: (value.result.key(Role.AXIS, but=(*within, *OF_THE_NUMBER)), value.unit)
    )
    found = sorted((own for own in alike if any(is_own(value.result) for value in own)), key=_plainest_first)
    sources = [{value.result.source for value in own if is_own(value.result)} for own in found]
    kept: list[int] = []
    for index in sorted(range(len(found)), key=lambda index: -len(sources[index])):
        if len(kept) < most or sources[index].difference(*(sources[other] for other in kept)):
            kept.append(index)
    return [found[index] for index in sorted(kept)], left_out(len(found) - len(kept), "setting")


def _settings(curve: Sequence[Result], hidden: Sequence[str]) -> Settings:
    settings = curve[0].with_role(*WHAT_RAN)
    if (
        "batch_size" in settings.keys() - curve[0].axes
    ):  # `auto` may settle on another size for each GPU count
        settings["batch_size"] = "/".join(dict.fromkeys(str(result.get("batch_size")) for result in curve))
    settings = {axis: settings[axis] for axis in curve[0].axes} | settings
    if "devices" in hidden and curve[0].nodes > 1:
        del settings[NODES]
    return {key: value for key, value in settings.items() if key not in (*hidden, *OF_THE_NUMBER)}


def _in_words(results: Sequence[Result], settings: Settings) -> str:
    settings = dict(settings)
    devices, held = settings.pop("devices", None), held_text(settings.pop("duration_s", None))
    settings["engine"] = settings.get("engine") and software_name(settings["engine"])
    gpus = counted(devices, "GPU") if devices and not any(result.is_cpu for result in results) else ""
    nodes = settings.pop(NODES, None) if results[0].nodes > 1 else None
    return joined(gpus, nodes and f"{nodes} nodes", plain_text(results[0].workload, settings), held)


def on_a_log_axis(values: Iterable[Value]) -> bool:
    medians = [value.spread.median for value in values] or [1]
    return max(medians) > WIDEST_LINEAR_RANGE * min(medians) > 0


def names(curves: Sequence[Sequence[Result]], *hidden: str) -> tuple[str, list[str]]:
    """Words for the settings that these curves share, and for each one's others."""
    each, firsts = [_settings(curve, hidden) for curve in curves], [curve[0] for curve in curves]
    differing = {key for own in each for key in own if any(other.get(key) != own[key] for other in each)}
    is_named = {key: firsts[0].role(key) != Role.WORK or key == "duration_s" for key in each[0]}
    shared = {key: value for key, value in each[0].items() if key not in differing and is_named[key]}
    lacks: dict[tuple[str, Any], str] = {("xla", False): "no XLA", ("xla", None): "XLA not stated"}
    lacks |= {("engine", None): "engine not stated", ("batch_size", None): "batch not stated"}
    return _in_words(firsts, shared), [
        joined(
            _in_words([first], {key: value for key, value in own.items() if key in differing}),
            *(words for (key, value), words in lacks.items() if key in differing and own.get(key) is value),
        )
        for first, own in zip(firsts, each, strict=True)
    ]


def bars(values: Sequence[Value], is_log: bool = False) -> Bars:
    title, details = names([[value.result] for value in values])
    labels = [short(value.result.label) for value in values]
    if len(set(labels)) == 1 and all(details):
        title, labels = joined(labels[0], title, joint=": "), [""] * len(labels)
    return Bars(
        title=title,
        results=[value.result for value in values],
        rows=[value.row for value in values],
        axis=Axis(values[0].unit, is_log),
        bars=[
            Bar(joined(label, detail), value.spread, value.words, look_of(value.result.source))
            for value, label, detail in zip(values, labels, details, strict=True)
        ],
    )


def axis_along(label: str, setting: str, values: Iterable[Value], is_log: bool = False) -> Axis:
    """With a tick at each value of the setting."""
    return Axis(label, is_log, (), {at: f"{at:,}" for value in values if (at := value.result.get(setting))})


def devices_word(results: Iterable[Result]) -> str:
    """What a scaling curve counts. On CPUs that is nodes."""
    every = list(results)
    if not any(result.is_cpu and result.nodes > 1 for result in every):
        return "GPUs"
    return "nodes" if all(result.is_cpu for result in every) else "GPUs or CPU nodes"


def devices_axis(values: Sequence[Value], is_log: bool = False) -> Axis:
    results = [value.result for value in values]
    ticks = {float(result.devices): f"{result.devices:,}" for result in results}
    return Axis(devices_word(results), is_log or is_wide(results), (), ticks)


def _beyond_one_node(results: Sequence[Result], along: str) -> tuple[float, float] | None:
    """The stretch of GPU counts that takes several nodes, where that is the same for all of the results."""
    sizes = {result.devices_per_node for result in results if result.nodes > 1}
    if along != "devices" or len(sizes) != 1 or any(result.is_cpu for result in results):
        return None
    size, most = sizes.pop(), max(result.devices for result in results)
    return (size, most) if all(result.devices_per_node <= size for result in results) else None


def is_wide(results: Sequence[Result]) -> bool:
    """Whether the counts within one node would crowd together on an even axis."""
    counts = [result.devices for result in results]
    return any(result.nodes > 1 for result in results) and max(counts) > WIDEST_EVEN_STEPS * min(counts)


def _node_size(curve: Sequence[Value], along: str) -> str:
    last = curve[-1].result
    is_told = along == "devices" and last.nodes > 1 and (last.devices_per_node > 1 or not last.is_cpu)
    return f"{counted(last.devices_per_node, 'rank' if last.is_cpu else 'GPU')} a node" if is_told else ""


def curve_along(setting: str, values: Iterable[Value], look: Look) -> Curve:
    return Curve(look, [(value.result.get(setting), value.spread) for value in values])


def roof_curve(look: Look, gb_s: float | None, gflop_s: float | None, span: tuple[float, float]) -> Curve:
    """Over a span of arithmetic intensities. Either peak may be missing."""
    ridge = [gflop_s / gb_s] if gb_s and gflop_s else []
    points = ((x, min(x * (gb_s or math.inf), gflop_s or math.inf)) for x in sorted([*span, *ridge]))
    return Curve.through(
        Look(look.colour, "", look.dash, look.width_pt), *(points if gb_s or gflop_s else ())
    )


def in_sets(
    items: Sequence[Item], result: Callable[[Item], Result], way: Callable[[Item], str] = lambda _: ""
) -> Iterator[list[tuple[Item, Look]]]:
    """Few enough for each to be found in a panel, with a look of its own. References stand in every set.

    Those that ran in one `way` are kept together.
    """
    sources = grouped((item for item in items if is_own(result(item))), lambda item: result(item).source)
    ours = [(item, look_of(result(item).source, turn)) for own in sources for turn, item in enumerate(own)]
    references = enumerate(item for item in items if not is_own(result(item)))
    cited = [(item, Look(REFERENCE_GREY, numbered_look(index).marker)) for index, item in references]
    if len(ours) > MOST_CURVES:
        ours = [each for alike in grouped(ours, lambda each: way(each[0])) for each in alike]
    size = math.ceil(len(ours) / math.ceil(len(ours) / MOST_CURVES))
    return (ours[first : first + size] + cited for first in range(0, len(ours), size))


def _curve_order(result: Result) -> tuple[int, str, bool]:
    """So that a system's dashes mean the same in every panel."""
    return result.source.colour_index, result.get("engine") or "", bool(result.get("xla"))


def side_by_side(problems: Sequence[Sequence[Value]], is_log: bool = False) -> list[Bars]:
    """A panel for each problem. Those with a lone bar share one, which says that they are not alike."""
    lone = [own[0] for own in problems if len(own) == 1]
    panels = [bars(own, is_log) for own in problems if len(own) > 1]
    for own in grouped(lone, lambda value: value.unit):
        panels.append(replace(bars(own, is_log), remarks=[UNLIKE] if own[1:] else []))
    return panels


def lines(
    values: Sequence[Value],
    along: str,
    axes: tuple[Axis, Axis],
    draw: Callable[[list[Value], Look], list[Curve]] | None = None,
    detail: Callable[[list[Value]], str] = lambda _: "",
    own_look: Callable[[Value], Look | None] = lambda _: None,
) -> Iterator[Lines]:
    """`draw` turns one curve's values into lines, if one plain line will not do. `detail` adds to its key.

    `own_look` may give a curve another look than its system's.
    """
    curves = grouped(
        sorted(values, key=lambda value: value.result.position(along) or 0), lambda value: value.curve(along)
    )
    title, ways = names([[value.result for value in curve] for curve in curves], along)
    named = sorted(zip(curves, ways, strict=True), key=lambda each: _curve_order(each[0][0].result))
    for usual in in_sets(named, lambda each: each[0][0].result, lambda each: each[1]):
        chosen = [((own, way), own_look(own[0]) or look) for (own, way), look in usual]
        drawn = [
            draw(own, look) if draw else [curve_along(along, own, look)]
            for (own, _), look in reversed(chosen)
        ]
        first, *others = (way for (_, way), _ in chosen)
        shared = first if all(way == first for way in others) else ""  # by this part of a split panel
        texts = [
            joined("" if shared else way, _node_size(own, along), detail(own)) for (own, way), _ in chosen
        ]
        results = [value.result for (own, _), _ in chosen for value in own]
        shaded = _beyond_one_node(results, along)
        yield Lines(
            title=joined(title, shared),
            results=results,
            shaded=shaded,
            remarks=["Shaded: on several nodes."] if shaded else [],
            rows=[value.row for (own, _), _ in chosen for value in own],
            key=[
                KeyEntry(joined(short(own[0].result.label), text, joint=": "), look)
                for ((own, _), look), text in zip(chosen, texts, strict=True)
            ],
            x=axes[0],
            y=axes[1],
            curves=[curve for own in drawn for curve in own],  # the study's own lie on top of references
        )
