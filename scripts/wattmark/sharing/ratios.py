"""Records that hold ratios and nothing else, for hardware under embargo."""

from collections.abc import Iterator

from wattmark.records.model import Check, Metric, Point, Record, Window
from wattmark.results.case import COLUMN_SETTINGS
from wattmark.results.ratios import PLAINEST_FIRST, scaling_curves, speed_ups
from wattmark.results.result import Result
from wattmark.results.spread import Spread
from wattmark.results.systems import System
from wattmark.workloads.base import AUTO

LEFT_OUT = [
    "every rate, time, step count, power, clock and nominal figure, and the traces and links",
    "the hardware and software, names and settings that tell of them, and the time of day",
]
DIGITS = 4  # more would let a ratio of two round numbers be factored back into them
_METRICS = ("scaling_efficiency", "speed_up", "per_nominal", "share_of_nominal")
_CHECK = Check(passed=True, detail="a ratio of finished runs")
VOCABULARY = (*_METRICS, "times", "ratio", "against", "of", _CHECK.detail)
_NOT_OF_A_RATIO = {"few_repeats", "older_series", "partial_power", "short_window", "no_shared_clock"}


def _record(result: Result, name: str, unit: str, value: Spread, against: str | None = None) -> Record:
    median, low, high = (end and float(f"{end:.{DIGITS}g}") for end in (value.median, value.min, value.max))
    settings = {key: result.asked(key) for key in COLUMN_SETTINGS if key != "device_ids"}
    settings |= {"nodes": result.nodes} if result.nodes > 1 else {}
    settings |= {"ratio": name, "against": against, "of": f"{result.point.key} {result.window_key}"}
    settings = {key: setting for key, setting in settings.items() if setting is not None}
    window = Window(
        # What `auto` settled on is left out: a batch would give the memory's size.
        params=result.case | {key: None for key, setting in settings.items() if setting == AUTO},
        metrics=[Metric(name=name, unit=unit, value=median)],
        check=_CHECK,
        flags=sorted(value.flags - _NOT_OF_A_RATIO),
        burst=True,  # so that it has no power, and is never taken for a workload's headline result
        summarised={name: {"min": low, "max": high, "repeats": value.repeats}},
    )
    source = result.record
    return Record(
        origin=source.origin,
        point=Point(
            workload=result.name, kind=source.point.kind, revision=source.point.revision, settings=settings
        ),
        repeat=1,
        status="ok",
        headline=Metric(name=name, unit=unit),
        effort=source.effort,
        # The hours between runs would give their lengths away.
        started_at=source.started_at.replace(hour=0, minute=0, second=0, microsecond=0),
        device_ids=source.device_ids,
        windows=[window],
    )


def _over_nominal(result: Result) -> Iterator[Record]:
    if (per := result.metrics.get("per_nominal")) and per.value:
        yield _record(result, per.name, per.unit.text, per.value)
    peak, nominal = result.metrics.get("peak_compute"), result.median("nominal_compute")
    if peak and peak.value and nominal:
        yield _record(result, "share_of_nominal", "%", peak.value.scaled(100 / nominal))


def _is_ratio(record: Record) -> bool:
    """A table's `params` may hold a `ratio` too."""
    names = {metric.name for window in record.windows for metric in window.metrics}
    return any(names == {name} and record.point.settings.get("ratio") == name for name in _METRICS)


def ratio_records(system: System, shown: list[Result]) -> Iterator[tuple[int, Record]]:
    """Each with its series. Ratios that came in an archive go on as they are."""
    yield from ((run.series, run.record) for run in system.runs if _is_ratio(run.record))
    ours = [result for result in shown if result.system is system and not result.is_ratio]
    ours = [result for result in ours if result.workload.limited_by != "links"]
    for ratio in (ratio for curve in scaling_curves(ours) for ratio in curve):
        against = f"{ratio.base.devices} {'CPU' if ratio.base.is_cpu else 'GPU'}"
        yield ratio.result.series, _record(ratio.result, "scaling_efficiency", "%", ratio.value, against)
    in_known_precision = (result for result in ours if result.get("precision") in PLAINEST_FIRST)
    for plainest, *others in speed_ups(in_known_precision, "precision", "xla"):
        against = plainest.base.get("precision") + (" + XLA" if plainest.base.get("xla") else "")
        for ratio in others:
            yield ratio.result.series, _record(ratio.result, "speed_up", "times", ratio.value, against)
    yield from ((result.series, record) for result in ours for record in _over_nominal(result))
