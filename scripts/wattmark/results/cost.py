"""The work that the money buys, and the energy and the bill for a piece of that work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wattmark.results.energy import as_rate, energy_of, joules_each
from wattmark.results.grouping import grouped
from wattmark.results.result import Consumption, Result
from wattmark.results.spread import Spread
from wattmark.results.systems import gpu_count
from wattmark.study.config import Study
from wattmark.words import batch_for, sentences

JOULES_A_KWH = 3.6e6
PRICE_UNITS = 1000  # a rate is quoted for this much money
_GUESSED = "The GPUs are counted from its logs; if the price buys more, give the system `gpus`."


@dataclass(frozen=True)
class Cost:
    """Rates are of all the devices in use. A time counts as a rate, such as runs/day."""

    result: Result
    rate_unit: str  # empty, as is `counted`, if its result is neither a rate nor a time
    counted: str
    gpus_priced: int
    is_whole_node: bool
    per_price_share: Spread | None  # a run on some of the GPUs is charged their share of the price
    joules_each: Spread | None
    price_of_a_joule: float | None
    notes: str

    @property
    def power(self) -> Consumption:
        """What the energy and the bill rest on: the whole node's power, where there is one."""
        return self.result.widest_power

    def bill(self, joules: Spread | None, count: float = 1) -> Spread | None:
        return joules.scaled(count * self.price_of_a_joule) if joules and self.price_of_a_joule else None

    @property
    def kwh_per_million(self) -> Spread | None:
        return self.joules_each and self.joules_each.scaled(1e6 / JOULES_A_KWH)

    @property
    def cost_per_million(self) -> Spread | None:
        return self.bill(self.joules_each, 1e6)

    @property
    def cost_per_run(self) -> Spread | None:
        return self.bill(self.result.energy_in(self.power))

    @property
    def price(self) -> float | None:
        """Of all of the nodes that it ran on."""
        price = self.result.system.config.price
        return price and price * self.result.nodes

    @property
    def per_price(self) -> Spread | None:
        return self.per_price_share if self.is_whole_node else None


def batches_of(costs: Iterable[Cost]) -> dict[str, tuple[str, float]]:
    """By what is counted: a million of it, or as many more as make the kilowatt-hours an ordinary number."""
    alike = grouped((each for each in costs if each.joules_each), lambda each: each.counted)
    kwh = {
        own[0].counted: [c.joules_each.median / JOULES_A_KWH for c in own if c.joules_each] for own in alike
    }
    return {
        name: max(batch_for(*own), ("a million", 1e6), key=lambda batch: batch[1])
        for name, own in kwh.items()
    }


def price_words(study: Study) -> str:
    return f"{PRICE_UNITS:,} {study.currency or 'units of money'}"


def _for_the_money(result: Result, used: int, gpus: int, is_sliced: bool) -> tuple[Spread | None, str]:
    price, rate = result.system.config.price, as_rate(result)
    if rate is None:
        return None, ""
    if price is None:
        return None, "The system has no `price`."
    if is_sliced:
        return None, "It ran on slices of GPUs, whose share of the price is unknown."
    if gpus and not used:
        return None, f"It ran on the CPU, and the price also buys {gpus} GPU(s)."
    paid = result.nodes * (price * used / gpus if gpus else price)
    each = " on each node" if result.nodes > 1 else ""
    note = f"It uses {used} of the {gpus} GPUs that the price buys{each}, and is charged that share of it."
    return rate[0].scaled(1 / paid), "" if used == gpus else note


def _why_no_energy(result: Result) -> str:
    if result.widest_power.node_w is None:
        return f"No power was measured. {result.notes}".strip()
    return result.notes if as_rate(result) else "Its result does not say how much work a run does."


def costs(study: Study, results: list[Result]) -> Iterator[Cost]:
    """Of the rates, and of each run of a user's program that has a time to solution or an energy."""
    rates = (
        each
        for each in results
        if (as_rate(each) or energy_of(each, each.widest_power)) and not (each.is_burst or each.ladder)
    )
    price_of_a_joule = study.electricity_price and study.electricity_price / JOULES_A_KWH
    for own in grouped(rates, lambda result: (result.system, result.series)):
        system, runs = own[0].system, own[0].system.runs_in(own[0].series)
        # A log shows only the GPUs that its run could see, so the config may say that there are more.
        is_guessed = not any(run.record.node for run in runs)
        gpus = max(gpu_count(runs), *(system.config.gpus or [0]) if is_guessed else [0])
        for result in own:
            node, used = result.record.node, 0 if result.is_cpu else result.devices_per_node
            is_sliced = bool(used and node and any(device.is_slice for device in node.devices))
            per_price, money_note = _for_the_money(result, used, gpus, is_sliced)
            joules = joules_each(result, result.widest_power)
            notes = [
                money_note,
                _GUESSED if is_guessed and system.config.price and not system.config.gpus else "",
                "" if joules else _why_no_energy(result),
                "The study has no `electricity_price`."
                if (joules or result.energy_in(result.widest_power)) and not price_of_a_joule
                else "",
            ]
            is_whole_node = used == gpus and not is_sliced
            _, unit, counted = as_rate(result) or (None, "", "")
            yield Cost(
                result,
                unit,
                counted,
                gpus * result.nodes,
                is_whole_node,
                per_price,
                joules,
                price_of_a_joule,
                sentences(*notes),
            )
