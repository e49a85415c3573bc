"""The plots of a user's program's energy and cost to solution."""

from collections.abc import Iterable, Iterator

from wattmark.plots import power
from wattmark.plots.axes import bars_where_fastest, by, curve_panels, has_named_choices, numeric_axes
from wattmark.plots.model import ENERGY_BY_AXIS, Panel, Plot
from wattmark.plots.subject import Subject, Value
from wattmark.results.cost import PRICE_UNITS, Cost, price_words
from wattmark.results.energy import Energy, energies_by, energies_of
from wattmark.results.grouping import grouped
from wattmark.results.problems import parallel_settings
from wattmark.results.result import Consumption, Result
from wattmark.tables.cost import cost_row
from wattmark.tables.measurements import spread_cells
from wattmark.words import batch_for, energy_unit, joined, number, some_of, things
from wattmark.workloads.base import Role

MOST_PRICED_PROBLEMS = 2
UNKNOWN_WORK = "The runs are not known to do the same amount of work, so their energies are not ranked."
Energies = dict[Result, Energy]


def energies_in(subject: Subject) -> Energies:
    return energies_of(value.result for value in subject.headlines)


def _of_each_scope(energies: Energies) -> list[Consumption]:
    return list({each.power.scope: each.power for each in energies.values()}.values())


def _is_the_same_work(energies: Energies) -> bool:
    """For the runs of each problem."""
    problems = grouped(energies, lambda result: result.key(Role.AXIS, but=parallel_settings(result)))
    works = ({energies[result].work for result in own} for own in problems)
    return all(len(own) == 1 and None not in own for own in works)


def _notes(subject: Subject, energies: Energies) -> list[str]:
    lacking = (value.result for value in subject.headlines if value.result not in energies)
    return [
        power.scope_note(each.power for each in energies.values()),
        "It covers the whole command." if all(each.is_power_of_whole_command for each in energies) else "",
        "" if _is_the_same_work(energies) else UNKNOWN_WORK,
        *(f"Not shown for {reason}" for reason in power.per_watt_reasons(lacking)),
    ]


def bars_or_curves(
    values: list[Value],
    powers: list[Consumption],
    title: str,
    caption: str,
    notes: list[str],
    direction: str = "",
) -> Iterator[Plot]:
    """Bars where there are builds or the like to compare, and then curves along the most telling axis."""
    is_of_one_scope = len({each.scope for each in powers}) == 1  # only a bar can be marked
    axes = numeric_axes(values) if is_of_one_scope else []
    if not axes or has_named_choices(values):
        panels, more = bars_where_fastest(values)
        yield Plot(title + direction, caption, panels, [*notes, *more])
    for axis in axes[:1]:
        panels, left_out = curve_panels(values, axis)
        name = f"{ENERGY_BY_AXIS}_{axis}" if has_named_choices(values) else ""
        yield Plot(
            f"{title} {by(axis, values)}{direction}",
            caption,
            panels,
            [*notes, left_out],
            name=name,
            is_detail=bool(name),
        )


def energy(subject: Subject) -> Iterator[Plot]:
    if not (energies := energies_in(subject)):
        return
    alike = grouped(energies.values(), lambda each: each.counted)
    units = {own[0].counted: energy_unit(*(each.joules.median for each in own)) for own in alike}
    powers, values = _of_each_scope(energies), []
    for result, each in energies.items():
        unit, size = units[each.counted]
        spread, node_w = each.joules.scaled(1 / size), each.power.node_w
        text = number(spread.median) + power.scope_mark(each.power, powers)
        text += f" at {node_w.median:,.0f} W" if node_w else ""
        cells = spread_cells(each.joules, "joules_each", "joules_each_min", "joules_each_max")
        cells |= {"counted": each.counted, "cost_scope": each.power.scope}
        values.append(Value(result, spread, power.in_scope(f"{unit} {each.piece}", each.power), text, cells))
    is_known = _is_the_same_work(energies)
    title = (
        f"energy{' to solution' if is_known else ''}, {some_of((value.unit for value in values), 2, ' or ')}"
    )
    caption = "The energy that the work takes. A program that draws more power may end sooner, and take less."
    notes = _notes(subject, energies)
    used = {result: each.power for result, each in energies.items()}
    notes.append(power.unused_meter_note((value.result for value in subject.headlines), used))
    yield from bars_or_curves(values, powers, title, caption, notes, " (lower is better)" if is_known else "")


def _for_the_money(subject: Subject, costs: Iterable[Cost]) -> Iterator[Value]:
    study = subject.study.study
    for each in costs:
        if rate := each.per_price_share:
            spread = rate.scaled(PRICE_UNITS).flagged(each.result.flags)
            unit = f"{each.rate_unit} per {price_words(study)} (higher is better)"
            yield Value(each.result, spread, unit, cells=cost_row(study, each))


def _bills(subject: Subject, costs: dict[Result, Cost], energies: Energies) -> Iterator[Value]:
    study, scopes = subject.study.study, _of_each_scope(energies)
    bills = {result: bill for result, each in energies.items() if (bill := costs[result].bill(each.joules))}
    batch, count = batch_for(*(bill.median for bill in bills.values())) if bills else ("", 1)
    for result, bill in bills.items():
        unit = joined(f"electricity for {things(batch, energies[result].counted)}", study.currency)
        text = number(count * bill.median) + power.scope_mark(energies[result].power, scopes)
        unit = power.in_scope(unit, energies[result].power)
        yield Value(result, bill.scaled(count), unit, text, cost_row(study, costs[result]))


def cost(subject: Subject) -> Plot:
    study, headlines = subject.study.study, {value.result for value in subject.headlines}
    costs = {each.result: each for each in subject.study.costs if each.result in headlines}
    energies = energies_by({result: each.power for result, each in costs.items()})
    priced, bills = list(_for_the_money(subject, costs.values())), list(_bills(subject, costs, energies))
    panels, notes = list[Panel](), list[str]()
    for values in (priced, bills):
        own, more = bars_where_fastest(values, MOST_PRICED_PROBLEMS, "cost.csv")
        panels += own
        notes += more
    if not all(costs[value.result].is_whole_node for value in priced):
        notes.append(power.SHARE_OF_PRICE)
    if priced:
        notes += power.lack_note("price", [value.result for value in priced], costs)
    if bills:
        notes += [*_notes(subject, energies), power.electricity_note(study)]
    return Plot("cost to solution", power.COST_CAPTION, panels, list(dict.fromkeys(notes)))
