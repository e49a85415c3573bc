"""What a system reaches on each workload, and how that grows with its GPUs."""

from collections.abc import Iterator

from wattmark.publishing.findings import wording
from wattmark.publishing.findings.finding import Finding, Rank, Ranked
from wattmark.publishing.findings.limits import share_of_bound
from wattmark.publishing.findings.results import Result, Tables, best, grouped
from wattmark.publishing.findings.spread import Span, why_unclear


def representative(results: list[Result]) -> list[Result]:
    """Of a workload's results, those among which the best is its headline."""
    if results[0]["kind"] == "detonation":  # its answers are trusted in fp64
        results = [result for result in results if result["precision"] == "fp64"] or results
    return [result for result in results if not result.is_held] or results


def best_results(tables: Tables) -> Iterator[Ranked]:
    for results, rank, _ in tables.works():
        top = best(representative(results))
        share, roofs = share_of_bound(tables, top)
        text = (
            f"{wording.work(top)} on {wording.system(top)} reaches "
            f"{wording.with_range(top.value, top['unit'])}{wording.power(top)}{wording.where(top)}."
            + " Lower is better." * (top["better"] == "lower")
            + f" That is {share:.0%} of its roofline bound." * bool(roofs)
            + wording.doubts(top, *roofs)
        )
        yield rank, Finding(wording.work(top), wording.amount(top.value.median, top["unit"]), text)


def _ideal(one: Result, devices: int) -> Span:
    factor, span = devices if one["better"] == "higher" else 1 / devices, one.value
    return Span(span.median * factor, span.low * factor, span.high * factor, span.runs)


def _widest_curves(results: list[Result]) -> list[tuple[Result, Result]]:
    """For each system, one GPU and its most: the fastest of its curves that go that far."""
    on_gpus = (result for result in results if not result.is_cpu and result.value.low > 0)
    curves = grouped(
        on_gpus,
        # `auto` is one curve, though it may settle on another size for each GPU count.
        lambda result: result.protocol("devices", *["batch_size"] * ("batch_size" in result.params)),
    )
    ends = [
        (one, max(curve, key=lambda result: result.devices))
        for curve in curves
        for one in curve
        if one.devices == 1 and any(result.devices > 1 for result in curve)
    ]
    return [
        max(pairs, key=lambda pair: (pair[1].devices, pair[1].merit, pair[0].merit))
        for pairs in grouped(ends, lambda pair: pair[0]["system"])
    ]


def scaling(tables: Tables) -> Iterator[Ranked]:
    """A finding for each system. They differ in batch and precision, so none is ranked against another."""
    for results, _, rank in tables.works():
        curves = sorted(_widest_curves(results), key=lambda pair: (-pair[1].devices, -pair[1].merit))
        for index, (one, many) in enumerate(curves):
            ideal = _ideal(one, many.devices)
            share = f"{(many.value.median / ideal.median) ** (1 if one['better'] == 'higher' else -1):.1%}"
            reason = why_unclear(ideal, many.value)
            unclear = f" That is no clear difference from ideal, since {reason}."
            text = (
                f"{wording.work(many)} on {wording.system(many)} reaches {share} of ideal scaling on "
                f"{wording.devices(many)}: {wording.with_range(many.value, many['unit'])}, against "
                f"{wording.with_range(one.value, '')} on one{wording.bracketed(wording.settings(many))}."
                + (unclear + wording.flagged(one.row, many.row) if reason else wording.doubts(one, many))
            )
            yield (
                max(rank, Rank.APPLICATION_DETAIL) if index else rank,
                Finding("Scaling efficiency", share, text),
            )
