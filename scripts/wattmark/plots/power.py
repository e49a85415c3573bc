"""The plots of what the work costs: in watts, in kilowatt-hours and in money."""

from collections.abc import Iterable, Iterator, Mapping

from wattmark.plots.looks import short
from wattmark.plots.model import Plot
from wattmark.plots.panels import bars, problems, side_by_side
from wattmark.plots.subject import Subject, Value, fewest_and_most_gpus, is_own, one_batch_each
from wattmark.records.flags import DID_NOT_TRAIN
from wattmark.results.cost import Cost, batches_of
from wattmark.results.grouping import grouped
from wattmark.results.result import WHOLE_NODE, Consumption, PowerScope, Result, in_one_scope
from wattmark.study.config import Study
from wattmark.tables.cost import cost_row
from wattmark.words import amount, energy_amount, joined, number, sentences, some_of

SCOPES: dict[PowerScope | None, str] = {
    WHOLE_NODE: "whole node",
    "cpu+gpu": "CPU + all GPUs",
    "gpu": "all GPUs, no CPU",
    "cpu": "CPU only",
    None: "scope not stated",
}
MOST_BARS = 16  # eight systems, each on its fewest GPUs and on its most
COST_CAPTION = "What the work costs, at the prices that the config gives."
SHARE_OF_PRICE = "A run on some of a node's GPUs is charged their share of its price."
APART = "Whole-node figures stand in panels of their own, and do not compare with the others."
NOT_ALL_METERED = "Whole-node power is not used, because only some of these results have it."
_SCOPE_MARKS = {"cpu+gpu": "", "gpu": " \N{DAGGER}", "cpu": " \N{DOUBLE DAGGER}", None: " ?"}


def scope_mark(power: Consumption, shown: Iterable[Consumption]) -> str:
    """The whole node's needs none, since it never shares a panel with another scope."""
    is_mixed = len({other.scope for other in shown} - {WHOLE_NODE}) > 1
    return _SCOPE_MARKS.get(power.scope, "") if is_mixed else ""


def scope_note(shown: Iterable[Consumption]) -> str:
    scopes = sorted({power.scope for power in shown}, key=list(SCOPES).index)
    if len(scopes) < 2:
        return "".join(f"Power: {SCOPES[scope]}." for scope in scopes)
    parts = [scope for scope in scopes if scope != WHOLE_NODE]
    key = "; ".join(f"{_SCOPE_MARKS[scope].strip() or 'unmarked'}: {SCOPES[scope]}" for scope in parts)
    return sentences(
        APART if WHOLE_NODE in scopes else "",
        f"SCOPES DIFFER, so bars with different marks are not comparable ({key})."
        if len(parts) > 1
        else f"Power of the others: {SCOPES[parts[0]]}.",
    )


def in_scope(unit: str, power: Consumption) -> str:
    """An axis's label. Values share a panel only if they share that."""
    return f"{unit}, whole node" if power.scope == WHOLE_NODE else unit


def has_other_gpu_power(result: Result) -> bool:
    """Whether the GPUs in use are less than all that the node's power covers."""
    node_w, in_use_w = result.power.node_w, result.power.gpus_in_use_w
    return bool(node_w and in_use_w and abs(in_use_w - node_w.median) > 0.5)


def per_watt_reasons(lacking: Iterable[Result]) -> list[str]:
    """Why these have no result per watt. Systems with one reason are named together."""
    alike = grouped(
        (each for each in lacking if is_own(each) and each.why_no_per_watt), lambda each: each.why_no_per_watt
    )
    return [f"{some_of(short(each.label) for each in own)}: {own[0].why_no_per_watt}" for own in alike[:4]]


def per_watt_value(result: Result, power: Consumption, shown: Iterable[Consumption]) -> Value:
    assert power.node_w
    spread, in_use = (
        (power.per_watt, power.per_gpu_watt) if power.per_watt else (power.node_w, power.gpus_in_use_w)
    )
    text = joined(
        number(spread.median) + scope_mark(power, shown),
        f"at {power.node_w.median:,.0f} W" if power.per_watt else "",
        f"[{number(in_use)}]" if in_use and has_other_gpu_power(result) else "",
        joint=" ",
    )
    if not power.per_watt and (energy := result.energy_in(power)):  # one that draws less may still take more
        text += f" ({energy_amount(energy.median)} per run)"
    unit = in_scope(result.unit.per_watt if power.per_watt else "W", power)
    cells = {"whole_node_per_watt": spread.median} if power.per_watt and power.scope == WHOLE_NODE else {}
    return Value(result, spread.flagged(result.flags), unit, text, cells)


def unused_meter_note(candidates: Iterable[Result], shown: Mapping[Result, Consumption]) -> str:
    is_unused = all(power.scope != WHOLE_NODE for power in shown.values())
    return NOT_ALL_METERED if shown and is_unused and any(each.whole_node for each in candidates) else ""


def _uncrowded(values: list[Value], *settings: str) -> list[list[Value]]:
    """Too many bars are divided by each of these settings in turn, so that a poster can hold a panel."""
    if len(values) <= MOST_BARS or not settings:
        return [values]
    parts = grouped(values, lambda value: value.result.get(settings[0]))
    return [smaller for part in parts for smaller in _uncrowded(part, *settings[1:])]


def per_watt(subject: Subject) -> Plot:
    """For a result that is no rate: the power."""
    headlines = subject.headlines
    ends = fewest_and_most_gpus(one_batch_each(each for each in headlines if each.result.widest_power.node_w))
    alike, more = problems(ends, "devices")
    candidates = [value.result for own in alike for value in own]
    powers = in_one_scope(candidates)  # the scope and its mark depend on what is shown
    values = (per_watt_value(result, power, powers.values()) for result, power in powers.items())
    found = problems(values, "devices", most=len(candidates))[0]
    units, sources = {own[0].unit for own in found}, {result.source for result in powers}
    lacking = [result for result, power in powers.items() if not power.per_watt]
    lacking += [value.result for value in headlines if value.result.source not in sources]
    has_brackets = any(power.gpus_in_use_w and has_other_gpu_power(each) for each, power in powers.items())
    notes = [
        scope_note(powers.values()),
        unused_meter_note(candidates, powers),
        "In brackets: the GPUs in use alone." if has_brackets else "",
        *per_watt_reasons(lacking),
    ]
    title = units.pop() if len(units) == 1 else "rate for each watt"
    title = title if any(power.per_watt for power in powers.values()) else title.replace("W", "mean power", 1)
    if len({power.scope for power in powers.values()}) > 1:
        title += " (marked: power of another scope)"
    caption = (
        "The mean power" if title.startswith("mean") else "The work done for each watt, where more is better"
    )
    caption += ", on the fewest GPUs and on the most." if len({each.devices for each in powers}) > 1 else "."
    parts = [part for own in found for part in _uncrowded(own, "engine", "xla", "devices")]
    panels = side_by_side(parts) if subject.workload.is_users_program else list(map(bars, parts))
    return Plot(title, caption, panels, [*notes, more])


def _fullest(costs: Iterable[Cost]) -> list[Cost]:
    """Each system's fastest point on the most GPUs, since the price and the power are the whole node's."""
    curves = grouped(costs, lambda cost: Value.of(cost.result).curve("devices", "batch_size"))
    return [
        max(
            own,
            key=lambda cost: (
                not cost.result.flags & DID_NOT_TRAIN,
                -cost.result.nodes,  # or a system would pay for having been run on more of them
                cost.result.devices,
                cost.result.merit,
            ),
        )
        for own in curves
    ]


def _cost_values(subject: Subject, priced: list[Cost], powered: list[Cost]) -> Iterator[Value]:
    study, currency = subject.study.study, subject.study.study.currency or ""
    batches = batches_of(powered)
    for cost in dict.fromkeys([*priced, *powered]):
        result, row = cost.result, cost_row(study, cost)
        if cost in priced and (rate := cost.per_price_share):
            part = "" if cost.is_whole_node else f"{result.devices}/{cost.gpus_priced} of "
            text = f"{number(rate.median)} at {part}{cost.price:,.0f} {currency}".strip()
            unit = f"{result.unit.total} for each {currency or 'unit of money'} (higher is better)"
            yield Value(result, rate.flagged(result.flags), unit, text, row)
        if cost in powered and (kwh := cost.kwh_per_million):
            batch, count = batches[cost.counted]
            kwh, money = kwh.scaled(count / 1e6), cost.bill(cost.joules_each, count)
            bill = f"costing {amount(money.median, currency)}" if money else ""
            text = joined(number(kwh.median) + scope_mark(cost.power, (each.power for each in powered)), bill)
            unit = in_scope(f"kWh for {batch} {result.unit.counted}", cost.power) + " (lower is better)"
            yield Value(result, kwh.flagged(result.flags), unit, text, row)


def electricity_note(study: Study) -> str:
    return f"Electricity: {joined(f'{study.electricity_price:g}', study.currency, joint=' ')} a kWh."


def lack_note(lack: str, shown: Iterable[Result], every: Iterable[Result]) -> list[str]:
    sources = {result.source for result in shown}
    labels = some_of(short(result.label) for result in every if result.source not in sources)
    return [f"No {lack} for {labels}; cost.csv says why."] if labels else []


def cost(subject: Subject) -> Plot:
    study, measured = subject.study.study, set(subject.measured)
    is_asked_for = study.electricity_price or any(system.config.price for system in subject.study.systems)
    costs = [each for each in subject.study.costs if each.result in measured] if is_asked_for else []
    priced = _fullest(each for each in costs if each.per_price_share)
    powered = _fullest(each for each in costs if each.kwh_per_million)
    found, more = problems(_cost_values(subject, priced, powered), "devices", most=8)
    notes = [scope_note(each.power for each in powered)]
    if not all(each.is_whole_node for each in priced):
        notes.append(SHARE_OF_PRICE)
    if powered and study.electricity_price:
        notes.append(electricity_note(study))
    for lack, shown in (("price", priced), ("power", powered)):
        notes += lack_note(lack, [each.result for each in shown], [each.result for each in costs])
    return Plot("cost", COST_CAPTION, list(map(bars, found)), [*notes, more])
