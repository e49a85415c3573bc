"""One result against another of the same work: the ratios of their speed and of their energy."""

from collections.abc import Iterable
from dataclasses import dataclass

from wattmark.records.model import Better
from wattmark.results.comparison import verdict_of
from wattmark.results.energy import energies_by, joules_each
from wattmark.results.result import Result, in_one_scope
from wattmark.results.score import Score
from wattmark.results.spread import Spread
from wattmark.results.verdict import Verdict, judge_spreads
from wattmark.words import POWER_SCOPES

GPUS_IN_USE = "gpus_in_use"  # a power scope of last resort, which leaves out the CPUs and any idle GPUs
_OPPOSITE = {"faster": "slower", "slower": "faster"}


@dataclass(frozen=True)
class Factor:
    """Its range runs from the least to the greatest ratio of any two repeats."""

    value: Spread
    word: str  # the verdict of `wattmark compare`. For an energy, `faster` means less

    @property
    def is_clear(self) -> bool:
        return self.word in _OPPOSITE


@dataclass(frozen=True)
class Versus:
    base: Result
    other: Result
    metric: str
    speed: Factor  # above 1 where the other is the faster
    energy: Factor | None  # for the same work: below 1 where the other takes less
    scope: str | None  # of the power behind that energy


def energy_scopes(pairs: Iterable[Versus]) -> str:
    """A sentence on the power behind their energies, if they have any."""
    scopes = list(dict.fromkeys(POWER_SCOPES[pair.scope] for pair in pairs if pair.scope))
    alike = " Within a row, both systems use the same one." if scopes[1:] else ""
    return f"Energy is from {' or from '.join(scopes)}.{alike}" if scopes else ""


def _ratio(above: Spread, below: Spread) -> Spread:
    repeats = min(above.runs, below.runs)
    ends = above.low / below.high, above.high / below.low
    return Spread(above.median / below.median, *ends, repeats, above.flags | below.flags)


def _agreed(there: Verdict, back: Verdict) -> str:
    """A difference must hold whichever of the two is the baseline."""
    return there.word if _OPPOSITE.get(there.word, there.word) == back.word else "unclear"


def idle_gpus(result: Result, scope: str) -> int:
    """Of each node. Another tool's log does not tell."""
    node = result.record.node
    return (
        len(node.gpus) - (0 if result.is_cpu else result.devices_per_node) if node and scope != "cpu" else 0
    )


def _joules(base: Result, other: Result) -> tuple[Spread | None, Spread | None, str | None]:
    """Each one's for the same work, and their scope. Idle GPUs on one side only would decide the ratio."""
    powers = in_one_scope([base, other])
    scope = powers[base].scope if len(powers) == 2 and powers[base].scope == powers[other].scope else None
    if scope and idle_gpus(base, scope) == idle_gpus(other, scope):
        if not base.workload.is_users_program:
            return joules_each(base, powers[base]), joules_each(other, powers[other]), scope
        ours, theirs = map(energies_by(powers).get, (base, other))
        if ours and theirs and ours.basis and ours.basis == theirs.basis:
            return ours.joules, theirs.joules, scope
    per_watt, their_per_watt = (
        Spread.of(sample.per_watt(sample.power.gpus_in_use_w) for sample in result.finished)
        for result in (base, other)
    )
    return per_watt and per_watt.scaled(1, -1), their_per_watt and their_per_watt.scaled(1, -1), GPUS_IN_USE


def _score(result: Result, name: str) -> Score:
    metric = result.metrics[name]
    assert metric.value
    return Score(result, metric, metric.value, metric.undisturbed or metric.value)


def versus(base: Result, other: Result, tolerance_percent: float, metric: str = "") -> Versus:
    """Both have a number above zero. Only their headline has an energy."""
    ours, theirs = (_score(result, metric or result.headline.name) for result in (base, other))
    word = _agreed(verdict_of(ours, theirs, tolerance_percent), verdict_of(theirs, ours, tolerance_percent))
    speed = Factor(_ratio(*(theirs.value, ours.value)[:: ours.metric.unit.sign]), word)
    before, after, scope = (None, None, None) if metric else _joules(base, other)
    if not (before and after):
        return Versus(base, other, ours.metric.name, speed, None, None)
    before, after = before.flagged(base.flags), after.flagged(other.flags)
    less: Better = "lower"
    word = _agreed(
        *(judge_spreads(a, b, less, tolerance_percent) for a, b in ((before, after), (after, before)))
    )
    return Versus(base, other, ours.metric.name, speed, Factor(_ratio(after, before), word), scope)
