"""The plots of what the work costs: in watts, in kilowatt-hours and in money."""

from collections.abc import Collection, Iterable, Iterator

from wattmark.plots.looks import short
from wattmark.plots.model import Plot
from wattmark.plots.panels import bars, problems, side_by_side
from wattmark.plots.subject import Subject, Value, fewest_and_most_gpus, is_own, one_batch_each
from wattmark.records.flags import DID_NOT_TRAIN
from wattmark.results.cost import Cost
from wattmark.results.grouping import grouped
from wattmark.results.result import Result
from wattmark.study.config import Study
from wattmark.tables.cost import cost_row
from wattmark.words import amount, energy_amount, joined, number, some_of

SCOPES = {"cpu+gpu": "CPU + all GPUs", "gpu": "all GPUs, no CPU", "cpu": "CPU only", None: "scope not stated"}
MOST_BARS = 16  # eight systems, each on its fewest GPUs and on its most
COST_CAPTION = "What the work costs, at the prices that the config gives."
SHARE_OF_PRICE = "A run on some of a node's GPUs is charged their share of its price."
_SCOPE_MARKS = {"cpu+gpu": "", "gpu": " \N{DAGGER}", "cpu": " \N{DOUBLE DAGGER}", None: " ?"}


def scope_mark(result: Result, powered: Collection[Result]) -> str:
    is_mixed = any(other.power.scope != result.power.scope for other in powered)
    return _SCOPE_MARKS[result.power.scope] if is_mixed else ""


def scope_note(powered: Iterable[Result]) -> str:
    scopes = sorted({result.power.scope for result in powered}, key=list(SCOPES).index)
    if len(scopes) < 2:
        return "".join(f"Power: {SCOPES[scope]}." for scope in scopes)
    key = "; ".join(f"{_SCOPE_MARKS[scope].strip() or 'unmarked'}: {SCOPES[scope]}" for scope in scopes)
    return f"SCOPES DIFFER, so bars with different marks are not comparable ({key})."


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


def per_watt_value(result: Result, powered: Collection[Result]) -> Value:
    power = result.power
    assert power.node_w
    shown, in_use = (
        (power.per_watt, power.per_gpu_watt) if power.per_watt else (power.node_w, power.gpus_in_use_w)
    )
    text = joined(
        number(shown.median) + scope_mark(result, powered),
        f"at {power.node_w.median:,.0f} W" if power.per_watt else "",
        f"[{number(in_use)}]" if in_use and has_other_gpu_power(result) else "",
        joint=" ",
    )
    if not power.per_watt and result.energy:  # a program that draws less may still take more
        text += f" ({energy_amount(result.energy.median)} per run)"
    return Value(result, shown.flagged(result.flags), result.unit.per_watt if power.per_watt else "W", text)


def _uncrowded(values: list[Value], *settings: str) -> list[list[Value]]:
    """Too many bars are divided by each of these settings in turn, so that a poster can hold a panel."""
    if len(values) <= MOST_BARS or not settings:
        return [values]
    parts = grouped(values, lambda value: value.result.get(settings[0]))
    return [smaller for part in parts for smaller in _uncrowded(part, *settings[1:])]


def per_watt(subject: Subject) -> Plot:
    """For a result that is no rate: the power."""
    headlines = subject.headlines
    ends = fewest_and_most_gpus(one_batch_each(value for value in headlines if value.result.power.node_w))
    found, more = problems((per_watt_value(value.result, []) for value in ends), "devices")
    powered = [value.result for own in found for value in own]  # a scope's mark depends on what is shown
    found = [[per_watt_value(value.result, powered) for value in own] for own in found]
    units, sources = {own[0].unit for own in found}, {result.source for result in powered}
    lacking = [*powered, *(value.result for value in headlines if value.result.source not in sources)]
    notes = [
        scope_note(powered),
        "In brackets: the GPUs in use alone." if any(map(has_other_gpu_power, powered)) else "",
        *per_watt_reasons(lacking),
    ]
    title = "mean power" if units == {"W"} else units.pop() if len(units) == 1 else "rate for each watt"
    if len({result.power.scope for result in powered}) > 1:
        title += " (marked: power of another scope)"
    caption = "The rate for each watt over the same timed steps, on the fewest GPUs and on the most."
    caption = "The mean power, on the fewest GPUs and on the most." if title.startswith("mean") else caption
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
    for cost in dict.fromkeys([*priced, *powered]):
        result, row = cost.result, cost_row(study, cost)
        if cost in priced and (rate := cost.per_price_share):
            part = "" if cost.is_whole_node else f"{result.devices}/{cost.gpus_priced} of "
            text = f"{number(rate.median)} at {part}{cost.price:,.0f} {currency}".strip()
            unit = f"{result.unit.total} for each {currency or 'unit of money'} (higher is better)"
            yield Value(result, rate.flagged(result.flags), unit, text, row)
        if cost in powered and (kwh := cost.kwh_per_million):
            bill = (
                f"costing {amount(cost.cost_per_million.median, currency)}" if cost.cost_per_million else ""
            )
            text = joined(number(kwh.median) + scope_mark(result, [each.result for each in powered]), bill)
            unit = f"kWh for a million {result.unit.counted} (lower is better)"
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
    notes = [scope_note(each.result for each in powered)]
    if not all(each.is_whole_node for each in priced):
        notes.append(SHARE_OF_PRICE)
    if powered and study.electricity_price:
        notes.append(electricity_note(study))
    for lack, shown in (("price", priced), ("power", powered)):
        notes += lack_note(lack, [each.result for each in shown], [each.result for each in costs])
    return Plot("cost", COST_CAPTION, list(map(bars, found)), [*notes, more])
