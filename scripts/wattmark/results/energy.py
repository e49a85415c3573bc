"""Energy to solution: the joules that a run of a user's program takes, or a piece of its work."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from wattmark.records.flags import WHOLE_COMMAND
from wattmark.results.result import WHOLE_NODE, Consumption, Measurement, Result, in_one_scope
from wattmark.results.spread import Spread
from wattmark.results.verdict import Verdict, judge_spreads
from wattmark.words import singular

RUNS = "runs"
SECONDS_A_DAY = 86_400
# A time that is less of its window than this is a latency, and the run may hold any number of those.
LEAST_SHARE_OF_WINDOW = 0.1


@dataclass(frozen=True)
class Energy:
    joules: Spread  # with its result's flags
    counted: str  # they are for one of these: `runs`, `steps`, `ns`
    # A benchmark that runs for a fixed time does more work when it is faster, so its runs are not alike.
    work: str | None  # equal where one of `counted` is the same amount of work. None if that is not known
    power: Consumption  # that it comes from
    is_of_whole_command: bool  # start-up included

    @property
    def covers(self) -> tuple[str | None, bool]:
        return self.power.scope, self.is_of_whole_command

    @property
    def basis(self) -> Hashable:
        """Equal for the energies of one problem that may be compared. None if it may not be."""
        return (self.counted, self.work, self.covers) if self.work and self.covers[0] else None

    @property
    def piece(self) -> str:
        """To follow an amount: `per run`."""
        return f"per {singular(self.counted)}"


def _is_time_to_solution(result: Result, metric: Measurement) -> bool:
    unit, window_s = metric.unit, result.newest.window_s
    if not metric.value or unit.kind != "time" or unit.counted or not unit.counted_over_s or result.ladder:
        return False
    if not window_s:  # a row of a table gives only these
        power = result.power if result.energy else result.widest_power
        energy = result.energy_in(power)
        window_s = energy.median / power.node_w.median if energy and power.node_w else 0
    return metric.value.median * unit.counted_over_s >= LEAST_SHARE_OF_WINDOW * window_s


def _work_done(result: Result) -> str | None:
    """A rate times the time that the program itself gives, to three digits. None if its runs differ."""
    own = (each for each in result.metrics.values() if result.workload.judges(each.name))  # not the wall time
    time = next((each for each in own if _is_time_to_solution(result, each)), None)
    if not (time and result.unit.is_rate):
        return None
    factor = (
        result.unit.factor_to_total(result.devices) * time.unit.counted_over_s / result.unit.counted_over_s
    )
    counts = {
        f"{factor * each.values[each.headline] * each.values.get(time.name, 0):.3g}"
        for each in result.finished
    }
    return counts.pop() if len(counts) == 1 else None


def as_rate(result: Result) -> tuple[Spread, str, str] | None:
    """The work of all its devices: its rate, the unit of that, and what it counts. A time gives one too."""
    value, unit = result.value, result.unit
    if value and unit.is_rate:
        return value.scaled(unit.factor_to_total(result.devices)), unit.total, unit.counted
    is_timed = unit.kind == "time" and (unit.counted or _is_time_to_solution(result, result.headline))
    if not (value and is_timed and result.workload.is_users_program) or result.is_incidental:
        return None
    counted = unit.counted or RUNS
    return value.scaled(SECONDS_A_DAY / unit.counted_over_s, -1), f"{counted}/day", counted


def joules_each(result: Result, power: Consumption) -> Spread | None:
    """For one of what `as_rate` counts."""
    value, unit = result.value, result.unit
    if not (value and power.node_w and as_rate(result)):
        return None
    if per_watt := power.per_watt:
        if None in (per_watt.min, per_watt.max):  # a table may give only the rate's range
            per_watt = value.scaled(unit.factor_to_total(result.devices) / power.node_w.median)
        return per_watt.scaled(unit.counted_over_s, -1)
    if unit.is_rate or (unit.counted and WHOLE_COMMAND in result.flags):
        return None  # the rate is the work's, and a whole command's power is not
    if not unit.counted:
        return result.energy_in(power)
    if result.newest.stated(result.headline.name):
        return value.scaled(unit.counted_over_s * power.node_w.median)
    if power.scope == WHOLE_NODE:
        watts = {sample: sample.power.whole_node_w for sample in result.whole_node_samples}
    else:
        watts = {
            sample: sample.power.node_w for sample in result.finished if sample.power.scope == power.scope
        }
    joules = (each.values[each.headline] * unit.counted_over_s * w for each, w in watts.items() if w)
    return Spread.of(joules, power.node_w.flags)


def _of_a_run(result: Result, power: Consumption) -> Energy | None:
    if not (joules := result.energy_in(power)):
        return None
    work = "all" if _is_time_to_solution(result, result.headline) else _work_done(result)
    return Energy(joules.flagged(result.flags), RUNS, work, power, result.is_power_of_whole_command)


def energy_of(result: Result, power: Consumption) -> Energy | None:
    """For a piece of its work if that can be told, or else for a run. Wattmark's own have a rate per watt."""
    if not result.workload.is_users_program or result.is_incidental:
        return None
    joules, rate = joules_each(result, power), as_rate(result)
    if joules and rate and result.unit.counted:
        return Energy(joules.flagged(result.flags), rate[2], "one", power, False)
    return _of_a_run(result, power)


def energies_of(results: Iterable[Result]) -> dict[Result, Energy]:
    """To set side by side: the whole node's only if all have it."""
    known = [result for result in results if energy_of(result, result.widest_power)]
    powers = in_one_scope(known)
    return energies_by({result: powers.get(result, result.power) for result in known})


def energies_by(powers: Mapping[Result, Consumption]) -> dict[Result, Energy]:
    """Where only some have an energy for each step, all are given for a run, if the work of each is known."""
    own = {result: energy for result, power in powers.items() if (energy := energy_of(result, power))}
    if len({energy.counted for energy in own.values()}) < 2:
        return own
    runs = {result: energy for result in own if (energy := _of_a_run(result, powers[result])) and energy.work}
    return runs if len(runs) == len(own) else own


def energy_verdict(a: Energy, b: Energy, tolerance_percent: float) -> Verdict | None:
    """`faster` if B takes less. None if the two cannot be compared."""
    is_comparable = a.basis and a.basis == b.basis
    return judge_spreads(a.joules, b.joules, "lower", tolerance_percent) if is_comparable else None
