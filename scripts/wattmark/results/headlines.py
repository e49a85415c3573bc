"""The results that speak for a study, for each workload and mode."""

from collections.abc import Iterable

from wattmark.records.flags import DID_NOT_TRAIN
from wattmark.results.grouping import grouped
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.sensors.power import POWER_CAP_NOTE


def quotable(results: Iterable[Result]) -> list[Result]:
    timed = (each for each in results if each.value and not (each.is_burst or each.is_incidental))
    return [each for each in timed if not each.flags & DID_NOT_TRAIN]


def headline_results(results: Results) -> list[Result]:
    """What the poster and the report count and list as results, with those that have no number."""
    timed = [each for each in results.current if not (each.is_burst or each.is_incidental)]
    with_a_headline = {each.name for each in timed if not each.ladder}
    return [each for each in timed if not (each.ladder and each.name in with_a_headline)]


def is_preferred(result: Result) -> bool:
    return result.workload.preferred.items() <= result.settings.items()


def is_at_power_limit(result: Result) -> bool:
    """In every repeat, as the GPU itself reported."""
    return bool(result.finished) and all(POWER_CAP_NOTE in each.power.notes for each in result.finished)


def by_work(results: Results) -> list[list[Result]]:
    """In reading order, each list in one unit. A survey of the hardware has no best result."""
    usable = [result for result in quotable(results.shown) if result.workload.category != "survey"]
    with_a_headline = {result.name for result in usable if not result.ladder}
    rungs = [result for result in usable if result.ladder and result.name not in with_a_headline]
    usable = [result for result in usable if not result.ladder]
    for ladder in grouped(rungs, lambda result: (result.name, result.ladder)):
        # A rung may lack its first metric.
        fullest = max(grouped(ladder, lambda result: result.headline.name), key=len)
        usable += fullest
    places = {workload: place for place, workload in enumerate(results.workloads)}

    def order(own: list[Result]) -> tuple[int, bool, bool]:
        first = own[0]
        return (
            places[first.name, first.workload],
            not any(map(is_preferred, own)),
            first.get("mode") == "inference",
        )

    return sorted(
        grouped(usable, lambda r: (r.name, r.point.kind, r.work_title, r.headline.name, r.unit)), key=order
    )
