"""`each_gpu` on a system that is no fleet: which runs of its cards are set against each other."""

from collections.abc import Hashable

from wattmark.files import canonical_json
from wattmark.records.store import IMPORTED_SERIES
from wattmark.results.case import Case
from wattmark.results.failures import standing_failures
from wattmark.results.grouping import grouped
from wattmark.results.peers import Peer, PeerCheck, peer_checks
from wattmark.results.result import Result, results_of
from wattmark.results.sample import Sample
from wattmark.results.score import recency, scores_of
from wattmark.study.config import Study
from wattmark.study.points import OTHER_CARD


def _checks_of_point(samples: list[Sample], study: Study) -> list[PeerCheck]:
    """Cards are only set against each other in one series: the newest that ran on other cards."""
    series = max(sample.series for sample in samples if sample.card is not None)
    is_older = IMPORTED_SERIES < series < (samples[0].system.newest_series or 0)
    ours = sorted(
        (each for each in samples if each.series == series), key=lambda each: each.record.started_at
    )
    by_card = grouped(ours, lambda each: Peer.card(each.run))
    scores = (
        (Peer.card(own[0].run), score)
        for own in by_card
        # A case that ran on the host says nothing of a card.
        for score in scores_of(results_of((s for s in own if not s.is_cpu), study.repeats, is_older))
    )
    failures = [failure for own in by_card for failure in standing_failures(own)]
    return peer_checks(scores, failures, study.tolerance, is_of_a_fleet=False)


def _point_on_any_card(case: Case) -> Hashable:
    """An imported table's `protocol` is the key of each card's own point."""
    point = case.point
    settings = {key: value for key, value in point.settings.items() if key not in (OTHER_CARD, "protocol")}
    return case.source, canonical_json([point.workload, point.kind, point.revision, settings])


def card_checks(study: Study, current: list[Result], samples: list[Sample]) -> list[PeerCheck]:
    """Of the points that have a current result on another card than the first."""
    moved = (result for result in current if result.card is not None and result.record.device_ids.isdigit())
    points: dict[Hashable, list[Sample]] = {_point_on_any_card(result): [] for result in moved}
    for sample in samples if points else ():
        if sample.record.device_ids.isdigit() and not sample.run.node:
            points.get(_point_on_any_card(sample), []).append(sample)
    checks = (check for own in points.values() for check in _checks_of_point(own, study))
    # A sweep that was cut short leaves some cards' results under the `env` or `setup` before.
    alike = grouped(checks, lambda check: (check.subject.result.contender, check.subject.work))
    return [max(own, key=lambda check: recency(check.subject.result)) for own in alike]
