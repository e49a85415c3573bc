"""An acceptance for scripts and spreadsheets: CSV, JSON and JUnit XML."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from wattmark.acceptance import wording
from wattmark.acceptance.model import Acceptance, Check, NodeReport, Outcome, result_of
from wattmark.files import write_by_rename
from wattmark.tables.spreadsheet import write_table
from wattmark.words import joined, sentences

COLUMNS = [
    *("system", "node", "check", "value", "limit", "verdict", "unit", "bound", "min", "max", "repeats"),
    *("gpu", "serial", "pci_address", "detail", "differs", "command"),
]
_NOT_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _is_open(outcomes: list[Outcome]) -> bool:
    return outcomes[0].verdict not in ("pass", "not_checked")


def _check_data(check: Check, outcomes: list[Outcome]) -> dict[str, Any]:
    """The value is the worst card's. Cards are named only if they hold the node back."""
    worst, runs = outcomes[0], outcomes[0].repeats
    cards = dict.fromkeys(each.card for each in outcomes if _is_open(outcomes))
    return {
        "check": check.name,
        "value": worst.value,
        "limit": worst.limit,
        "verdict": worst.verdict,
        "unit": check.unit,
        "bound": check.bound,
        "min": runs and runs.min,
        "max": runs and runs.max,
        "repeats": runs and runs.repeats,
        "cards": [{"gpu": c.gpu, "serial": c.serial, "pci_address": c.pci_address} for c in cards if c],
        "detail": worst.detail,
    }


def _rows(acceptance: Acceptance) -> Iterator[dict[str, Any]]:
    for node in acceptance.nodes:
        for check, outcomes in node.findings:
            row = _check_data(check, outcomes)
            row |= {"system": acceptance.system, "node": node.name}
            for key in ("gpu", "serial", "pci_address"):
                row[key] = ";".join(str(card[key]) for card in row["cards"] if card[key] is not None)
            yield row | (
                {"differs": "; ".join(node.differences), "command": node.command}
                if _is_open(outcomes)
                else {}
            )


def write_csv(acceptances: list[Acceptance], path: Path) -> None:
    write_table(path, COLUMNS, (row for each in acceptances for row in _rows(each)))


def as_data(acceptances: list[Acceptance]) -> dict[str, Any]:
    nodes = [
        {
            "system": each.system,
            "node": node.name,
            "verdict": node.verdict,
            "differs": node.differences,
            "command": node.command,
            "checks": [_check_data(*pair) for pair in node.findings],
        }
        for each in acceptances
        for node in each.nodes
    ]
    verdicts = ("pass", "fail", "undecided", "not_measured")
    return {
        "result": result_of(acceptances),
        "counts": {verdict: sum(node["verdict"] == verdict for node in nodes) for verdict in verdicts},
        "notes": [f"{each.system}: {note}" for each in acceptances for note in each.notes],
        "nodes": nodes,
    }


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(
        parent, tag, {k: _NOT_IN_XML.sub(" ", str(v)) for k, v in attributes.items()}
    )


def _suite(root: ElementTree.Element, name: str, node: NodeReport) -> None:
    """What is undecided or not measured is an error, so that a CI job does not pass on it."""
    tags = {"fail": "failure", "undecided": "error", "not_measured": "error", "not_checked": "skipped"}
    kinds = [tags.get(outcomes[0].verdict) for _, outcomes in node.findings]
    counts = {
        "failures": kinds.count("failure"),
        "errors": kinds.count("error"),
        "skipped": kinds.count("skipped"),
    }
    suite = _element(root, "testsuite", name=name, tests=len(kinds), **counts)
    for (check, outcomes), tag in zip(node.findings, kinds, strict=True):
        case, worst = _element(suite, "testcase", classname=name, name=check.name), outcomes[0]
        if tag:
            numbers = joined(
                wording.measured(check, worst), wording.limit_text(check, worst), joint="; limit: "
            )
            card = f"{worst.card.name}:" if worst.card else ""
            message = sentences(
                card, worst.detail, f"Measured: {numbers}." if worst.value is not None else ""
            )
            _element(case, tag, type=worst.verdict, message=message)


def write_junit(acceptances: list[Acceptance], path: Path) -> None:
    root = ElementTree.Element("testsuites", name="wattmark accept")
    for each in acceptances:
        for node in each.nodes:
            _suite(root, f"{each.system}/{node.name}", node)
    for count in ("tests", "failures", "errors", "skipped"):
        root.set(count, str(sum(int(suite.get(count, 0)) for suite in root)))
    ElementTree.indent(root)
    write_by_rename(path, ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
