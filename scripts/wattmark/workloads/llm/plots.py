"""Decoding's trade: a larger batch makes more tokens for less energy each, and each user waits longer."""

from dataclasses import replace

from wattmark.plots.looks import Look
from wattmark.plots.model import Axis, Curve, Panel, Plot
from wattmark.plots.panels import lines, problems
from wattmark.plots.subject import Subject, Value
from wattmark.results.result import WHOLE_NODE, in_one_scope

FOR_ONE_USER = "tokens/s for one user"


def _for_one_user(value: Value) -> float:
    return 1e3 / (value.result.median("time_per_token") or float("inf"))


def _curve(values: list[Value], look: Look) -> list[Curve]:
    return [Curve(look, [(_for_one_user(value), value.spread) for value in values])]


def _batches(values: list[Value]) -> str:
    *others, last = (f"{value.result.get('batch_size'):,}" for value in values)
    return f"batches {', '.join(others)} and {last}" if others else f"batch {last}"


def _of_whole_nodes(rates: list[Value]) -> list[Value]:
    """The joules a token by the nodes' meters, if all that have a power have one."""
    powers = in_one_scope(value.result for value in rates)
    return [
        replace(
            value,
            spread=power.per_watt.scaled(1, -1).flagged(value.result.flags),
            cells=value.cells | {"whole_node_per_watt": power.per_watt.median},
        )
        for value in rates
        if (power := powers.get(value.result)) and power.scope == WHOLE_NODE and power.per_watt
    ]


def decode(subject: Subject) -> Plot:
    def decoded(metric: str) -> list[Value]:
        found = (each for each in subject.values(metric, "batch_size") if _for_one_user(each))
        return [replace(value, cells={"tokens_s_for_one_user": _for_one_user(value)}) for value in found]

    found, more = problems(decoded("throughput"))
    energies, x, panels = decoded("energy_per_token"), Axis(FOR_ONE_USER), list[Panel]()
    for rates in (own for own in found if len({value.result.get("batch_size") for value in own}) > 1):
        results = {value.result for value in rates}
        costs, label = [value for value in energies if value.result in results], "joules a token"
        if whole := _of_whole_nodes(rates):
            costs, label = whole, f"{label}, whole node"
        panels += lines(
            rates, "batch_size", (x, Axis("tokens/s of all users", is_log=True)), _curve, _batches
        )
        if whole or len({value.result.power.scope for value in costs}) == 1:
            panels += lines(costs, "batch_size", (x, Axis(label, is_log=True)), _curve, _batches)
    has_power = any(value.result.widest_power.node_w for own in found for value in own)
    saving = ", for less energy each" if has_power else ""
    caption = (
        "Decoding at each batch size. A larger batch lies further left: each user gets tokens more slowly, "
        f"and the node makes more of them in all{saving}."
    )
    return Plot("decoding for all users against one", caption, panels, [more])


PLOTS = {"decode": decode}
