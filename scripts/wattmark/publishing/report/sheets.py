"""The report's tables, from those in results/."""

import json
from collections import Counter
from collections.abc import Mapping

from wattmark.analysis.cards import FAULTS
from wattmark.publishing.captions import workload_order
from wattmark.publishing.findings.results import flags_of, grouped
from wattmark.publishing.report import columns
from wattmark.publishing.report.columns import (
    FLAGGED,
    METRIC,
    POWER,
    SERIES,
    SETTING,
    SPREAD,
    STATUSES,
    WORKLOAD,
)
from wattmark.publishing.report.grid import Column, Grid, Row, grid, number, prose, word
from wattmark.records.flags import FLAGS

Labels = Mapping[str, str]
# Ladders give a study of 10,000 runs many times that many rows, which would make the page slow.
MOST_OTHER_ROWS = 2_000
NO_FAULT = ("skipped", "out_of_memory")
_SHOWN_ELSEWHERE = {"cases", "other_card", "duration_s", "batch_size"}
_PRIVATE = {"env", "setup"}


def _protocol(rows: list[Row]) -> list[Column]:
    """Where a system ran one setting in several ways, what tells them apart."""

    def params(row: Row) -> dict[str, object]:
        return {key: value for key, value in json.loads(row["params"]).items() if key not in _SHOWN_ELSEWHERE}

    differing: set[str] = set()
    for twins in grouped(rows, lambda row: (row["system"], row["metric"], *(c.cell(row) for c in SETTING))):
        ways = list(map(params, twins))
        differing |= {key for way in ways for key in way if any(way[key] != other.get(key) for other in ways)}

    def text(row: Row) -> str:
        own = ((key, value) for key, value in params(row).items() if key in differing)
        words = [f"with `{key}`" if key in _PRIVATE else f"{key}: {value}" for key, value in own]
        return "; ".join(words + ["not in today's config"] * (row["in_study"] != "true"))

    return [prose("Protocol", text)] if differing else []


def results(rows: list[Row], labels: Labels) -> tuple[Grid | None, Grid | None]:
    """Of one workload: its headline results, and its other metrics and bursts."""
    main = [row for row in rows if row["headline"] == "true"]
    other = [row for row in rows if row["headline"] != "true" and row["median"]]
    left_out = len(other) - MOST_OTHER_ROWS
    has_several_series = len({row["series"] for row in rows if row["origin"] == "measured"}) > 1
    opening = [columns.system(labels), *[SERIES] * has_several_series, *SETTING]
    metric = [METRIC] * (len({row["metric"] for row in main}) > 1)
    return (
        grid("Results", [*opening, *_protocol(main), *metric, *SPREAD, *POWER, FLAGGED], main),
        grid(
            "Other metrics and bursts",
            [*opening, METRIC, *SPREAD, FLAGGED],
            other[:MOST_OTHER_ROWS],
            f"{left_out:,} more rows are in summary.csv." * (left_out > 0),
        ),
    )


def links(rows: list[Row], labels: Labels) -> Grid | None:
    ends = [word("From", "source"), word("To", "target"), word("Kind", "link_kind", "name")]
    how = [word("Back end", "backend"), word("Method", "method")]
    remark = word("Finding", lambda row: f"{row['finding']} {row['wiring_fault']}".strip(), "prose doubt")
    shown = [columns.system(labels), *ends, *how, *SPREAD, number("Class", "link_class"), remark, FLAGGED]
    return grid("Links, one way", shown, rows)


def cost(rows: list[Row], labels: Labels, currency: str | None) -> list[Grid]:
    rows = sorted(rows, key=lambda row: workload_order(row["workload"], row["kind"]))
    opening = [columns.system(labels), WORKLOAD, *SETTING]
    per_price = number(
        f"Rate per 1,000 {currency or 'units of money'}",
        lambda row: str(1000 * float(row["per_price_share"])),
    )
    share = word(
        "Charged",
        lambda row: f"{row['devices']} of {row['gpus_priced']} GPUs" * (row["device_kind"] == "gpu"),
    )
    priced = [row for row in rows if row["per_price_share"]]
    note = "A run on some of a node's GPUs is charged that share of the node's price."
    energy = [
        word("A million", "counted"),
        number("kWh", "kwh_per_million"),
        number(f"Electricity, {currency}" if currency else "Electricity", "cost_per_million"),
    ]
    grids = (
        grid("Rate for the price", [*opening, per_price, columns.UNIT, share, FLAGGED], priced, note),
        grid(
            "Energy for a million",
            [*opening, *energy, POWER[-1], FLAGGED],
            [row for row in rows if row["kwh_per_million"]],
        ),
    )
    return list(filter(None, grids))


def cards(rows: list[Row], labels: Labels) -> Grid | None:
    """Faults first, and the verdict to the left, since the table is both long and wide."""

    def work(row: Row) -> str:
        batch = f"batch {row['batch_size']}" * bool(row["batch_size"])
        words = [row["workload"], columns.setting(row), batch, "at its end" * (row["metric"] == "at_end")]
        return ", ".join(filter(None, words))

    def change(row: Row) -> str:
        return row["change_percent"] and str(round(float(row["change_percent"]), 1) or 0)

    shown = [
        *(columns.system(labels), number("GPU", "gpu"), word("Verdict", "verdict")),
        *(number("Against the others, %", change), word("Work", work, "prose cause"), *SPREAD),
        *(number("GPU power, W", "gpu_power_w"), FLAGGED),
        *(word("Host", "host"), word("PCI address", "pci_address")),
    ]
    faults_first = sorted(rows, key=lambda row: (row["verdict"] not in FAULTS, not row["finding"]))
    return grid("Each card on the same work", shown, faults_first)


def references(rows: list[Row]) -> tuple[Grid | None, Grid | None]:
    """Their sources, and their figures."""
    credit = [prose("Source", "source"), prose("Credit", "credit"), word("Licence", "licence")]
    sources = [same[0] for same in grouped(rows, lambda row: (row["system"], row["source"]))]
    figures = [row for row in rows if row["headline"] == "true"]
    return (
        grid("Sources", [columns.system({}), *credit], sources),
        grid(
            "Published figures", [columns.system({}), WORKLOAD, *SETTING, *SPREAD, *POWER, FLAGGED], figures
        ),
    )


def flags(summary: list[Row]) -> Grid | None:
    points = {(flag, row["system"], row["point"]) for row in summary for flag in flags_of(row)}
    rows = [
        {"flag": flag, "meaning": FLAGS.get(flag, flag), "points": str(count)}
        for flag, count in Counter(flag for flag, _, _ in sorted(points)).most_common()
    ]
    return grid(
        "Flags",
        [prose("Meaning", "meaning"), number("Points", "points"), word("In the CSV files", "flag")],
        rows,
    )


def _status(row: Row) -> str:
    return STATUSES.get(row["status"], row["status"])


def without_a_number(run_rows: list[Row], labels: Labels) -> tuple[Grid | None, Grid | None]:
    """Runs that failed, and what does not fit or is not available. Like ones share a row."""
    finished = {(row["system"], row["series"], row["point"]) for row in run_rows if row["status"] == "ok"}
    alike = grouped(
        (row for row in run_rows if row["status"] != "ok"),
        lambda row: tuple(
            row[key] for key in ("system", "series", "point", "params", "variant", "status", "notes")
        ),
    )
    rows = [max(same, key=lambda row: row["measured_at"]) | {"count": str(len(same))} for same in alike]
    shared = [columns.system(labels), SERIES, WORKLOAD, *SETTING, word("What happened", _status, "name")]
    cause = word("Cause", "notes", "prose cause")
    elsewhen = word(
        "Other runs", lambda row: "finished" * ((row["system"], row["series"], row["point"]) in finished)
    )
    failed = [
        *shared,
        cause,
        number("Runs", "count"),
        elsewhen,
        word("Folder with its log", "record", "path"),
    ]
    return (
        grid("Failed runs", failed, [row for row in rows if row["status"] not in NO_FAULT]),
        grid(
            "Not measured, and no fault", [*shared, cause], [row for row in rows if row["status"] in NO_FAULT]
        ),
    )


def one_row_a_run(run_rows: list[Row]) -> list[Row]:
    """Its first headline that has a number, if it has one."""
    by_run = grouped(run_rows, lambda row: row["record"])
    return [max(rows, key=lambda row: (bool(row["value"]), row["headline"] == "true")) for rows in by_run]


def runs(rows: list[Row], labels: Labels) -> Grid | None:
    shown = [
        *(columns.system(labels), SERIES, WORKLOAD, *SETTING, number("Repeat", "repeat")),
        *(word("Status", _status), number("Result", "value"), columns.UNIT, POWER[0]),
        *(
            word("Started, UTC", columns.started),
            word("Host", "host"),
            FLAGGED,
        ),
    ]
    return grid(
        "Runs of every series", shown, rows, "A run of several cases shows its first. runs.csv has them all."
    )
