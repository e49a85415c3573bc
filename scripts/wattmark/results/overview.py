"""The study at a glance: its work against a baseline or, with nothing to compare, against its limits."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property

from wattmark.results.causes import Cause, LimitRatio, cause_of, limit_ratios
from wattmark.results.grouping import grouped
from wattmark.results.headlines import by_work, is_preferred, quotable
from wattmark.results.inputs import changed_inputs
from wattmark.results.pairing import pairs
from wattmark.results.problems import of_leading_problem, total_merit
from wattmark.results.ratios import Ratio, parallel_efficiency, parallel_speed_ups, scaling_curves
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.results.shares import Limit, Share, limits_of, share_of
from wattmark.results.systems import System
from wattmark.results.versus import Versus, versus

ENOUGH_ROWS = 8  # a study of fewer workloads shows more settings of each
MOST_ROWS_OF_A_WORKLOAD = 6
Setting = list[Versus]  # with one base


def _is_speed(result: Result) -> bool:
    return bool(result.value and result.value.low > 0 and result.unit.is_speed)


def _chosen(settings: list[Setting], wanted: int) -> list[Setting]:
    """Of one workload: the leading one on the fewest GPUs and on the most, and one for any other system."""
    leading = set(of_leading_problem([each.other for own in settings for each in own]))

    def rank(own: Setting) -> tuple[object, ...]:
        base, fastest = own[0].base, max(max(each.base.merit, each.other.merit) for each in own)
        return (
            not base.is_cpu,
            own[0].other in leading,
            len(own),
            is_preferred(base),
            base.held_s is None,
            fastest,
        )

    ranked = sorted(settings, key=rank, reverse=True)
    by_count = sorted(
        grouped(ranked, lambda own: own[0].base.devices), key=lambda same: same[0][0].base.devices
    )
    chosen = [same[0] for same in by_count[:1] + by_count[1:][-1:]]
    for own in ranked:
        if {each.other.system for each in own} - {each.other.system for known in chosen for each in known}:
            chosen.append(own)
    rest = [own for own in ranked if own not in chosen]
    return chosen + rest[: max(wanted - len(chosen), 0)]


def _rows(works: list[list[Setting]]) -> list[Setting]:
    works = list(filter(None, works))
    wanted = min(ENOUGH_ROWS // max(len(works), 1), MOST_ROWS_OF_A_WORKLOAD)
    return [setting for own in works for setting in _chosen(own, wanted)]


class Overview:
    def __init__(self, results: Results) -> None:
        self._results, self._tolerance = results, results.study.tolerance
        self.works = [own for work in by_work(results) if (own := list(filter(_is_speed, work)))]
        self.limits: list[Limit] = limits_of(results)

    @cached_property
    def baseline(self) -> System | None:
        """The config's if it shares work with another, or else the first that shares with the most."""
        doing: dict[Hashable, set[System]] = defaultdict(set)
        for result in (result for own in self.works for result in own):
            doing[result.work(), result.is_cpu].add(result.system)
        working = {system for systems in doing.values() if len(systems) > 1 for system in systems}
        for limit in self.limits:
            doing[limit.key].add(limit.result.system)
        peers: dict[System, set[System]] = defaultdict(set)
        for systems in (systems for systems in doing.values() if len(systems) > 1):
            for system in systems:
                peers[system] |= systems
        return max(
            (system for system in self._results.systems if system in peers),
            key=lambda system: (
                system.name == self._results.study.baseline,
                system in working,
                len(peers[system]),
            ),
            default=None,
        )

    def _against_baseline(self, work: list[Result]) -> Iterator[Versus]:
        for same in grouped(work, lambda result: (result.work(), result.is_cpu)):
            ours = [result for result in same if result.system is self.baseline]
            for theirs in grouped((r for r in same if ours and r not in ours), lambda result: result.system):
                for a, b in pairs(ours, theirs):
                    if a.is_headline and b.is_headline:
                        yield versus(a.result, b.result, self._tolerance)

    @cached_property
    def _by_work(self) -> list[list[Versus]]:
        return [list(self._against_baseline(work)) for work in self.works]

    @cached_property
    def against_baseline(self) -> dict[Result, Versus]:
        """For every result whose work the baseline did too."""
        surveys = [
            r for r in quotable(self._results.shown) if r.workload.category == "survey" and _is_speed(r)
        ]
        return {each.other: each for own in (*self._by_work, self._against_baseline(surveys)) for each in own}

    @cached_property
    def between_systems(self) -> list[Setting]:
        return _rows([grouped(own, lambda each: each.base) for own in self._by_work])

    def _against_first_choice(self, work: list[Result]) -> Iterator[Setting]:
        for axis in dict.fromkeys(axis for result in work for axis in result.axes_of("choice")):
            chosen = (result for result in work if axis in result.axes)
            for base, *others in grouped(chosen, lambda r, axis=axis: (r.contender, r.series, r.work(axis))):  # type: ignore[misc]
                alike = (other for other in others if not changed_inputs([base, other]))
                yield from ([versus(base, other, self._tolerance)] for other in alike)

    @cached_property
    def between_choices(self) -> list[Setting]:
        """Of a user's program: each build, or other choice, against the first."""
        return _rows([list(self._against_first_choice(work)) for work in self.works])

    @cached_property
    def all_limit_ratios(self) -> list[LimitRatio]:
        """Each other system's limits over the baseline's."""
        ours = list({e.key: e for e in reversed(self.limits) if e.result.system is self.baseline}.values())[
            ::-1
        ]
        others = grouped(
            (e for e in self.limits if e.result.system is not self.baseline), lambda e: e.result.system
        )
        return [each for theirs in others for each in limit_ratios(ours, theirs, self._tolerance)]

    @cached_property
    def limit_ratios(self) -> list[LimitRatio]:
        """Without those that are told as workloads."""
        return [each for each in self.all_limit_ratios if not each.base.is_a_workload]

    def cause(self, pair: Versus) -> Cause | None:
        return cause_of(pair, self.limits, self._tolerance)

    @cached_property
    def against_limits(self) -> list[tuple[Result, Share | None]]:
        """For each workload and system: its best result on one device, of those whose limit is known."""
        found = []
        for own in (own for work in self.works for own in grouped(work, lambda result: result.source)):
            if single := {result: share_of(result, self.limits) for result in own if result.devices == 1}:
                best = max(
                    of_leading_problem(list(single)),
                    key=lambda r: (
                        bool(single[r]),
                        not r.is_cpu,
                        is_preferred(r),
                        not r.held_s,
                        total_merit(r),
                    ),
                )
                found.append((best, single[best]))
        return found

    @cached_property
    def against_ideal(self) -> list[Ratio]:
        """For each workload and system: the percent of ideal scaling on its most GPUs, ranks or threads."""
        found = []
        for own in (own for work in self.works for own in grouped(work, lambda result: result.source)):
            ends = [curve[-1] for curve in scaling_curves(own)]
            for axis in dict.fromkeys(axis for result in own for axis in result.axes_of("parallel")):
                speed_ups = (curve[-1] for curve in parallel_speed_ups(own, axis))
                ends += (Ratio(end.result, end.base, parallel_efficiency(end, axis)) for end in speed_ups)
            if ends:
                leading = of_leading_problem([end.result for end in ends])
                found.append(max(ends, key=lambda e: (e.result in leading, e.result.devices, e.result.merit)))
        return found


@functools.lru_cache(maxsize=1)
def overview_of(results: Results) -> Overview:
    """The figure, the findings and the report share one."""
    return Overview(results)
