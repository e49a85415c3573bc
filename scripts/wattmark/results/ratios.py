"""One result over another of the same system: scaling efficiency and speed-ups."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wattmark.results.grouping import grouped
from wattmark.results.inputs import is_one_job
from wattmark.results.result import Result
from wattmark.results.spread import Spread
from wattmark.workloads.base import Role

PLAINEST_FIRST = ("fp64", "fp32", "tf32", "fp16", "bf16", "fp8")


@dataclass(frozen=True)
class Ratio:
    result: Result
    base: Result
    value: Spread  # with the flags of both, since doubt about the base is doubt about the ratio


def _ratio(result: Result, base: Result, factor: float) -> Ratio:
    """Above `factor` where the result is the better."""
    assert result.value and base.value
    sign = result.unit.sign
    return Ratio(
        result, base, result.value.scaled(factor / base.value.median**sign, sign).flagged(base.flags)
    )


def _alike(results: Iterable[Result], *but: str) -> list[list[Result]]:
    """Those that differ in these settings alone. A ratio never spans two series or two sources."""
    usable = (each for each in results if each.value and each.value.low > 0 and each.unit.is_speed)
    return grouped(
        (result for result in usable if not result.is_burst),
        lambda result: (
            (result.contender, result.series, result.card, result.headline.name, result.unit),
            result.key(Role.AXIS, Role.TUNING, Role.WORK, but=but),
        ),
    )


def ideal(base: Result, devices: float) -> Spread:
    """What perfect scaling would make of a result on fewer devices."""
    assert base.value
    return base.value.scaled(1 if base.unit.is_per_device else (devices / base.devices) ** base.unit.sign)


def scales_from(base: Result, last: Result) -> bool:
    """A curve is held against one GPU or, if it spans nodes, against its first point."""
    if last.nodes > 1:
        return base.nodes < last.nodes
    return base.devices == 1 < last.devices and not base.is_cpu


def scaling_curves(results: Iterable[Result]) -> Iterator[list[Ratio]]:
    """Percent of ideal scaling, for each curve that starts on one GPU or that spans nodes."""

    def each(result: Result) -> float:
        return result.unit.factor_to_total(result.devices) / result.devices

    real = (result for result in results if not (result.is_on_logical_devices or result.ladder))
    for curve in _alike(real, "devices"):
        base, *_ = curve = sorted(curve, key=lambda result: result.devices)
        if scales_from(base, curve[-1]):
            yield [_ratio(result, base, 100 * each(result) / each(base)) for result in curve]


def curves_along(results: Iterable[Result], axis: str) -> Iterator[list[Result]]:
    """Those that differ in this parallel axis alone, from its fewest ranks or threads up."""
    parallel = (
        each
        for each in results
        if each.axes.get(axis) == "parallel" and each.position(axis) and not each.ladder
    )
    for curve in _alike(parallel, axis):
        if curve[1:]:
            yield sorted(curve, key=lambda result: result.position(axis) or 0)


def parallel_speed_ups(results: Iterable[Result], axis: str) -> Iterator[list[Ratio]]:
    """Times the result with the fewest, for each curve that is one job throughout."""
    for curve in filter(is_one_job, curves_along(results, axis)):
        yield [_ratio(result, curve[0], 1) for result in curve]


def ideal_speed_up(speed_up: Ratio, axis: str) -> float:
    return (speed_up.result.position(axis) or 1) / (speed_up.base.position(axis) or 1)


def parallel_efficiency(speed_up: Ratio, axis: str) -> Spread:
    """In percent."""
    return speed_up.value.scaled(100 / ideal_speed_up(speed_up, axis))


def precision_rank(result: Result) -> tuple[int, bool]:
    """An imported table may have a precision that Wattmark does not measure. It comes last."""
    precision = result.get("precision")
    return [*PLAINEST_FIRST, precision].index(precision), bool(result.get("xla"))


def speed_ups(results: Iterable[Result], *settings: str) -> Iterator[list[Ratio]]:
    """Times the plainest, which comes first, for results that differ only in `precision`, `xla` or both."""
    for group in _alike(
        (result for result in results if result.get("precision") and not result.axes), *settings
    ):
        base, *others = group = sorted(group, key=precision_rank)
        if others:
            yield [_ratio(result, base, 1) for result in group]
