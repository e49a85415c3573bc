"""The columns that the report's tables share."""

import json
from collections.abc import Mapping
from functools import cache

from wattmark.analysis.work import held_text
from wattmark.publishing.findings.wording import FAILURES, NAMES, SCOPES
from wattmark.publishing.report.grid import Column, Row, number, prose, word
from wattmark.records.cases import case_text
from wattmark.records.flags import FLAGS
from wattmark.study.points import OTHER_CARD

STATUSES = {
    "ok": "finished",
    **FAILURES,
    **{status: FLAGS[status] for status in ("out_of_memory", "skipped")},
}


def flag_words(row: Row) -> str:
    return "; ".join(FLAGS.get(flag, flag) for flag in row["flags"].split(";") if flag)


def started(row: Row) -> str:
    return row["measured_at"][:16].replace("T", " ")


def system(labels: Mapping[str, str]) -> Column:
    def name(row: Row) -> str:
        label = row.get("label") or labels.get(row["system"], row["system"])
        notes = ["CPU"] * (row.get("device_kind") == "cpu" and "CPU" not in label)
        notes += [row["origin"]] if row.get("origin") in ("imported", "reference") else []
        return label + f" ({', '.join(notes)})" * bool(notes)

    return word("System", name, "name")


def _devices(row: Row) -> str:
    """A CPU is no GPU, and its logical devices are in the setting."""
    return "" if row["device_kind"] == "cpu" else row["devices"]


@cache
def _case(case: str) -> str:
    return case_text(json.loads(case or "{}"))


def setting(row: Row) -> str:
    is_logical = row["device_kind"] == "cpu" and row["devices"] != "1"
    params = json.loads(row["params"])
    card = params.get(OTHER_CARD)
    words = [
        row["mode"].replace("_", " "),
        row["precision"],
        "XLA" * (row["xla"] == "true"),
        NAMES.get(row["engine"] or row["backend"], row["engine"] or row["backend"]),
        row["variant"],
        _case(row["case"]),
        f"{row['devices']} logical devices" * is_logical,
        f"on GPU {card}" * (card is not None),
        "largest batch" * (params.get("batch_size") == "auto"),
        held_text(params.get("duration_s")),
        "burst" * (row.get("burst") == "true"),
    ]
    return ", ".join(filter(None, words))


WORKLOAD = word("Workload", "workload")
SERIES = number("Series", "series")
SETTING = [prose("Setting", setting), number("GPUs", _devices), number("Batch", "batch_size")]
METRIC = word("Metric", lambda row: row["metric"].replace("_", " "))
UNIT = word("Unit", lambda row: row["unit"] + " (lower is better)" * (row.get("better") == "lower"), "name")
SPREAD = [
    number("Median", "median"),
    UNIT,
    *(
        number(heading, lambda row, end=end: row[end] if row.get("repeats") != "1" else "")  # type: ignore[misc]
        for heading, end in (("Min", "min"), ("Max", "max"))
    ),
    number("Runs", "repeats"),
]
POWER = [
    number("Power, W", "power_w"),
    number("Per watt", "per_watt"),
    word("Power of", lambda row: SCOPES.get(row["power_scope"], "").replace(" power", "")),
]
FLAGGED = word("Flags", flag_words, "prose doubt")
