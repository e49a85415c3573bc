"""Results, their settings and their doubts in words."""

from collections.abc import Collection, Iterable

from wattmark.findings.finding import Evidence
from wattmark.records.flags import in_words
from wattmark.results.case import COLUMN_SETTINGS, Case, plain_text
from wattmark.results.result import WHOLE_NODE, Consumption, Result
from wattmark.results.spread import Spread
from wattmark.study.points import NODES
from wattmark.words import (
    POWER_SCOPES,
    amount,
    bracketed,
    counted,
    joined,
    listed,
    number,
    software_name,
    some_of,
)
from wattmark.workloads.base import Role

_SAID_ELSEWHERE = (*COLUMN_SETTINGS, NODES)


def with_range(value: Spread, unit: str = "") -> str:
    low, high = number(value.low), number(value.high)
    return amount(value.median, unit) + ("" if low == high else f" ({low} to {high})")


def system(case: Case, *details: str) -> str:
    label = case.system.label
    kind = "CPU" if case.is_cpu and "CPU" not in label else ""
    return label + bracketed(kind, "" if case.source.origin == "measured" else case.source.origin, *details)


def devices(result: Result) -> str:
    if result.is_cpu:
        return "the CPU" if result.nodes == 1 else f"{result.nodes} nodes"
    nodes = f" in {result.nodes} nodes" if result.nodes > 1 else ""
    return counted(result.devices, "GPU") + nodes if result.card is None else f"GPU {result.card}"


def work(result: Result) -> str:
    return result.work_title


def setting_words(case: Case) -> dict[str, str]:
    """By setting. A command, or a path, is left out: it may be private, and a poster is not."""
    settings = case.settings
    words = {
        key: plain_text(case.workload, {key: settings.get(key)})
        for key in (*case.axes, "precision", "xla", "batch_size", "variant")
    }
    # Together, since a workload may make one phrase of several: gpu0 to gpu1.
    chosen = {k: v for k, v in settings.items() if case.role(k) == Role.AXIS and k not in _SAID_ELSEWHERE}
    others = {k: v for k, v in (chosen | case.case).items() if type(v) is not bool and k not in case.axes}
    words["case"] = plain_text(case.workload, others)
    words |= {
        key: plain_text(case.workload, {key: True})
        for key, value in case.work_settings.items()
        if value is True
    }
    if "xla" in settings:
        words["xla"] = "XLA" if settings["xla"] else "no XLA"
    has_one = case.params is not None and "precision" in case.workload.options_model.model_fields
    if has_one and "precision" not in settings and case.record.origin == "imported":
        words["precision"] = "precision not stated"
    key = "engine" if "engine" in settings else "backend"
    return words | {key: software_name(settings.get(key, ""))}


def settings(case: Case, but: Collection[str] = ()) -> str:
    return joined(*(words for key, words in setting_words(case).items() if key not in but))


def where(result: Result) -> str:
    """To follow a figure. A CPU is said with the system's name."""
    if result.is_cpu and result.axes:
        return f",{result.on_nodes} with {settings(result)}"
    return ("" if result.is_cpu and result.nodes == 1 else f", on {devices(result)}") + bracketed(
        settings(result)
    )


def scope(*results: Result, of: Consumption | None = None) -> str:
    """Of results that share one. A node's power holds that of the GPUs which the work left idle."""
    covered = (of or results[0].power).scope or ""
    idle = [
        result.system.label
        for result in results
        if ("gpu" in covered or covered == WHOLE_NODE)
        and result.source.origin == "measured"  # a log may cover any of its node's GPUs
        if (0 if result.is_cpu else result.devices_per_node) < (result.system.hardware.gpu_count or 0)
    ]
    with_idle = f"with the idle GPUs of {listed(idle)}" if results[1:] else "with the idle GPUs"
    return joined(POWER_SCOPES.get(covered, "power of an unstated scope"), with_idle if idle else "")


def power(result: Result, of: Consumption | None = None) -> str:
    of = of or result.widest_power
    return f" at {of.node_w.median:,.0f} W ({scope(result, of=of)})" if of.node_w else ""


def flagged(flags: Iterable[str], among: Collection[Result] = ()) -> str:
    """Of several systems, it names those that have a flag, unless all do."""

    def whose(flag: str) -> str:
        own = [result for result in among if flag in result.flags]
        is_of_all = {result.system for result in own} == {result.system for result in among}
        return "" if is_of_all else some_of((result.system.label for result in own), 3)

    words = "; ".join(in_words([flag]) + bracketed(whose(flag)) for flag in sorted(set(flags)))
    return f"Flagged: {words}." if words else ""


def doubts(*evidence: Evidence) -> str:
    """Sentences to end a finding with."""
    quoted = [each.result for each in evidence]
    flags = {flag for result in quoted for flag in result.flags}
    singles = list({each.result: each.value for each in evidence if each.value.runs < 2}.values())
    if not singles:
        return flagged(flags, quoted)
    basis = "single runs" if singles[1:] else "a single run"
    if any(value.repeats != 1 for value in singles):
        basis = "a table that gives no range"
    return joined(f"It rests on {basis}.", flagged(flags - {"few_repeats"}, quoted), joint=" ")
