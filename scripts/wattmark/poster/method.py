"""The method as this study used it: nothing here describes what it did not do."""

from collections.abc import Iterable

from wattmark.plots.model import Plot
from wattmark.records.flags import in_words
from wattmark.results.grouping import grouped
from wattmark.results.headlines import headline_results
from wattmark.results.ratios import scaling_curves
from wattmark.results.references import Reference
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.words import POWER_SCOPES, bracketed, clipped, counted, sentences, some_of

EFFORTS = {"quick": "quick (brief windows)", "full": "full (the 2020 protocol)"}
ORIGINS = {"log": "from other tools, which have their own protocols", "archive": "from another study"}
MOST_FLAGS = MOST_SWEEPS = 3


def _labels(results: Iterable[Result], most: int) -> str:
    return some_of((clipped(result.system.label, 40) for result in results), most)


def _of_programs(results: list[Result]) -> str:
    """What was swept. A command may be private, and a poster is not."""
    said = ["The study's own programs are timed by Wattmark, or print their own results."] if results else []
    for own in grouped((result for result in results if result.axes), lambda result: result.name)[
        :MOST_SWEEPS
    ]:
        swept = (axis for result in own for axis in result.axes if axis not in result.ladder)
        values = {
            axis: [clipped(str(each.get(axis)), 20) for each in own if axis in each.axes]
            for axis in dict.fromkeys(swept)
        }
        if axes := some_of((f"{axis} ({some_of(each, 5, ', ')})" for axis, each in values.items()), 4):
            said.append(f"{clipped(own[0].title, 30)} sweeps {axes}.")
    return sentences(*said)


def _protocol(numbers: list[Result]) -> str:
    if not numbers:
        return "No run has given a number."
    counts = {result.value.repeats for result in numbers if result.value and result.value.repeats}
    if not counts:
        return "The imported tables do not say how many runs each number is from."
    span = f"{min(counts)} to {max(counts)}" if len(counts) > 1 else max(counts)
    repeats = f"Each number is the median of {span} runs, and whiskers show their range."
    if counts == {1}:
        repeats = "Each number is from a single run, so its spread is unknown."
    measured = [result for result in numbers if result.source.kind == "measured"]
    efforts = some_of(
        EFFORTS[result.record.effort]
        for result in measured
        if result.record.effort and not result.workload.is_users_program
    )
    is_users = {result.workload.is_users_program for result in measured}
    return sentences(
        repeats,
        efforts and f"The effort was {efforts}.",
        "Wattmark's workloads warm up, then are timed and checked in one run." if False in is_users else "",
        _of_programs([result for result in measured if result.workload.is_users_program]),
    )


def _power(numbers: list[Result]) -> str:
    if not (powered := [result for result in numbers if result.widest_power.node_w]):
        return "No power was measured, so there is no energy, and nothing is given for each watt."
    by_scope = grouped((each for each in powered if each.power.node_w), lambda result: result.power.scope)
    scopes = "; ".join(
        POWER_SCOPES.get(own[0].power.scope or "", "a scope that is not stated")
        + bracketed(_labels(own, 2) if len(by_scope) > 1 else "")
        for own in by_scope
    )
    measured = [result for result in powered if result.source.kind == "measured"]
    whole = some_of((clipped(each.title, 30) for each in measured if each.is_power_of_whole_command), 3)
    covers = "Measured power covers the timed steps." if measured else ""
    if whole:
        covers = "Measured power covers the whole command, start-up included"
        is_all = all(each.is_power_of_whole_command for each in measured)
        covers += "." if is_all else f", for {whole}. Otherwise it covers the timed steps."
    systems = {result.system for result in powered}
    lacking = _labels((result for result in numbers if result.system not in systems), 3)
    metered = _labels((result for result in powered if result.whole_node), 3)
    which = "Unless they are marked as the whole node's, watts" if metered else "Watts"
    return sentences(
        scopes and f"{which} are {scopes}. Fans, disks and power supplies are not counted.",
        metered and f"Whole-node watts are from a meter of the node, for {metered}.",
        covers,
        lacking and f"There is none for {lacking}.",
    )


def _flag_counts(results: list[Result]) -> str:
    flags = sorted({flag for result in results for flag in result.flags})
    counts = {flag: sum(flag in result.flags for result in results) for flag in flags}
    named = [f"{in_words([flag])} ({counts[flag]})" for flag in sorted(flags, key=lambda flag: -counts[flag])]
    if len(named) > MOST_FLAGS:
        named[MOST_FLAGS:] = [f"and {len(named) - MOST_FLAGS} more"]
    return "; ".join(named)


def _flags(headlines: list[Result], numbers: list[Result]) -> str:
    """A figure also draws the `numbers` that are not counted, such as bursts."""
    total = counted(len(headlines), "result")
    doubts = _flag_counts([result for result in headlines if result.value])
    absences = _flag_counts([result for result in headlines if not result.value])
    has_marks = any(result.flags for result in numbers)
    return sentences(
        "Hollow markers and hatched bars are flagged." if has_marks else "",
        doubts and f"Of {total}: {doubts}.",
        "None of the main results is flagged." if has_marks and not doubts else "",
        f"Of {total}, none is flagged." if numbers and not has_marks else "",
        absences and f"Results that lack a number: {absences}.",
    )


def _origins(results: Results) -> str:
    imported = (result for result in headline_results(results) if result.source.kind in ORIGINS)
    said = [
        f"Imported {ORIGINS[own[0].source.kind]}: {counted(len(own), 'result')} of {_labels(own, 4)}."
        for own in grouped(imported, lambda result: result.source.kind)
    ]
    if results.references:
        said.append("Reference systems are published figures, not this study's measurements.")
    return sentences(*said)


def _no_scaling(numbers: list[Result]) -> str:
    """Nobody looks for it in a study of programs that ran on CPUs, or that have axes of their own."""
    if all(each.workload.is_users_program and (each.is_cpu or each.axes) for each in numbers):
        return ""
    if any(curve[-1].result.nodes > 1 for curve in scaling_curves(numbers)):
        return ""
    on_gpus = grouped((result for result in numbers if not result.is_cpu), lambda result: result.system)
    counts = [{result.devices for result in own} for own in on_gpus]
    if all(own == {1} for own in counts):
        return "Scaling and its efficiency, which need runs on several GPUs."
    if not any(1 in own and len(own) > 1 for own in counts):
        return "Scaling efficiency, which needs one system on one GPU and on several."
    return ""


def _left_out(current: list[Result], numbers: list[Result], plots: list[Plot], shown: list[Plot]) -> str:
    """What a reader might look for, and why it is not there."""
    said = [_no_scaling(numbers)]
    finished = {result.name for result in numbers}
    if failed := some_of(clipped(result.title, 30) for result in current if result.name not in finished):
        said.append(f"{failed}: no run gave a number.")
    stems = {plot.stem for plot in shown}
    if others := [plot for plot in plots if plot.kind and plot.stem not in stems]:
        said.append(f"report.html has {counted(len(others), 'more figure')}.")
    return sentences(*said)


def paragraphs(
    results: Results, plots: list[Plot], shown: list[Plot], lacking: str = ""
) -> list[tuple[str, str]]:
    """Headings and texts. `shown` are those of the study's `plots` that are on the sheet."""
    current = results.current
    numbers = [result for result in current if result.value]
    texts = {
        "Protocol": _protocol(numbers),
        "Power": _power(numbers) if numbers else "",
        "Flags": _flags(headline_results(results), numbers),
        "Origin": _origins(results),
        "Not shown": sentences(_left_out(current, numbers, plots, shown) if numbers else "", lacking),
    }
    return [(heading, text) for heading, text in texts.items() if text]


def sources(references: list[Result]) -> list[str]:
    """A line for each maker of reference figures. references.csv has each figure's exact address."""
    credits = {r: r.system.credits[r.point.key] for r in references if isinstance(r.system, Reference)}
    lines = []
    for own in grouped(credits, lambda result: (credits[result].credit, credits[result].licence)):
        sites = (credits[result].source.partition("/blob/")[0].removeprefix("https://") for result in own)
        maker = credits[own[0]]
        lines.append(f"{_labels(own, 8)}: {maker.credit}, {maker.licence}; {some_of(sites, 3)}.")
    return lines
