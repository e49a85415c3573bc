"""The end of an invocation: its results in a table, what they show, and where the files are."""

from collections.abc import Sequence

from tabulate import tabulate

from wattmark import paths
from wattmark.findings import findings
from wattmark.records.cases import case_text
from wattmark.results.grouping import grouped
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.words import amount, clipped, counted, joined
from wattmark.workflow.other_hosts import measured_on
from wattmark.workflow.survey import Survey

MOST_RESULTS = 24
MOST_FINDINGS = 5
ONLY_A_PART = "Only a part of the workflow ran. `wattmark run figures` draws all the results so far."
_ALWAYS_NAMED = ("model", "mode", "precision")


def _works(results: list[Result]) -> dict[Result, str]:
    """Of one workload's results, in words. What all of them share is left to the tables."""
    words = {result: result.describe(but=("devices",)).split(", ") for result in results}
    named = {str(result.get(key)) for result in results for key in _ALWAYS_NAMED}
    shared = {word for word in set.intersection(*map(set, words.values())) if named.isdisjoint(word.split())}
    return {
        result: joined(result.name, *(word for word in own[1:] if word not in shared))
        for result, own in words.items()
    }


def _differences(alike: list[Result]) -> list[str]:
    """For results that would read the same: the settings that differ, or else their rows in summary.csv."""
    keys = dict.fromkeys(key for result in alike for key in result.settings)
    differing = [key for key in keys if len({repr(result.get(key)) for result in alike}) > 1]
    texts = [clipped(case_text({key: result.get(key) for key in differing}), 50) for result in alike]
    if len(set(texts)) == len(alike):
        return texts
    return [f"series {each.series}, point {each.point.key} {each.window_key or ''}".strip() for each in alike]


def _row(result: Result, work: str, names: dict[str, str]) -> dict[str, str]:
    powers = (result.power, result.whole_node)
    watts = [f"{each.node_w.median:.0f} W ({each.scope})" for each in powers if each and each.node_w]
    return {
        "work": work,
        "system": names.get(result.system.name, result.system.name) + result.source.suffix,
        "on": f"{result.devices} {'CPU' if result.is_cpu else 'GPU'}{result.on_nodes}",
        "median": amount(result.value.median, result.unit.text) if result.value else "-",
        "power": joined(*watts).replace("_", " ") or "-",
        "flags": ", ".join(sorted(result.flags)),
    }


def _chosen(current: list[Result], works: dict[Result, str]) -> list[Result]:
    """The config's points come first, and every workload's best work before any workload's second."""
    same_works = grouped(current, lambda result: (works[result], result.devices, result.in_study))
    turns: dict[Result, tuple[bool, int]] = {}
    for own in grouped(same_works, lambda same: (same[0].name, same[0].in_study)):
        for turn, same in enumerate(sorted(own, key=lambda same: -max(result.merit for result in same))):
            turns |= dict.fromkeys(same, (not same[0].in_study, turn))
    chosen: set[Result] = set()
    for same in sorted(same_works, key=lambda same: turns[same[0]]):
        if chosen and len(chosen) + len(same) > MOST_RESULTS:
            break
        chosen.update(same)  # on every system, so that they can be compared
    shown = (result for same in same_works for result in same if result in chosen)
    return sorted(shown, key=lambda result: (not result.in_study, result.workload.rank, result.name))


def results_text(results: Results, surveys: Sequence[Survey] = ()) -> str:
    names = {s.name: f"{s.name} (on {hosts})" for s in surveys if (hosts := measured_on(s))}
    current = [each for each in results.current if each.value and not each.is_burst and each.card is None]
    works = {r: work for own in grouped(current, lambda r: r.name) for r, work in _works(own).items()}
    rows = {result: _row(result, works[result], names) for result in current}
    for alike in grouped(
        current, lambda result: tuple(rows[result][key] for key in ("work", "system", "on"))
    ):
        for result, difference in zip(alike, _differences(alike), strict=True) if alike[1:] else ():
            rows[result]["work"] = joined(works[result], difference)
    shown = _chosen(current, works)
    table = tabulate([rows[result] for result in shown], "keys", disable_numparse=True) if shown else ""
    more = f"{counted(len(current) - len(shown), 'more result')}: see " if current[len(shown) :] else ""
    return joined(table, f"{more or 'The tables are in '}results/summary.csv.", joint="\n")


def findings_text(results: Results) -> str:
    found = findings(results)
    lines = [f"- {each.text}" for place, each in enumerate(found) if place < MOST_FINDINGS or each.is_warning]
    if rest := len(found) - len(lines):
        lines.append(f"The report has {rest} more.")
    return "\n".join(["Findings:", *lines]) if lines else ""


def files_text() -> str:
    return f"Poster:  {paths.POSTER}\nReport:  {paths.REPORT}\nFigures: {paths.FIGURES}/"
