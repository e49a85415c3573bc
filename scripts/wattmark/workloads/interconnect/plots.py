"""The links' classes and maps, their bandwidth against the size of a transfer, and their latency."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from wattmark.plots.looks import Look, look_of, numbered_look, short
from wattmark.plots.model import Axis, Bar, Bars, Cell, Grid, KeyEntry, Lines, Plot
from wattmark.plots.panels import curve_along, left_out
from wattmark.plots.subject import Subject, Value
from wattmark.results.grouping import grouped
from wattmark.results.links import PATHS, Link, path_of
from wattmark.results.result import Result
from wattmark.results.spread import Spread
from wattmark.results.wiring import UNKNOWN
from wattmark.tables.hardware import link_row
from wattmark.tables.measurements import Row, result_row
from wattmark.words import bracketed, counted, number, some_of

METHODS = {"explicit": "explicit copy", "pageable": "explicit copy, pageable"}
METHODS |= {name: name for name in ("mapped", "managed", "prefetch")}
LOOKS = {method: numbered_look(index) for index, method in enumerate(METHODS)}
ONE_WAY, BOTH_WAYS = "\N{RIGHTWARDS ARROW}", "\N{EN DASH}"
MOST_CLASSES, MOST_FINDINGS, MOST_NAMED_PAIRS = 12, 8, 8


def _ends(result: Result) -> tuple[str, str]:
    return str(result.get("source")), str(result.get("target"))


def _end_order(name: str) -> tuple[bool, int, str]:
    return name.startswith("gpu"), len(name), name


def _bytes(result: Result) -> int:
    """0 where an imported log does not state it."""
    size = result.get("transfer_bytes")
    return size if isinstance(size, int) else 0


def _size_name(size_bytes: float) -> str:
    if size_bytes % 1e6 == 0 and size_bytes % (1 << 20):  # as other tools count
        return f"{size_bytes / 1e6:g} MB"
    units = {"GiB": 1 << 30, "MiB": 1 << 20, "KiB": 1 << 10, "B": 1}
    return next(
        (f"{size_bytes / unit:.4g} {name}" for name, unit in units.items() if size_bytes >= unit),
        "size not stated",
    )


def _rows(results: list[Result]) -> list[Row]:
    return [result_row(result) | result.case | {"label": result.label} for result in results]


@dataclass(frozen=True)
class Survey:
    """One contender's transfers, with those that gave no number, and its judged links."""

    label: str
    size_bytes: int  # of the largest
    results: list[Result]
    links: list[Link]

    def measured(self, metric: str) -> list[Result]:
        return [result for result in self.results if result.value and result.headline.name == metric]

    def kind(self, result: Result) -> str:
        """To follow the name of a link or of its path."""
        kinds = (link.kind for link in self.links if (link.source, link.target) == _ends(result))
        return bracketed(next((kind for kind in kinds if kind != UNKNOWN), ""))


def _surveys(subject: Subject) -> Iterator[Survey]:
    """Of today's config's point on the most GPUs, or else of the newest point."""
    transfers = [each for each in subject.own if each.get("source") and each.get("variant") in METHODS]
    for own in grouped((each for each in transfers if each.held_s is None), lambda each: each.contender):
        best = max(own, key=lambda each: (each.in_study and each.devices, each.record.started_at))
        ours = dict.fromkeys(each for each in own if each.point.key == best.point.key)
        links = [link for link in subject.study.links if link.result in ours]
        yield Survey(short(best.label), max(map(_bytes, ours)), list(ours), links)


def _together(results: list[Result]) -> Spread:
    """The median of their medians, and the range of all their repeats."""
    values = [result.value for result in results if result.value]
    ends = min(value.low for value in values), max(value.high for value in values)
    flags = frozenset(flag for value in values for flag in value.flags)
    return Spread(statistics.median(value.median for value in values), *ends, None, flags)


def _class_bar(links: list[Link]) -> Bar:
    first, ends = links[0], {(link.source, link.target) for link in links}
    names = [  # a pair of GPUs is named once if both of its directions are here
        (BOTH_WAYS if (target, source) in ends else ONE_WAY).join((source, target))
        for source, target in sorted(ends)
        if (target, source) not in ends or _end_order(source) < _end_order(target)
    ]
    members = ", ".join(names) if len(names) <= 2 else counted(len(links), "link")
    if first.path == PATHS[0] and len(names) <= MOST_NAMED_PAIRS:
        members = ", ".join(names).replace("gpu", "")
    how = "staged" if all("staged" in link.result.flags for link in links) else first.method
    kinds = some_of((link.kind for link in links if link.kind != UNKNOWN), 2)
    name = f"{first.path}, class {first.link_class} ({how})\n{kinds}".strip()
    spread = _together([link.result for link in links])
    return Bar(name, spread, f"{number(spread.median)}\n{members}", look_of(first.result.source))


def _classes(survey: Survey) -> Bars:
    links = sorted(survey.links, key=lambda link: (PATHS.index(link.path), link.link_class))
    classes = grouped(links, lambda link: (link.path, link.link_class))
    worst_first = sorted(links, key=lambda link: link.gb_s / (link.kind_gb_s or link.gb_s))
    faults = [*(link.wiring_fault for link in links), *(link.finding or "" for link in worst_first)]
    faults = list(dict.fromkeys(filter(None, faults)))
    hosts = {end for result in survey.results for end in _ends(result) if not end.startswith("gpu")}
    is_peers_only = not hosts and links[0].result.get("imported_from")  # another tool may leave the host out
    host_count = 0 if is_peers_only else max(len(hosts), 1)
    gpus, judged = links[0].result.devices, sum(link.is_slow is not None for link in links)
    count = gpus * (gpus - 1 + 2 * host_count)
    all_clear = f"No link was found slow or narrow: {judged} of {count} were judged."
    return Bars(
        title=f"{survey.label}, {_size_name(survey.size_bytes)}",
        results=[link.result for link in links],
        rows=list(map(link_row, links)),
        alarms=[*faults[:MOST_FINDINGS], left_out(len(faults[MOST_FINDINGS:]), "fault", "links.csv")],
        remarks=[
            all_clear if judged and not faults else "",
            "A link is judged only if others of its kind were measured too." if 0 < judged < count else "",
            left_out(sum(map(len, classes[MOST_CLASSES:])), "link", "links.csv"),
        ],
        axis=Axis("GB/s"),
        bars=list(map(_class_bar, classes[:MOST_CLASSES])),
    )


def link_classes(subject: Subject) -> Plot:
    caption = "Links grouped by their measured bandwidth. One that is slow for its kind is named."
    note = "Classes come from one-way measurements alone. A bar is their median, and its line spans them."
    return Plot(
        "link classes", caption, [_classes(survey) for survey in _surveys(subject) if survey.links], [note]
    )


def _map(survey: Survey, results: list[Result]) -> Grid:
    method = results[0].get("variant")
    ends = sorted({end for each in survey.results for end in _ends(each)}, key=_end_order)
    slow = {(link.source, link.target) for link in survey.links if link.is_slow and link.method == method}
    if results[0].get("mode") == "both_ways":
        slow |= {(target, source) for source, target in slow}
    cells = {
        _ends(each): Cell(
            each.median("bandwidth"),
            "staged" if "staged" in each.flags else "",
            bool(each.value and each.flags - {"staged"}),
            _ends(each) in slow,
        )
        for each in results
    }
    title = f"{survey.label}\n{METHODS[method]}, {_size_name(survey.size_bytes)}"
    return Grid(
        title=title,
        results=[each for each in results if each.value],
        rows=_rows(results),
        axis=Axis("GB/s", True),
        row_names=ends,
        column_names=ends,
        cells=cells,
    )


def link_map(subject: Subject, mode: str = "one_way") -> Plot:
    maps, absent = [], []
    for survey in _surveys(subject):
        large = [
            each for each in survey.results if each.get("mode") == mode and _bytes(each) == survey.size_bytes
        ]
        large.sort(key=lambda each: list(METHODS).index(each.get("variant")))
        for own in grouped(large, lambda each: each.get("variant")):
            if any(each.median("bandwidth") for each in own):
                maps.append(_map(survey, own))
            else:
                absent.append(f"{survey.label}, {METHODS[own[0].get('variant')]}: {own[0].notes}")
    cells = [cell for each in maps for cell in each.cells.values()]
    notes = [
        "From the row to the column." if mode == "one_way" else "The two directions are added up.",
        "Host memory is pinned, unless it is called pageable or is managed. The ranges are in the CSV file.",
        "A red frame marks a link that is slow for its kind." if any(cell.is_alarm for cell in cells) else "",
        "A dash has no number." if any(cell.value is None for cell in cells) else "",
    ]
    way = "one way" if mode == "one_way" else "both ways at once"
    caption = f"The bandwidth of each link, {way}, by each method of moving data."
    return Plot(f"bandwidth of each link, {way}", caption, maps, [*notes, *absent[:4]])


def _look(result: Result) -> Look:
    return replace(
        LOOKS[result.get("variant")], dash="dashed" if result.get("mode") == "both_ways" else "solid"
    )


def _ladders(survey: Survey) -> Iterator[Lines]:
    ticks = {2.0**power: _size_name(2**power) for power in range(10, 31, 5)}
    for link in grouped(sorted(filter(_bytes, survey.measured("bandwidth")), key=_bytes), _ends):
        ladders = [
            own for own in grouped(link, lambda each: (each.get("variant"), each.get("mode"))) if len(own) > 1
        ]
        looks = [_look(own[0]) for own in ladders]
        if results := [result for own in ladders for result in own]:
            yield Lines(
                title=f"{survey.label}\n{' to '.join(_ends(link[0]))}{survey.kind(link[0])}",
                results=results,
                rows=_rows(results),
                key=[KeyEntry(METHODS[method], look) for method, look in LOOKS.items() if look in looks],
                x=Axis("size of a transfer", True, ticks=ticks),
                y=Axis("GB/s", True),
                curves=[curve_along("transfer_bytes", map(Value.of, own), _look(own[0])) for own in ladders],
            )


def link_sizes(subject: Subject) -> Plot:
    panels = [panel for survey in _surveys(subject) for panel in _ladders(survey)]
    has_both = any(each.get("mode") == "both_ways" for panel in panels for each in panel.results)
    notes = [
        "One link of each kind. Copies follow each other without a wait, so small ones show the host's pace.",
        "Dashed: both ways at once, added up." if has_both else "",
    ]
    return Plot("bandwidth against size", "Bandwidth against the size of a transfer.", panels, notes)


def _latencies(survey: Survey) -> Bars:
    def name(result: Result) -> str:
        return f"{path_of(*_ends(result))}{survey.kind(result)}, {result.get('variant')}"

    results = sorted(survey.measured("latency"), key=name)
    spreads = [(own[0], _together(own)) for own in grouped(results, name)]
    bars = [
        Bar(name(first), spread, number(spread.median), LOOKS[first.get("variant")])
        for first, spread in spreads
    ]
    return Bars(
        title=survey.label, results=results, rows=_rows(results), axis=Axis("microseconds", True), bars=bars
    )


def link_latency(subject: Subject) -> Plot:
    panels = [_latencies(survey) for survey in _surveys(subject) if survey.measured("latency")]
    caption = "The time from asking for 256 bytes until the host knows that they have arrived."
    note = "Where a kind has several links, the mark is their median and the line spans them all."
    return Plot("latency of 256 bytes (lower is better)", caption, panels, [note])


PLOTS = {make.__name__: make for make in (link_classes, link_map, link_sizes, link_latency)}
PLOTS["link_map_both_ways"] = partial(link_map, mode="both_ways")
