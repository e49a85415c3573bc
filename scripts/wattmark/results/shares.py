"""A system's measured limits of arithmetic, memory and links, and the share of them that work reaches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from wattmark.results.case import plain_text
from wattmark.results.grouping import grouped
from wattmark.results.headlines import quotable
from wattmark.results.limits import BANDWIDTH, COMPUTE, bound_of, roofs
from wattmark.results.links import PATHS
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.results.spread import Spread
from wattmark.words import joined

LimitKind = Literal["arithmetic", "memory", "links"]
VECTOR_PRECISIONS = ("fp64", "fp32")
MEMORY_BANDWIDTH = "memory bandwidth"
PAST_ITS_LIMIT_PERCENT = 110  # work that is so much faster, as from a cache, is not bound by that limit


@dataclass(frozen=True)
class Limit:
    kind: LimitKind
    name: str  # to stand in a sentence: `fp64 arithmetic`
    method: str
    result: Result
    metric: str
    per_s: float = 0  # in operations or bytes
    nominal: float | None = None  # in its metric's unit
    precision: str | None = None
    is_a_workload: bool = False  # such as the multiplication of matrices, which has results of its own

    @property
    def value(self) -> Spread:
        value = self.result.metrics[self.metric].value
        assert value
        return value

    @property
    def unit(self) -> str:
        return self.result.metrics[self.metric].unit.text

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for the same measurement of two systems."""
        return self.name, self.method, self.result.is_cpu, self.unit


@dataclass(frozen=True)
class Share:
    result: Result
    percent: Spread
    kind: str  # of the limit
    of: str  # to follow `68% of`
    rests_on: tuple[Result, ...] = ()


def past_the_limit(shares: Iterable[Share]) -> str:
    """A sentence for wherever such a share is quoted."""
    if all(round(share.percent.median) <= 100 for share in shares):
        return ""
    return (
        "Over 100% means that the work ran faster than the benchmark that measured the limit, "
        "or needed fewer operations or bytes than were counted."
    )


def _of_roofs(own: list[Result]) -> Iterator[Limit]:
    """The best of any back end."""
    found = roofs(own)
    for precision in VECTOR_PRECISIONS:
        alike = (each for each in found if each.precision == precision)
        roof = max(alike, key=lambda each: each.gflop_s or 0, default=None)
        if roof and roof.compute and roof.gflop_s:
            words = f"{precision} arithmetic", "multiply-adds on the vector units"
            yield Limit(
                "arithmetic",
                *words,
                roof.compute,
                COMPUTE,
                1e9 * roof.gflop_s,
                roof.nominal_gflop_s,
                precision,
            )
    roof = max(found, key=lambda each: each.gb_s or 0, default=None)
    if roof and roof.bandwidth and roof.gb_s:
        words = MEMORY_BANDWIDTH, "reading a large array"
        yield Limit("memory", *words, roof.bandwidth, BANDWIDTH, 1e9 * roof.gb_s, roof.nominal_gb_s)


def _of_dense_work(own: list[Result]) -> Iterator[Limit]:
    """Work that arithmetic alone limits shows what the matrix units can do, which no roof does."""

    def flop_s(result: Result) -> float:
        return result.workload.demand(result.settings).flop * result.merit

    dense = (each for each in own if each.workload.limited_by == "arithmetic" and each.devices == 1)
    for alike in grouped(filter(flop_s, dense), lambda each: each.get("precision")):
        best = max(alike, key=flop_s)
        precision = best.get("precision")
        name = joined(precision, best.title.lower(), joint=" ")
        yield Limit(
            "arithmetic", name, "sustained", best, best.headline.name, flop_s(best), None, precision, True
        )


def _of_links(results: Results) -> Iterator[Limit]:
    """On each path but the one back to the host: the middle link of the fastest class."""
    links = sorted((link for link in results.links if link.link_class == 1), key=lambda link: link.gb_s)
    for own in grouped(links, lambda link: (link.result.source, link.path)):
        link = own[len(own) // 2]
        if link.path != PATHS[-1]:
            method = plain_text(link.result.workload, {"variant": link.method})
            yield Limit(
                "links", f"{link.path} link", f"one way, {method}", link.result, link.result.headline.name
            )


def _of_collective_work(results: Results) -> Iterator[Limit]:
    """Any other survey of the links, on its most devices."""
    with_links = {link.result.name for link in results.links}
    surveys = (
        each
        for each in quotable(results.shown)
        if each.workload.limited_by == "links" and each.unit.is_rate and each.name not in with_links
        if not each.get("source")
    )
    for own in grouped(surveys, lambda each: (each.source, each.name)):
        best = max(own, key=lambda each: (each.devices, each.merit))
        method = best.describe().removeprefix(f"{best.name}, ").replace("_", " ")
        yield Limit("links", best.title.lower(), method, best, best.headline.name)


def limits_of(results: Results) -> list[Limit]:
    found: list[Limit] = []
    brief = (each for each in quotable(results.shown) if each.held_s is None)
    for own in grouped(brief, lambda each: (each.source, each.is_cpu)):
        found += (*_of_roofs(own), *_of_dense_work(own))
    return [*found, *_of_links(results), *_of_collective_work(results)]


def limits_for(result: Result, limits: Sequence[Limit]) -> list[Limit]:
    """Those of the device that it ran on, under the same conditions."""
    place = result.source, result.series, result.is_cpu
    return [each for each in limits if (each.result.source, each.result.series, each.result.is_cpu) == place]


def _by_its_demand(result: Result, limits: list[Limit]) -> Iterator[Share]:
    demand, precision = result.workload.demand(result.settings), result.get("precision")
    arithmetic = [each for each in limits if each.kind == "arithmetic" and each.precision == precision]
    for need, own in ((demand.flop, arithmetic), (demand.bytes, [e for e in limits if e.kind == "memory"])):
        limit = max(own, key=lambda each: each.per_s, default=None)
        if need and limit and result.value and limit.result.name != result.name:
            percent = result.value.scaled(100 * need / limit.per_s).flagged(limit.value.flags)
            yield Share(result, percent, limit.kind, f"the measured {limit.name}", (limit.result,))


def share_of(result: Result, limits: Sequence[Limit]) -> Share | None:
    """Of the nearest limit, for work on one device. Where none was measured, a nominal one may do."""
    if result.devices > 1:
        return None
    own = limits_for(result, limits)
    if bound := bound_of(result, roofs(dict.fromkeys(each.result for each in own))):
        kind = "arithmetic" if bound.gflop_s == bound.roof.gflop_s else "memory"
        of = f"its roofline bound, which {kind} sets"
        return Share(result, bound.share.scaled(100), kind, of, tuple(bound.roof.results))
    if measured := max(_by_its_demand(result, own), key=lambda each: each.percent.median, default=None):
        return measured
    for declared in result.workload.metrics:
        reported = result.metrics.get(declared.name)
        if declared.share_of and reported and reported.value:
            name = MEMORY_BANDWIDTH if declared.share_of == "memory" else "peak arithmetic"
            return Share(result, reported.value, declared.share_of, f"the nominal {name}")
    return None
