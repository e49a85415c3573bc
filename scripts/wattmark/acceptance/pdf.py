"""results/acceptance.pdf, for the vendor: the verdict, a grid of nodes and tests, and each failure."""

import statistics
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wattmark import __version__, host_lists
from wattmark.acceptance import wording
from wattmark.acceptance.cards import commonest, node_of
from wattmark.acceptance.model import Acceptance, Check, NodeReport, Outcome, gravest, overall, result_of
from wattmark.files import write_by_rename
from wattmark.poster.typesetter import Typesetter
from wattmark.report.provenance import dates
from wattmark.results.fleet import Member
from wattmark.results.grouping import grouped
from wattmark.words import clipped, counted, joined, sentences, with_quotes

TEMPLATE = Path(__file__).with_name("acceptance.typ")
MOST_COLUMNS = 34  # of a grid on one page
MOST_CHECKS_OF_A_NODE = 20
MOST_CARDS = 16  # of one check
MOST_GROUPS = 12  # in each list of the opening page
HEADINGS = {
    "fail": "Nodes to repair",
    "undecided": "Nodes to measure again",
    "not_measured": "Nodes not measured",
}
_KINDS = {"limit": "Contract", "fleet": "Fleet", "runs": "Runs", "health": "Health", "same": "Sameness"}


def _listing(acceptance: Acceptance, verdict: Any) -> dict[str, Any]:
    """Every node is named, however many causes there are."""
    groups = list(wording.by_cause(acceptance, verdict))
    rows = [
        {"nodes": hosts, "causes": [with_quotes(clipped(c, 260)) for c in causes]}
        for hosts, causes, _ in groups
    ]
    if len(rows) > MOST_GROUPS:
        rest = host_lists.fold(node.name for *_, own in groups[MOST_GROUPS - 1 :] for node in own)
        rows[MOST_GROUPS - 1 :] = [
            {"nodes": rest, "causes": ["Their causes are under Failures and open questions."]}
        ]
    return {"heading": HEADINGS[verdict], "verdict": verdict, "rows": rows}


def _grids(acceptance: Acceptance) -> list[dict[str, Any]]:
    columns = grouped(range(len(acceptance.checks)), lambda index: acceptance.checks[index].column)
    grids = []
    for start in range(0, len(columns), MOST_COLUMNS):
        shown = columns[start : start + MOST_COLUMNS]
        checks = [acceptance.checks[own[0]] for own in shown]

        def cell(node: NodeReport, indices: list[int]) -> str:
            verdicts = [node.findings[index][1][0].verdict for index in indices]
            return overall(verdicts) if "pass" in verdicts else gravest(verdicts)

        grids.append(
            {
                "kinds": [
                    (_KINDS[own[0].kind], len(own)) for own in grouped(checks, lambda check: check.kind)
                ],
                "columns": [clipped(check.column, 26) for check in checks],
                "rows": [
                    [clipped(n.name, 24), n.verdict, *(cell(n, own) for own in shown)]
                    for n in acceptance.nodes
                ],
            }
        )
    return grids


def _concern(check: Check, outcomes: list[Outcome]) -> dict[str, Any]:
    """A line for each card, the worst first."""
    worst = outcomes[0]
    lines = [
        {
            "value": clipped(wording.measured(check, each)),
            "repeats": wording.repeats_text(each) if each is worst else "",
            "card": [str(card.gpu), clipped(card.serial or "not reported", 30), card.pci_address or ""]
            if (card := each.card)
            else [],
        }
        for each in outcomes[:MOST_CARDS]
    ]
    return {
        "verdict": worst.verdict,
        "check": clipped(f"{_KINDS[check.kind]}: {check.title}", 200),
        "detail": with_quotes(clipped(worst.detail, 600)),
        "limit": clipped(wording.limit_text(check, worst)),
        "lines": lines,
    }


def _details(member: Member, node: NodeReport) -> dict[str, Any]:
    shown, described = node.concerns[:MOST_CHECKS_OF_A_NODE], node_of(member)
    more = len(node.concerns) - len(shown)
    is_of_the_node = any(own[0].verdict == "fail" and not own[0].card for _, own in shown)
    return {
        "node": node.name,
        "host": described.host if described else "",
        "verdict": node.verdict,
        "checks": [_concern(*pair) for pair in shown],
        "more": f"acceptance.csv has {counted(more, 'more such check')} for this node." if more else "",
        "differs": clipped("; ".join(node.differences), 900),
        "cards": [
            joined(f"GPU {gpu.index}", gpu.serial and f"serial {gpu.serial}", gpu.pci_address)
            for gpu in (described.gpus if described and is_of_the_node else [])
        ],
        "command": node.command,
    }


def _summary(check: Check) -> list[str]:
    """The limit, and the lowest, median and highest value in the fleet."""
    outcomes = [each for own in check.outcomes.values() for each in own]
    numbers = [each.value for each in outcomes if isinstance(each.value, int | float)]
    limits = commonest(each.limit for each in outcomes)
    if numbers:
        values = [wording.figure(pick(numbers)) for pick in (min, statistics.median_high, max)]
    else:
        values = ["", clipped(" or ".join(map(str, commonest(each.value for each in outcomes)[:2])), 40), ""]
    limit = wording.limit_text(check, Outcome("pass", limit=limits[0])) if limits else ""
    verdicts = [check.gravest(node)[0].verdict for node in check.outcomes]
    passed = "not checked" if set(verdicts) <= {"not_checked"} else f"{verdicts.count('pass'):,}"
    return [clipped(f"{_KINDS[check.kind]}: {check.title}", 200), clipped(limit, 50), *values, passed]


def _system(acceptance: Acceptance) -> dict[str, Any]:
    system, study = acceptance.fleet.system, acceptance.fleet.study
    hardware, runs = system.hardware, [run for member in acceptance.fleet.members for run in member.runs]
    gpus = f"{hardware.gpu_count} \N{MULTIPLICATION SIGN} {hardware.gpus}" if hardware.gpus else ""
    method = f"{counted(len(runs), 'run')}, with {counted(study.repeats, 'repeat')} of each test"
    members = {member.name: member for member in acceptance.fleet.members}
    listings = (_listing(acceptance, verdict) for verdict in HEADINGS)
    return {
        "label": clipped(system.label, 100),
        "has_slurm": bool(system.config.slurm),
        "counts": wording.counts_text(acceptance),
        "facts": [
            pair
            for pair in [
                (
                    "Usual node",
                    clipped(joined(gpus, hardware.cpu, hardware.driver and f"driver {hardware.driver}"), 200),
                ),
                ("Measured", joined((runs and f"{dates(runs)} (UTC)") or "", method)),
            ]
            if pair[1] and runs
        ],
        "listings": [each for each in listings if each["rows"]],
        "notes": [
            with_quotes(note) for note in (wording.unchecked_text(acceptance), *acceptance.notes) if note
        ],
        "grids": _grids(acceptance),
        "details": [
            _details(members[node.name], node)
            for verdict in HEADINGS
            for node in acceptance.nodes
            if node.verdict == verdict and node.has_runs
        ],
        "tests": list(map(_summary, acceptance.checks)),
        "method": sentences(
            "A result is the median of its repeats. A contract's limit has no tolerance: it is met if every "
            "repeat meets it, missed if every repeat misses it, and otherwise not decided.",
            f"Against the fleet, a node or a card passes within {study.tolerance:g}% of the median. "
            "It fails if it is further behind, and noise cannot explain that in a fleet of this size. "
            "A result that other processes disturbed is left out of that median if it would lower it.",
            "Health is read from the driver before, during and after each run.",
        ),
    }


def write_pdf(acceptances: list[Acceptance], path: Path) -> None:
    result, poster = result_of(acceptances), acceptances[0].fleet.study.poster
    data = {
        "result": result,
        "headline": wording.HEADLINES[result],
        "words": wording.WORDS,
        "lab": clipped(joined(*poster.affiliation), 200),
        "made": f"Wattmark {__version__}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "systems": list(map(_system, acceptances)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        write_by_rename(path, Typesetter(Path(scratch)).pdf(data, TEMPLATE))
