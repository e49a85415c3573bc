"""One case of one point, over its repeats in one series."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, Literal

from wattmark.files import canonical_json
from wattmark.records.flags import COVERS_COMMAND, DID_NOT_TRAIN, DISTURBED, WHOLE_COMMAND
from wattmark.records.model import Scope
from wattmark.records.units import Unit
from wattmark.results.case import Case
from wattmark.results.grouping import grouped
from wattmark.results.sample import Sample, in_like_units
from wattmark.results.spread import Spread, median_of
from wattmark.words import with_quotes
from wattmark.workloads.base import DROP, ENERGY

WIDE_SPREAD = 0.05
WHOLE_NODE: Final = "whole_node"
PowerScope = Scope | Literal["whole_node"]
WIDEST_SCOPE_FIRST: tuple[Scope, ...] = ("cpu+gpu", "gpu", "cpu")


@dataclass(frozen=True)
class Measurement:
    """One metric of a result."""

    name: str
    unit: Unit
    value: Spread | None  # over every repeat: the figure that is shown, wherever it is shown
    undisturbed: Spread | None  # without doubtful repeats, if two others are left: verdicts rest on this
    flags: frozenset[str]


@dataclass(frozen=True)
class Consumption:
    """A result's power. A median never mixes scopes: it takes the runs of the widest."""

    scope: PowerScope | None
    node_w: Spread | None
    gpus_in_use_w: float | None
    per_watt: Spread | None  # in `Unit.per_watt`
    per_gpu_watt: float | None
    energy_j: float | None
    idle_w: float | None
    is_partial: bool
    meter: str | None = None  # of the whole node


@dataclass(frozen=True, eq=False)
class Result(Case):
    samples: list[Sample]  # oldest first, with those that gave no number
    wanted_repeats: int
    is_of_an_older_series: bool

    @classmethod
    def of(cls, samples: list[Sample], wanted_repeats: int, is_of_an_older_series: bool) -> "Result":
        newest = next((sample for sample in reversed(samples) if sample.values), samples[-1])
        case = newest.source, newest.workload, newest.run, newest.params, newest.in_study
        return cls(*case, samples, wanted_repeats, is_of_an_older_series)

    @cached_property
    def finished(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.values]

    @property
    def newest(self) -> Sample:
        return (self.finished or self.samples)[-1]

    @cached_property
    def metrics(self) -> dict[str, Measurement]:
        """The first is the headline."""
        units = self.newest.units | {k: unit for s in self.finished for k, unit in s.units.items()}
        return {
            name: self._measurement(name, unit, name == self.newest.headline) for name, unit in units.items()
        }

    @property
    def headline(self) -> Measurement:
        return self.metrics[self.newest.headline]

    @property
    def value(self) -> Spread | None:
        return self.headline.value

    @property
    def unit(self) -> Unit:
        return self.headline.unit

    @property
    def flags(self) -> frozenset[str]:
        return self.headline.flags

    @property
    def merit(self) -> float:
        """More is better, in any unit."""
        return self.value.median * self.unit.sign if self.value else float("-inf")

    def median(self, metric: str) -> float | None:
        measurement = self.metrics.get(metric)
        return measurement.value.median if measurement and measurement.value else None

    @property
    def is_burst(self) -> bool:
        return self.newest.is_burst

    @property
    def is_ratio(self) -> bool:
        """It came in an archive of `export --relative`, which holds nothing but ratios."""
        return bool(self.get("ratio") == self.newest.headline)

    @property
    def is_incidental(self) -> bool:
        """The wall time of a program that is run for its ladder says nothing of the node."""
        window = self.newest.window
        return bool(
            self.workload.is_users_program
            and window
            and not self.is_burst
            and not self.workload.is_judged(self.record, window)
        )

    @property
    def judged(self) -> list[Measurement]:
        """The metrics that say whether one node is better than another."""
        window = self.newest.window
        if window and not self.workload.is_judged(self.record, window):
            return []
        told_not_to = {metric.name for metric in window.metrics if not metric.is_judged} if window else set()
        return [
            each
            for each in self.metrics.values()
            if each.value and each.name not in told_not_to
            if self.workload.judges(each.name) or (each is self.headline and self.workload.is_users_program)
        ]

    @property
    def notes(self) -> str:
        notes = max((sample.notes for sample in self.samples), key=len)
        if (whole := self.whole_node) and whole.is_partial:
            notes = f"{notes} Only some of the repeats have a whole-node power.".strip()
        return f"{notes} {self.unit.why_no_rate}".strip() if self.widest_power.node_w else notes

    @property
    def why_no_per_watt(self) -> str | None:
        if self.power.per_watt:
            return None
        power = self.power if self.power.node_w else self.widest_power
        if power.per_watt:
            return "It has only the whole node's power, which is never mixed with that of CPUs and GPUs."
        if power.node_w and WHOLE_COMMAND not in self.flags:
            return (
                with_quotes(self.unit.why_no_rate) or f"The result is in {self.unit.text}, which is no rate."
            )
        return with_quotes(self.notes) or "No power was measured."

    @property
    def is_power_of_whole_command(self) -> bool:
        """A steady power has no flag, and only its note says what it covers."""
        return WHOLE_COMMAND in self.flags or COVERS_COMMAND in self.newest.power.notes

    @cached_property
    def _scope(self) -> Scope | None:
        scopes = {sample.power.scope for sample in self.finished}
        return next((scope for scope in WIDEST_SCOPE_FIRST if scope in scopes), None)

    @property
    def energy(self) -> Spread | None:
        """Joules to solution, in the scope of its `power`. Only a fixed piece of work has them."""
        measurement = self.metrics.get(ENERGY.name)
        return measurement.value if measurement else None

    @cached_property
    def power(self) -> Consumption:
        finished, stated = self.finished, self.newest.stated(self.newest.headline)
        scope = self._scope
        powered = [sample for sample in finished if sample.power.scope == scope and (scope or stated)]
        node_w = Spread.of(sample.power.node_w for sample in powered)
        per_watt = Spread.of(sample.per_watt(sample.power.node_w) for sample in powered)
        with_gpu_power = [sample for sample in finished if sample.power.gpus_in_use_w]
        per_gpu_watt = median_of(sample.per_watt(sample.power.gpus_in_use_w) for sample in finished)
        idle_w = median_of(sample.record.idle.node_w for sample in powered if sample.record.idle)
        if not self.newest.units[self.newest.headline].is_per_device:  # or the table's ratio is one GPU's
            per_watt = _as_stated(per_watt, stated, "per_watt", "per_watt_min", "per_watt_max")
            per_gpu_watt = stated.get("per_gpu_watt", per_gpu_watt)
        return Consumption(
            scope,
            _as_stated(node_w, stated, "power_w", "power_min_w", "power_max_w"),
            median_of(sample.power.gpus_in_use_w for sample in with_gpu_power),
            per_watt,
            per_gpu_watt,
            stated.get("energy_j", median_of(sample.energy_j for sample in powered)),
            stated.get("idle_power_w", idle_w),
            any(0 < len(some) < len(self.samples) for some in (powered, with_gpu_power)),
        )

    @cached_property
    def whole_node_samples(self) -> list[Sample]:
        """Those that the newest meter read. Two meters may differ in what they cover."""
        metered = [sample for sample in self.finished if sample.power.whole_node_w]
        return [each for each in metered if each.power.whole_node_meter == metered[-1].power.whole_node_meter]

    @cached_property
    def whole_node(self) -> Consumption | None:
        """Its power by a meter of the whole node, which holds that of `power`."""
        if not (metered := self.whole_node_samples):
            return None
        is_partial = len(metered) < len(self.finished)
        return Consumption(
            WHOLE_NODE,
            self._of_whole_node(sample.power.whole_node_w for sample in metered),
            None,
            self._of_whole_node(sample.per_watt(sample.power.whole_node_w) for sample in metered),
            None,
            median_of(sample.whole_node_energy_j for sample in metered),
            None,
            is_partial,
            metered[-1].power.whole_node_meter,
        )

    @property
    def widest_power(self) -> Consumption:
        return self.whole_node or self.power

    def energy_in(self, power: Consumption) -> Spread | None:
        """Joules to solution, in the scope of `power` or of `whole_node`."""
        if power.scope != WHOLE_NODE:
            return self.energy
        return self._of_whole_node(s.whole_node_energy_j for s in self.whole_node_samples if s.has_fixed_work)

    def _of_whole_node(self, values: Iterable[float | None]) -> Spread | None:
        is_partial = len(self.whole_node_samples) < len(self.finished)
        spread = Spread.of(values, frozenset(["partial_power"] if is_partial else []))
        repeats = self.newest.stated(self.newest.headline).get("repeats", 1)
        if spread and repeats != 1:  # a table gives no range for this power
            return replace(spread, min=None, max=None, repeats=int(repeats) if repeats else None)
        return spread

    def _spread(self, name: str, samples: list[Sample]) -> Spread | None:
        if self._scope and name in (ENERGY.name, *(each.name for each in self.workload.derived_metrics)):
            samples = [each for each in samples if each.power.scope in (self._scope, None)]
        flags = frozenset[str]().union(*(sample.flags for sample in samples))
        spread = Spread.of((sample.values.get(name) for sample in samples), flags)
        return _as_stated(spread, self.newest.stated(name), "median", "min", "max")

    def _is_widely_spread(self, name: str, value: Spread) -> bool:
        # A drop is in percent already, and near zero on a sound node.
        widest = WIDE_SPREAD * (100 if name == DROP.name else abs(value.median))
        return value.runs > 1 and value.high - value.low > widest

    def _measurement(self, name: str, unit: Unit, is_headline: bool) -> Measurement:
        value = self._spread(name, self.finished)
        sound = [sample for sample in self.finished if not sample.flags & (DISTURBED | DID_NOT_TRAIN)]
        flags = set[str]().union(*(sample.flags for sample in self.samples))
        if value is None:
            status = self.newest.status
            flags.add(status if status in ("out_of_memory", "skipped") else "failed")
        else:
            doubts = {
                "wide_spread": self._is_widely_spread(name, value),
                "few_repeats": value.repeats is not None and value.repeats < self.wanted_repeats,
                "partial_power": is_headline and self.power.is_partial,
            }
            flags |= {flag for flag, holds in doubts.items() if holds}
        if self.is_of_an_older_series:
            flags.add("older_series")
        undisturbed = self._spread(name, sound) if 1 < len(sound) < len(self.finished) else value
        return Measurement(name, unit, value and value.flagged(flags), undisturbed, frozenset(flags))


def in_one_scope(results: Iterable[Result]) -> dict[Result, Consumption]:
    """The powers to set side by side: the whole node's if all have it, or else that of CPUs and GPUs."""
    powered = [result for result in results if result.widest_power.node_w]
    if all(result.whole_node for result in powered):
        return {result: result.widest_power for result in powered}
    return {result: result.power for result in powered if result.power.node_w}


def results_of(samples: Iterable[Sample], wanted_repeats: int, is_older: bool) -> list[Result]:
    """One for each case of a point."""
    cases = grouped(samples, lambda sample: canonical_json(sample.params))
    return [Result.of(in_like_units(own), wanted_repeats, is_older) for own in cases]


def _as_stated(spread: Spread | None, stated: dict[str, float | None], *columns: str) -> Spread | None:
    """With the cells of an imported row in place of what its one value gives. `columns`: median, min, max."""
    if not stated or (median := stated.get(columns[0], spread.median if spread else None)) is None:
        return spread
    low, high = (stated.get(column, median) for column in columns[1:])
    repeats = stated.get("repeats", 1)
    flags = spread.flags if spread else frozenset()
    return Spread(median, low, high, None if repeats is None else int(repeats), flags)
