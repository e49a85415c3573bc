"""The method as this study used it, from its tables: nothing here describes what it did not do."""

from collections import Counter

from wattmark.figures.per_watt import SCOPES
from wattmark.publishing.captions import workload_title
from wattmark.publishing.catalogue import Plate
from wattmark.publishing.poster.words import clipped
from wattmark.publishing.words import counted, some_of
from wattmark.records.flags import FLAGS

Rows = list[dict[str, str]]
ABSENCES = ("failed", "out_of_memory", "skipped")
EFFORTS = {"quick": "quick (brief windows)", "full": "full (the 2020 protocol)"}
LONGEST_LABEL = 40


def _points(rows: Rows) -> set[tuple[str, str]]:
    return {(row["system"], row["point"]) for row in rows}


def _protocol(numbers: Rows) -> str:
    if not numbers:
        return "No run has given a number."
    counts = sorted({int(row["repeats"]) for row in numbers if row["repeats"]})
    if not counts:
        return "The imported tables do not say how many runs each number is from."
    span = " to ".join(map(str, dict.fromkeys((counts[0], counts[-1]))))
    text = f"Each number is the median of {span} runs, and whiskers span them."
    if counts == [1]:
        text = "Each number is from a single run, so its spread is unknown."
    if measured := [row for row in numbers if row["origin"] == "measured"]:
        efforts = some_of(EFFORTS[row["effort"]] for row in measured if row["effort"] in EFFORTS)
        text += f" Effort: {efforts}." * bool(efforts)
        if any(row["kind"] != "command" for row in measured):
            text += " Wattmark's workloads warm up, then are timed and checked in one run."
        if any(row["kind"] == "command" for row in measured):
            text += " The study's own programs report their own results."
    return text


def _power(numbers: Rows, labels: dict[str, str]) -> str:
    powered = [row for row in numbers if row["power_w"]]
    if not powered:
        return "No power was measured, so nothing is given for each watt."
    systems: dict[str, list[str]] = {}
    for row in powered:
        systems.setdefault(SCOPES.get(row["power_scope"], "not stated"), []).append(labels[row["system"]])
    scopes = [scope + f" ({some_of(names, 2)})" * (len(systems) > 1) for scope, names in systems.items()]
    text = f"Scope: {'; '.join(scopes)}. Fans, disks and power supplies are not counted."
    if any(row["origin"] == "measured" for row in powered):
        text += " Measured power covers the timed steps."
    lacking = {row["system"] for row in numbers} - {row["system"] for row in powered}
    return text + f" None for {some_of((labels[name] for name in sorted(lacking)), 3)}." * bool(lacking)


def _doubt(summary: Rows) -> str:
    flagged = {
        (row["system"], row["point"], flag) for row in summary for flag in row["flags"].split(";") if flag
    }
    counts = Counter(flag for *_, flag in sorted(flagged))
    doubts = [
        f"{FLAGS.get(flag, flag)} ({count})" for flag, count in counts.most_common() if flag not in ABSENCES
    ]
    absent = [f"{FLAGS[flag]} ({counts[flag]})" for flag in ABSENCES if counts[flag]]
    total = counted(len(_points(summary)), "point")
    text = f"Of {total}, none is flagged." * any(row["median"] for row in summary)
    if doubts:
        named = "; ".join(doubts[:3]) + f"; and {len(doubts) - 3} more" * (len(doubts) > 3)
        text = f"Hollow marks and hatched bars are flagged. Of {total}: {named}."
    return (text + f" Points that lack a number: {'; '.join(absent)}." * bool(absent)).strip()


def _origins(summary: Rows, references: Rows, labels: dict[str, str]) -> str:
    imported = [row for row in summary if row["origin"] == "imported"]
    text = ""
    if imported:
        names = some_of((labels[row["system"]] for row in imported), 4)
        total = counted(len(_points(imported)), "point")
        text = f"Imported, under the protocols of other tools: {total} of {names}."
    if references:
        text += " Reference systems are published figures, not this study's measurements."
    return text.strip()


def paragraphs(summary: Rows, systems: Rows, references: Rows) -> list[dict[str, str]]:
    labels = {row["system"]: clipped(row["label"], LONGEST_LABEL) for row in systems}
    numbers = [row for row in summary if row["median"]]
    texts = {
        "Protocol": _protocol(numbers),
        "Power": _power(numbers, labels) if numbers else "",
        "Flags": _doubt(summary) if summary else "",
        "Origin": _origins(summary, references, labels),
    }
    return [{"heading": heading, "text": text} for heading, text in texts.items() if text]


def sources(references: Rows) -> list[str]:
    """A line for each maker of reference figures. references.csv has each figure's exact address."""
    credited: dict[tuple[str, str], Rows] = {}
    for row in references:
        credited.setdefault((row["credit"], row["licence"]), []).append(row)
    return [
        f"{some_of(row['label'] for row in rows)}: {credit}, {licence}; "
        + some_of((row["source"].partition("/blob/")[0].removeprefix("https://") for row in rows), 3)
        + "."
        for (credit, licence), rows in credited.items()
    ]


def left_out(summary: Rows, plates: list[Plate], shown: list[Plate]) -> str:
    """What a reader might look for, and why it is not there."""
    numbers = [row for row in summary if row["median"]]
    if not numbers:
        return ""
    sentences = []
    if not any(row["device_kind"] == "gpu" and int(row["devices"]) > 1 for row in numbers):
        sentences.append("Scaling and its efficiency, which need runs on several GPUs.")
    elif not any(plate.name == "efficiency" and plate.has_content for plate in plates):
        sentences.append("Scaling efficiency, which needs one system on one GPU and on several.")
    titles = {row["workload"]: clipped(workload_title(row["workload"], row["kind"]), 30) for row in summary}
    if failed := titles.keys() - {row["workload"] for row in numbers}:
        sentences.append(f"{some_of(titles[name] for name in sorted(failed))}: no run gave a number.")
    if others := [plate for plate in plates if plate.has_content and plate not in shown]:
        unseen = {plate.subject for plate in others} - {plate.subject for plate in shown}
        names = some_of(titles[plate.subject] for plate in others if plate.subject in unseen)
        among = f", those of {names} among them" * bool(names)
        sentences.append(f"{counted(len(others), 'more figure')} in report.html{among}.")
    return " ".join(sentences)
