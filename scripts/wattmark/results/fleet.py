"""`each_node`: each node's results, how they stand to the others', and all of them as one system's."""

from dataclasses import dataclass, replace
from functools import cached_property

from wattmark.files import canonical_json
from wattmark.records.store import Run
from wattmark.results.current import current_results
from wattmark.results.failures import standing_failures
from wattmark.results.grouping import grouped
from wattmark.results.peers import Peer, PeerCheck, peer_checks
from wattmark.results.result import Result
from wattmark.results.sample import Sample, in_like_units
from wattmark.results.score import scores_of
from wattmark.results.spread import Spread
from wattmark.results.systems import System
from wattmark.study.config import Study
from wattmark.study.editions import EDITION
from wattmark.study.points import Planned


@dataclass(frozen=True, eq=False)
class Member:
    """A node. Only its newest series speaks for it, since an older one may be from before a repair."""

    name: str
    series: int
    samples: list[Sample]  # of every series
    results: list[Result]  # the current ones
    points: list[Planned]  # what today's config asks of it

    @classmethod
    def of(cls, name: str, samples: list[Sample], results: list[Result], points: list[Planned]) -> "Member":
        series = max((sample.series for sample in samples), default=0)
        newest = [result for result in results if result.series == series]
        current = current_results(newest)
        return cls(name, series, samples, [result for result in newest if result in current], points)

    @cached_property
    def runs(self) -> list[Run]:
        """Of its newest series, oldest first."""
        newest = {sample.run.folder: sample.run for sample in self.samples if sample.series == self.series}
        return sorted(newest.values(), key=lambda run: run.record.started_at)

    @cached_property
    def failures(self) -> list[Sample]:
        """Of its current points."""
        keys = {result.point.key for result in self.results}
        ours = (each for each in self.samples if each.series == self.series and each.point.key in keys)
        return [each for own in grouped(ours, lambda s: s.point.key) for each in standing_failures(own)]


class Pooled(Result):
    """One case over every run of a fleet's nodes."""

    @property
    def series(self) -> int:
        return self.system.newest_series or 0

    def _is_widely_spread(self, name: str, value: Spread) -> bool:
        """The flag is for repeats, and so for most nodes' own. A difference between nodes is a finding."""
        nodes = (self._spread(name, own) for own in grouped(self.finished, lambda sample: sample.run.node))
        are_wide = [Result._is_widely_spread(self, name, own) for own in nodes if own]
        return 2 * sum(are_wide) >= len(are_wide)


@dataclass(frozen=True, eq=False)
class Fleet:
    study: Study
    system: System
    members: list[Member]

    @classmethod
    def of(cls, study: Study, system: System, members: list[Member]) -> "Fleet":
        """A node that has not yet run today's config is not set against those that have."""
        members = sorted(members, key=lambda member: member.name)
        if any(result.in_study for member in members for result in member.results):
            members = [
                replace(member, results=[result for result in member.results if result.in_study])
                for member in members
            ]
        return cls(study, system, members)

    @cached_property
    def results(self) -> list[Result]:
        return [result for member in self.members for result in member.results]

    @cached_property
    def pooled(self) -> list[Result]:
        def point(result: Result) -> object:
            settings = {key: value for key, value in result.point.settings.items() if key != EDITION}
            return result.source, canonical_json([result.name, result.point.revision, settings])

        def kind_of_gpu(result: Result) -> object:
            return frozenset(gpu.name for gpu in result.record.node.gpus) if result.record.node else None

        pooled: list[Result] = []
        # A partition may hold a few nodes of another kind, and no median may mix the two.
        usual = max(grouped(self.results, kind_of_gpu), key=len, default=[])
        for of_point in grouped(usual, point):
            # A run that failed as a whole is no case of a point that other nodes have run.
            cases = [result for result in of_point if result.params is not None] or of_point
            for own in grouped(cases, lambda result: canonical_json(result.params)):
                samples = sorted((s for each in own for s in each.samples), key=lambda s: s.record.started_at)
                pooled.append(Pooled.of(in_like_units(samples), self.study.repeats, False))
        return pooled

    @cached_property
    def _work_of_cards(self) -> set[object]:
        return {result.work() for result in self.results if result.card is not None and not result.is_cpu}

    def peer_of(self, result: Result) -> Peer:
        """Its card, if `each_gpu` ran that work on every card. Otherwise its node."""
        is_a_cards = (
            self._work_of_cards and result.device_ids.isdigit() and result.work() in self._work_of_cards
        )
        return Peer.card(result.run) if is_a_cards else Peer.node(result.run)

    @cached_property
    def checks(self) -> list[PeerCheck]:
        # A case that ran on the host is the node's once, and not again beside each card.
        ours = (result for result in self.results if not (result.is_cpu and result.card is not None))
        scores = ((self.peer_of(score.result), score) for score in scores_of(ours))
        failures = [failure for member in self.members for failure in member.failures]
        return peer_checks(scores, failures, self.study.tolerance, is_of_a_fleet=True)
