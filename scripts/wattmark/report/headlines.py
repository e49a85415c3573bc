"""The one table of every headline result, and the results that are in doubt."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from wattmark.findings.wording import system
from wattmark.records.flags import DID_NOT_TRAIN, DISTURBED, THROTTLED, in_words
from wattmark.report.grid import ANCHOR, WORDS, Cell, Grid, Row, grid
from wattmark.report.sheets import point_cells, protocol_of, spread_cells
from wattmark.results.grouping import grouped
from wattmark.results.headlines import headline_results, is_at_power_limit
from wattmark.results.overview import overview_of
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.results.versus import Factor, Versus, energy_scopes
from wattmark.words import (
    POWER_SCOPES,
    amount,
    bracketed,
    capitalised,
    change,
    clipped,
    counted,
    joined,
    listed,
    sentences,
)

MOST_NAMED = 8
_OF_POWER = "The speed stands. The power and the energy may be off, so compare those with care."
_WHAT_IT_MEANS = {
    **dict.fromkeys(
        DISTURBED,
        "The run may be too slow through no fault of the node, so it is never called slower than another.",
    ),
    **dict.fromkeys(
        THROTTLED, "The node slowed itself. The result counts, but better cooling or power may raise it."
    ),
    **dict.fromkeys(
        DID_NOT_TRAIN, "Its speed is not that of real training, so no comparison or finding uses it."
    ),
    **dict.fromkeys(
        ("node_shared", "short_window", "sensors_disagree", "shared_sensor", "restarts"), _OF_POWER
    ),
    **dict.fromkeys(("whole_command", "no_shared_clock", "partial_power"), _OF_POWER),
    "launch_bound": "The GPU waits for the host, so a difference says more about the CPU and the framework "
    "than about the GPU.",
    "wide_spread": "A difference is claimed only if it is larger than this spread. More repeats on a quiet "
    "node may settle it.",
    "few_repeats": "Its spread is less well known. A single run is taken to be 5% out either way.",
    "older_series": "It is from before the system last changed, and may not describe it as it is now.",
    "above_nominal": "It may not be a rate of the memory. Measure a larger size before you compare it.",
    "staged": "It is the rate of a copy through the host, and not that of a direct link.",
    "shared_card": "It only tests the libraries. No figure or finding uses it.",
    "logical_devices": "It only tests the code. No figure or finding uses it.",
}
_OTHERWISE = "It is compared as it stands, so quote it with this doubt."


@dataclass(frozen=True)
class Doubt:
    flag: str
    title: str
    meaning: str
    named: list[tuple[str, str, str]]  # of headline results: the anchor, the name, and how it compares
    count: int  # of those
    elsewhere: list[tuple[str, str]]  # the workload's name, and how many of its lesser numbers have it too


def _factor(factor: Factor | None) -> Cell | None:
    if factor is None:
        return None
    word = {"same": "level", "unclear": "unclear"}.get(factor.word)
    return Cell(joined(change(factor.value.median), word), factor.value.median)


class Headlines:
    def __init__(self, results: Results) -> None:
        self._results, self._overview = results, overview_of(results)
        places = {name: place for place, (name, _) in enumerate(results.workloads)}
        shown = headline_results(results)
        # The same work stands together, whichever system did it.
        alike = grouped(sorted(shown, key=lambda each: places[each.name]), lambda each: each.work())
        self._anchors = {
            each: f"result-{index}" for index, each in enumerate(r for own in alike for r in own)
        }
        self._has_counts = any(each.devices > 1 for each in shown) or len({r.is_cpu for r in shown}) > 1
        self._protocol = protocol_of(shown)

    def _setting(self, result: Result) -> str:
        cells = point_cells(result)
        batch = f"batch {cells['Batch']}" if cells["Batch"] else ""
        return joined(str(cells["Setting"]), batch, self._protocol(result))

    def _row(self, result: Result, has_scopes: bool) -> Row:
        value, power, baseline = result.value, result.widest_power, self._overview.baseline
        cells, numbers = point_cells(result), spread_cells(result.headline)
        row: Row = {ANCHOR: self._anchors[result], WORDS: joined(str(cells[WORDS]), *result.flags, joint=" ")}
        row |= {"System": cells["System"], "Workload": Cell(result.title, link=f"#workload-{result.name}")}
        row |= {"Setting": self._setting(result), "GPUs": cells["GPUs"] if self._has_counts else None}
        row |= {"Median": numbers["Median"], "Unit": numbers["Unit"] if value else None}
        row["Flags"] = in_words(result.flags, "; ")
        has_range = value and value.runs > 1 and value.median
        row["Spread, %"] = (
            round(100 * (value.high - value.low) / abs(value.median), 1) if value and has_range else None
        )
        pair, against = (
            self._overview.against_baseline.get(result),
            clipped(baseline.label, 20) if baseline else "",
        )
        row[f"Speed against {against}"] = _factor(pair.speed) if pair else None
        row[f"Energy against {against}"] = _factor(pair.energy) if pair else None
        row["Power, W"] = None
        if power.node_w:
            watts = joined(f"{power.node_w.median:,.0f}", "at limit" if is_at_power_limit(result) else "")
            row["Power, W"] = Cell(watts, power.node_w.median)
        return row | {"Power of": POWER_SCOPES.get(power.scope or "") if has_scopes else None}

    def table(self) -> Grid | None:
        scopes = {each.widest_power.scope for each in self._anchors if each.widest_power.node_w}
        known = [POWER_SCOPES[scope] for scope in scopes if scope]
        tolerance = self._results.study.tolerance
        note = sentences(
            "The spread is the range of the repeats, as a share of their median."
            if any(each.value and each.value.runs > 1 for each in self._anchors)
            else "",
            f"Watts are {known[0]}." if len(scopes) == len(known) == 1 else "",
            energy_scopes(self._overview.against_baseline.values()),
            "“At limit” means that a GPU ran at its power limit, which is normal under heavy load."
            if any(map(is_at_power_limit, self._anchors))
            else "",
            f"“Level” is within {tolerance:g}% of the baseline, and “unclear” is too spread to tell."
            if self._overview.against_baseline
            else "",
        )
        rows = (self._row(result, len(scopes) > 1) for result in self._anchors)
        return grid("All results", rows, note, facets=("System", "Workload", "GPUs"))

    def _compared(self, result: Result) -> str:
        """What is made of it, beside the baseline or as the baseline."""
        pairs = self._overview.against_baseline
        own: list[Versus] = (
            [pairs[result]] if result in pairs else [p for p in pairs.values() if p.base is result]
        )
        told = (
            f"{pair.other.system.label} is {pair.speed.word} than {pair.base.system.label}"
            if pair.speed.is_clear
            else f"no clear difference between {pair.other.system.label} and {pair.base.system.label}"
            for pair in own[:3]
        )
        return listed(
            f"{words} ({change(pair.speed.value.median)})" for words, pair in zip(told, own, strict=False)
        )

    def _named(self, result: Result) -> tuple[str, str, str]:
        assert result.value
        figure = amount(result.value.median, result.unit.text)
        name = f"{result.title} on {system(result)}{bracketed(self._setting(result))}: {figure}"
        return self._anchors[result], name, capitalised(self._compared(result))

    def doubts(self) -> Iterator[Doubt]:
        """Those of the most headline results first. A result with no number is told under failures."""
        numbers = [
            (r, metric) for r in self._results.current for metric in r.metrics.values() if metric.value
        ]
        flagged = [(flag, result, metric) for result, metric in numbers for flag in sorted(metric.flags)]
        found = []
        for own in grouped(flagged, lambda each: each[0]):
            flag = own[0][0]
            main = {
                result for _, result, metric in own if result in self._anchors and metric is result.headline
            }
            ordered = [result for result in self._anchors if result in main]
            lesser = Counter(
                (r.name, r.title) for _, r, metric in own if not (r in main and metric is r.headline)
            )
            elsewhere = [(name, f"{counted(n, 'number')} of {title}") for (name, title), n in lesser.items()]
            named = list(map(self._named, ordered[:MOST_NAMED]))
            meaning = _WHAT_IT_MEANS.get(flag, _OTHERWISE)
            found.append(Doubt(flag, capitalised(in_words([flag])), meaning, named, len(main), elsewhere))
        return iter(sorted(found, key=lambda doubt: -doubt.count))
