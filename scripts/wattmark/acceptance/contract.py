"""Holding each node to the limits in `accept`. No tolerance is added to one."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from wattmark.acceptance.model import Check, Outcome
from wattmark.acceptance.work import doubt_about, for_the_rest, title_of
from wattmark.errors import UserError
from wattmark.records.flags import DISTURBED, WHOLE_COMMAND, in_words
from wattmark.results.fleet import Fleet
from wattmark.results.grouping import grouped
from wattmark.results.result import Measurement, Result
from wattmark.results.sample import Sample
from wattmark.results.spread import Spread
from wattmark.study.contract import Limit, PowerScope
from wattmark.validation import suggest
from wattmark.words import POWER_SCOPES, some_of
from wattmark.workloads.base import Settings

Bound = Literal["min", "max"]
SCOPES = {
    "whole_node": "whole-node power",
    "cpu+gpu": "CPU and GPU power",
    "gpu": "GPU power",
    "cpu": "CPU power",
}
# By verdict: the flags that lower the mean power, and those that raise it.
_MAY_EXPLAIN_POWER = {"pass": {WHOLE_COMMAND, "restarts"}, "fail": {"node_shared"}}


def _setting(key: str) -> str:
    return "devices" if key == "gpus" else key


def _is_equal(value: object, typed: str) -> bool:
    with contextlib.suppress(ValueError):
        return float(str(value)) == float(typed)
    return str(value).lower() == typed.lower()


def _metric(limit: Limit, result: Result) -> Measurement | None:
    found = result.metrics.get(limit.metric) if limit.metric else result.headline
    return found if found and found.value else None


def _has(result: Result, setting: str, typed: str) -> bool:
    """A switch that is off is left out of the settings."""
    if setting not in result.settings:
        return setting in result.workload.roles and _is_equal(False, typed)
    return _is_equal(result.get(setting), typed) or _is_equal(result.asked(setting), typed)


def _matches(limit: Limit, result: Result) -> bool:
    return all(_has(result, _setting(key), typed) for key, typed in limit.where.items())


def _may_match(limit: Limit, settings: Settings) -> bool:
    """Of a point that has not run. Its cases will have settings of their own."""
    return all(
        _is_equal(settings[_setting(key)], typed) if _setting(key) in settings else "cases" in settings
        for key, typed in limit.where.items()
    )


def _is_awaited(fleet: Fleet, limit: Limit) -> bool:
    """Whether the rule may be for a point that no node has finished yet."""
    finished = {result.point.key for result in fleet.results if result.value}
    return not fleet.members or any(
        each.point.workload == limit.workload
        and not (each.point.key in finished or each.variant.skip_reason)
        and _may_match(limit, each.point.settings | each.variant.labels)
        for member in fleet.members
        for each in member.points
    )


def _why_no_match(limit: Limit, results: list[Result]) -> str:
    if not results:
        return f"No node has a number for {limit.workload}."
    for key, typed in limit.where.items():
        values = [result.get(_setting(key)) for result in results if _setting(key) in result.settings]
        if not values:
            known = {"gpus", *(key for result in results for key in result.settings)} - {"devices"}
            return f"{limit.workload} has no setting `{key}`. {suggest(key, known)}"
        if not any(_is_equal(value, typed) for value in values):
            return f"No result has {key}: {typed}. Those measured have {some_of(map(str, values))}."
    if not (matching := [result for result in results if _matches(limit, result)]):
        return "No one result has all of the settings in `where`."
    names = {name for result in matching for name, each in result.metrics.items() if each.value}
    return f"It has no metric `{limit.metric}`. {suggest(limit.metric or '', names)}"


def matching(fleet: Fleet, limit: Limit) -> list[Result]:
    """A burst, or a case on the host, counts only if the rule picks out nothing else."""
    ours = [result for result in fleet.results if result.name == limit.workload and result.value]
    found = [result for result in ours if _matches(limit, result) and _metric(limit, result)]
    rule, system = f"accept: rule {fleet.study.accept.index(limit) + 1}", fleet.system.name
    if not (found or _is_awaited(fleet, limit)):
        raise UserError(f"{rule} matches no result of {system}. {_why_no_match(limit, ours)}")
    found = [result for result in found if not (result.is_burst or result.is_incidental)] or found
    found = [result for result in found if not result.is_cpu] or found
    units = sorted({metric.unit.text for result in found if (metric := _metric(limit, result))})
    if units[1:] and (limit.min, limit.max) != (None, None):
        raise UserError(
            f"{rule} matches results of {system} in {units[0]} and in {units[1]}, and one limit cannot "
            "apply to both. Narrow it with `where` or `metric`."
        )
    return found


def held_work(limit: Limit, results: list[Result]) -> Iterator[Hashable]:
    """The work whose headline the rule keeps from being too slow."""
    for result in results:
        worst = limit.min if result.unit.better == "higher" else limit.max
        if worst is not None and _metric(limit, result) is result.headline:
            yield result.work()


def _held(bound: Bound, limit: float, shown: Spread, judged: Spread, doubt: str) -> Outcome:
    meets = [end >= limit if bound == "min" else end <= limit for end in (judged.low, judged.high)]
    outcome = partial(Outcome, value=shown.median, limit=limit, repeats=shown)
    if doubt:
        return outcome("undecided", doubt)
    if all(meets):
        return outcome("pass")
    if any(meets):
        return outcome("undecided", "Its repeats fall on both sides of the limit.")
    share = f"{abs(shown.median / limit - 1):.1%} " if limit else ""
    detail = f"It is {share}{'below' if bound == 'min' else 'above'} the contract's limit"
    if disturbance := judged.flags & DISTURBED:
        return outcome("undecided", f"{detail}, but there was {in_words(disturbance)}.")
    return outcome("fail", f"{detail}.")


def _of_metric(limit: Limit, bound: Bound, figure: float, repeats: int, result: Result) -> Outcome:
    metric = _metric(limit, result)
    assert metric and metric.value and metric.undisturbed
    return _held(bound, figure, metric.value, metric.undisturbed, doubt_about(metric, repeats))


def _watts(sample: Sample, scope: PowerScope) -> float | None:
    if scope == "whole_node":
        return sample.power.whole_node_w
    if scope == "gpu":
        return sample.power.gpus_in_use_w
    return sample.power.node_w if sample.power.scope == scope else None


def _held_power(most_w: float, watts: Spread, doubt: str) -> Outcome:
    outcome = _held("max", most_w, watts, watts, doubt)
    if flags := watts.flags & _MAY_EXPLAIN_POWER.get(outcome.verdict, set()):
        return replace(outcome, verdict="undecided", detail=f"The power is in doubt: {in_words(flags)}.")
    return outcome


def _of_power(most_w: float, scope: PowerScope, repeats: int, result: Result) -> Outcome:
    """A part of the node can show that the whole is over the limit, and never that it is under."""
    doubt = doubt_about(result.headline, repeats)
    if watts := Spread.of((_watts(each, scope) for each in result.finished), result.flags):
        if not doubt and watts.runs < len(result.finished):
            doubt = f"Only {watts.runs} of {len(result.finished)} repeats have {SCOPES[scope]}."
        return _held_power(most_w, watts, doubt)
    part_w, measured = result.power.node_w, result.power.scope
    # A meter that is there has said why it gave no number, such as a window that is too short.
    said = result.notes if scope == "whole_node" and result.newest.power.whole_node_meter else ""
    if not (part_w and measured):
        detail = f"No power was measured. {said or '`wattmark doctor` says why.'}"
        return Outcome("not_measured", detail, limit=most_w)
    part = f"{POWER_SCOPES[measured].removesuffix(' only')} alone is {part_w.median:,.0f} W"
    outcome = _held_power(most_w, part_w.flagged(result.flags), doubt)
    if scope in ("whole_node", "cpu+gpu") and outcome.verdict == "fail":
        return replace(outcome, detail=f"{part}, which is above the limit on {SCOPES[scope]}.")
    meter = "Give the system a `meter`, or write" if scope == "whole_node" else "Write"
    remedy = said or f"{meter} `power_scope: {measured}` in the rule if that is what the contract means."
    return Outcome("not_measured", f"There is no reading of {SCOPES[scope]}. {part}. {remedy}", limit=most_w)


def _bounds(limit: Limit, repeats: int) -> Iterator[tuple[str, Bound, float, Callable[[Result], Outcome]]]:
    """Each with the words that end its title."""
    if limit.min is not None:
        yield "minimum", "min", limit.min, partial(_of_metric, limit, "min", limit.min, repeats)
    if limit.max is not None:
        yield "maximum", "max", limit.max, partial(_of_metric, limit, "max", limit.max, repeats)
    if (most_w := limit.max_power_w) is not None:
        yield SCOPES[limit.power_scope], "max", most_w, partial(_of_power, most_w, limit.power_scope, repeats)


def limit_checks(fleet: Fleet, limit: Limit, results: list[Result]) -> Iterator[Check]:
    """One for each bound of the rule, and each piece of work among the results that match it."""
    works = grouped(results, lambda result: result.work())
    commonest = max(works, key=len, default=None)
    for words, bound, figure, judge in _bounds(limit, fleet.study.repeats):
        is_power = words in SCOPES.values()
        column = f"{limit.workload}: {'power' if is_power else 'limit'}"
        if not works:
            title, unit = f"{limit.workload}, {words}", "W" if is_power else ""
            yield Check("limit", title, column, for_the_rest(fleet, {}, True, figure), bound, unit, figure)
        for own in works:
            outcomes: dict[str, list[Outcome]] = {}
            for result in own:
                peer = fleet.peer_of(result)
                outcome = replace(judge(result), card=None if peer.gpu is None else peer)
                outcomes.setdefault(peer.host or "", []).append(outcome)
            metric = _metric(limit, own[0]) or own[0].headline
            title = f"{title_of(own[0], own[0].headline if is_power else metric)}, {words}"
            outcomes = for_the_rest(fleet, outcomes, own is commonest, figure)
            yield Check(
                "limit", title, column, outcomes, bound, "W" if is_power else metric.unit.text, figure
            )
