"""What one run gave for one case."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from wattmark.records.flags import WHOLE_COMMAND
from wattmark.records.model import Metric, Power, Window
from wattmark.records.store import Run
from wattmark.records.units import Unit, conversion
from wattmark.results.case import Case
from wattmark.results.old_nominals import sure_metrics
from wattmark.results.systems import Source
from wattmark.workloads.base import AT_END, AT_START, ENERGY, Reported, Workload

_NO_POWER = Power()


@dataclass(frozen=True, eq=False)
class Sample(Case):
    status: str
    notes: str  # why it has no number, or what is worth knowing of its power
    flags: frozenset[str]
    units: dict[str, Unit]  # by metric; the first is the headline
    values: dict[str, float] = field(default_factory=dict)  # empty unless the status is ok
    window: Window | None = None

    @property
    def headline(self) -> str:
        return next(iter(self.units))

    @property
    def is_burst(self) -> bool:
        return bool(self.window and self.window.burst)

    @property
    def power(self) -> Power:
        return self.window.power if self.window and self.values else _NO_POWER

    @property
    def window_s(self) -> float | None:
        window = self.window
        if not self.values or window is None or window.start_s is None or window.end_s is None:
            return None
        return window.end_s - window.start_s

    @property
    def energy_j(self) -> float | None:
        return self.power.node_w * self.window_s if self.power.node_w and self.window_s else None

    @property
    def whole_node_energy_j(self) -> float | None:
        power_w, stated_j = self.power.whole_node_w, self.stated(self.headline).get("whole_node_energy_j")
        return power_w * self.window_s if power_w and self.window_s else stated_j

    @property
    def has_fixed_work(self) -> bool:
        """An endurance run's energy is that of however much work fitted in it."""
        return ENERGY in self.workload.metrics and self.point.kind == self.workload.kind and not self.held_s

    def per_watt(self, power_w: float | None) -> float | None:
        """The rate of all its devices, over that power."""
        unit, value = self.units[self.headline], self.values.get(self.headline)
        # The rate is the work's, and a whole command's power is not.
        if not (value and power_w and unit.is_rate) or WHOLE_COMMAND in self.flags:
            return None
        return value * unit.factor_to_total(self.devices) / power_w

    def stated(self, metric: str) -> dict[str, float | None]:
        """A row of an imported table stands for runs that we do not have. These are its other cells."""
        return self.window.summarised.get(metric, {}) if self.window and self.values else {}


def samples_of(
    run: Run, source: Source, workload: Workload[Any], in_study: bool, configured: Metric | None
) -> Iterator[Sample]:
    """`configured` has the headline's unit in today's config, if that is the user's to say."""
    record = run.record

    def unit_of(metric: Metric) -> Unit:
        follows = configured and record.headline.name == configured.name and (AT_START.name, AT_END.name)
        shown = configured if configured and metric.name in (configured.name, *(follows or ())) else metric
        return Unit.of(shown.unit, shown.better)

    shared, flags = (source, workload, run), frozenset(record.flags)
    headline = {record.headline.name: unit_of(record.headline)}
    if record.status != "ok" and not record.absent:
        yield Sample(*shared, None, in_study, record.status, record.reason or "", flags, headline)
    for absence in record.absent:
        yield Sample(*shared, absence.params, in_study, absence.status, absence.reason, flags, headline)
    # A failed run may keep a window, so that its output can be read again.
    finished = (each for each in record.windows if each.check.passed or record.status == "ok")
    for window in (window for window in finished if window.metrics):
        metrics = sure_metrics(record, window) or window.metrics[:1]
        units = {metric.name: unit_of(metric) for metric in metrics}
        values = {
            each.name: _in_unit(each, units[each.name].text) for each in metrics if each.value is not None
        }
        first, flags = metrics[0].name, frozenset(window.flags)
        # An earlier version may have stored a rate of 0, or the unit may have been mended since.
        numbers = (values.get(first), values.get(AT_END.name), window.summarised.get(first, {}).get("min"))
        reasons = (units[first].why_impossible(number) for number in numbers if number is not None)
        if reason := next(filter(None, reasons), None):
            status, notes, units, values = "check_failed", reason, {first: units[first]}, {}
        else:
            status, notes = record.status, " ".join([*window.power.notes, *window.notes])
        yield _with_energy(
            Sample(*shared, window.params, in_study, status, notes, flags, units, values, window)
        )


def _in_unit(metric: Metric, unit: str) -> float:
    """A number that was printed with its unit keeps its meaning when the config's `unit` is mended."""
    printed = metric.printed_in or ""
    as_printed = (metric.value or 0) / (conversion(printed, metric.unit) or 1)
    return as_printed * (conversion(printed, unit) or 1) if unit != metric.unit else metric.value or 0


def _derived(sample: Sample, declared: Reported) -> float | None:
    """Joules for one of what the headline counts, such as J/token; or else for the whole window."""
    if declared is not ENERGY:
        per_watt = sample.per_watt(sample.power.node_w)
        return per_watt and sample.units[sample.headline].counted_over_s / per_watt
    # An endurance run's energy is that of however much work fitted in it.
    return None if sample.held_s else sample.energy_j or sample.stated(sample.headline).get("energy_j")


def _with_energy(sample: Sample) -> Sample:
    if not sample.values or sample.point.kind != sample.workload.kind:
        return sample
    for declared in sample.workload.derived_metrics:
        if declared.name not in sample.units and (value := _derived(sample, declared)):
            units = sample.units | {declared.name: Unit.of(declared.unit)}
            sample = replace(sample, units=units, values=sample.values | {declared.name: value})
    return sample


def in_like_units(samples: list[Sample]) -> list[Sample]:
    """Of one case. With no `unit`, a program may print 944 us in one run and 1.2 ms in the next."""

    def scales(sample: Sample) -> dict[str, str]:
        printed = (
            {each.name: each.printed_in or "" for each in sample.window.metrics} if sample.window else {}
        )
        return {name: sample.units[name].text or printed.get(name, "") for name in sample.values}

    wanted = {name: (text, sample.units[name]) for sample in samples for name, text in scales(sample).items()}
    alike = []
    for sample in samples:
        others = {name: text for name, text in scales(sample).items() if text != wanted[name][0]}
        factors = {
            name: factor for name, text in others.items() if (factor := conversion(text, wanted[name][0]))
        }
        values = {name: value * factors.get(name, 1) for name, value in sample.values.items()}
        units = sample.units | {name: wanted[name][1] for name in factors}
        alike.append(replace(sample, values=values, units=units) if factors else sample)
    return alike
