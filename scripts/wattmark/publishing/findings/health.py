"""What is amiss: slow links, wiring faults, a drop under long load, and points without a number."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from wattmark.publishing.findings import wording
from wattmark.publishing.findings.finding import Finding, Rank, Ranked
from wattmark.publishing.findings.results import Tables, flags_of, grouped
from wattmark.publishing.findings.spread import LEAST_DIFFERENCE, LEAST_DIFFERENCE_OF_SINGLE_RUNS

MOST_NAMED = 3


def _first_few(sentences: list[str], table: str) -> str:
    more = len(sentences) - MOST_NAMED
    return " ".join(sentences[:MOST_NAMED]) + f" {more} more are in {table}." * (more > 0)


def slow_links(tables: Tables) -> Iterator[Ranked]:
    imported = {(row["system"], row["point"]) for row in tables.summary if row["origin"] == "imported"}
    # A link whose best run is as fast as its kind may only have been disturbed.
    slow = [
        row
        for row in tables.table("links")
        if row["slow"] == "true" and float(row["max"]) < float(row["kind_median"])
    ]
    for rows in grouped(slow, lambda row: row["system"]):
        rows.sort(key=lambda row: float(row["median"]) / float(row["kind_median"]))
        links = [same[0] for same in grouped(rows, lambda row: (row["source"], row["target"]))]
        name = tables.labels[rows[0]["system"]]
        name += " (imported)" * ((rows[0]["system"], rows[0]["point"]) in imported)
        text = (
            f"On {name}, {_first_few([row['finding'] for row in links], 'links.csv')}"
            + " It rests on a single run." * all(row["min"] == row["max"] for row in links)
            + wording.flagged(set().union(*map(flags_of, links)))
        )
        yield Rank.FAULT, Finding("Slow links", wording.counted(len(links), "slow link"), text, True)


def wiring_faults(tables: Tables) -> Iterator[Ranked]:
    for rows in grouped(
        (row for row in tables.table("topology") if row["finding"]), lambda row: row["system"]
    ):
        faults = _first_few([row["finding"] for row in rows], "topology.csv")
        text = f"{tables.labels[rows[0]['system']]} is not wired as it could be. {faults}"
        yield Rank.FAULT, Finding("Wiring", wording.counted(len(rows), "wiring fault"), text, True)


def endurance(tables: Tables) -> Iterator[Ranked]:
    """Each system's worst. A run is compared with itself, so every repeat must show the drop."""
    drops = [result for result in tables.results if result["metric"] == "drop" and result.is_held]
    for own in grouped(drops, lambda result: result["system"]):
        judged = []
        for drop in own:
            least = LEAST_DIFFERENCE if drop.value.runs > 1 else LEAST_DIFFERENCE_OF_SINGLE_RUNS
            judged.append((drop.value.low > 100 * least, drop))
        is_clear, worst = max(judged, key=lambda pair: (pair[0], pair[1].value.median))
        span = worst.value
        change = f"{abs(span.median):.1f}% {'worse' if span.median > 0 else 'better'} than it began"
        change += f" (a drop of {span.low:.1f}% to {span.high:.1f}% over the repeats)" * (span.runs > 1)
        text = (
            f"Held for {worst.params['duration_s']:,.10g} s on {wording.devices(worst)}, "
            f"{wording.work(worst)} on {wording.system(worst)} ends {change}"
            f"{', which is no clear drop' * (not is_clear)}." + wording.doubts(worst)
        )
        headline = f"{span.median:.1f}% drop" if is_clear else "No clear drop"
        yield Rank.FAULT if is_clear else Rank.HARDWARE, Finding("Endurance", headline, text, is_clear)


def failures(tables: Tables) -> Iterator[Ranked]:
    """Points of which no run finished, and those that did not train. Not fitting in memory is no fault."""
    for flag, topic, fate in (
        ("failed", "Failures", "gave no number"),
        (
            "loss_not_finite",
            "Loss not finite",
            "did not train, since the loss went to NaN, and no finding uses them",
        ),
    ):
        points = {(row["system"], row["point"]): row for row in tables.summary if flag in flags_of(row)}
        if not points:
            continue
        places = Counter(
            f"{row['workload']} on {tables.labels[row['system']]}"
            + " (imported)" * (row["origin"] == "imported")
            for row in points.values()
        )
        named = [f"{count} of {place}" for place, count in places.most_common(MOST_NAMED)]
        named += ["others"] * (len(places) > MOST_NAMED)
        causes = Counter(row["notes"] for row in points.values() if row["notes"] and flag == "failed")
        text = f"Points that {fate}: {wording.listed(named)}." + "".join(
            f" {'The commonest' if len(causes) > 1 else 'The'} cause: {textwrap.shorten(cause, 160)}"
            for cause, _ in causes.most_common(1)
        )
        headline = wording.counted(len(points), "point") + (" failed" if flag == "failed" else " left out")
        yield Rank.FAILURE, Finding(topic, headline, text, True)
