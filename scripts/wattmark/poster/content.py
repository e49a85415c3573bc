"""The title band, the highlights and the foot, as data for the template."""

from typing import Any

from wattmark import __version__
from wattmark.findings import Finding
from wattmark.findings.title import study_title
from wattmark.poster import method, systems
from wattmark.results.headlines import headline_results
from wattmark.results.results import Results
from wattmark.study.poster import sides_mm
from wattmark.words import clipped, counted, joined, sentences, some_of

MOST_HIGHLIGHTS = 4
LONGEST_UNIT = 30


def _extent(results: Results) -> str:
    if not (current := results.current):
        return ""
    days = sorted(result.measured_at[:10] for result in current if result.source.kind == "measured")
    return joined(
        counted(len({result.system for result in current}), "system"),
        counted(len({result.name for result in current}), "workload"),
        counted(len(headline_results(results)), "result"),
        f"measured {joined(*dict.fromkeys((days[0], days[-1])), joint=' to ')}" if days else "",
        joint=" \N{MIDDLE DOT} ",
    )


def highlights(found: list[Finding]) -> list[Finding]:
    """The first of the study's findings. Warnings and results never crowd each other out."""
    warnings = [finding for finding in found if finding.is_warning][: MOST_HIGHLIGHTS // 2]
    others = [finding for finding in found if not finding.is_warning][: MOST_HIGHLIGHTS - len(warnings)]
    return [finding for finding in found if finding in warnings or finding in others]


def more_warnings(found: list[Finding]) -> str:
    shown = highlights(found)
    count = sum(finding.is_warning for finding in found if finding not in shown)
    return f"report.html has {counted(count, 'more warning')}." if count else ""


def shortened(text: str, results: Results) -> str:
    """Long names are cut short, but never the sentence, whose doubts come last."""
    short = {system.label: clipped(system.label) for system in results.systems}
    short |= {result.unit.text: clipped(result.unit.text, LONGEST_UNIT) for result in results.current}
    for name, cut in short.items():
        text = text.replace(name, cut)
    return text


def _highlight_words(finding: Finding, results: Results) -> dict[str, Any]:
    title, detail = (shortened(text, results) for text in (finding.title, finding.detail))
    return {"title": title, "text": detail, "is_warning": finding.is_warning}


def content(results: Results, leading: list[Finding]) -> dict[str, Any]:
    poster = results.study.poster
    recorded = [system for system in results.systems if system.runs]
    cards = [systems.card(system, results) for system in recorded[: systems.MOST_CARDS]]
    beyond = some_of((clipped(system.label, 40) for system in recorded[systems.MOST_CARDS :]), 4)
    waiting = some_of((clipped(system.label, 40) for system in results.systems if not system.runs), 4)
    nothing = f"Nothing has been measured yet{waiting and f' on {waiting}'}."
    if recorded:
        nothing = "The numbers are in summary.csv. The poster shows no figure of them."
    return {
        "title": " ".join(study_title(results).split()),
        "authors": poster.authors,
        "affiliation": poster.affiliation,
        "contact": poster.contact or "",
        "has_logo": poster.logo is not None,
        "colour": poster.colour,
        "size_mm": sides_mm(poster.size),
        "question": poster.text.question or "",
        "conclusions": poster.text.conclusions,
        "extent": _extent(results),
        "highlights": [_highlight_words(finding, results) for finding in highlights(leading)],
        "systems": cards,
        "systems_note": sentences(
            systems.diagram_key(cards),
            beyond and f"Also in this study: {beyond}.",
            waiting and f"No records yet: {waiting}.",
        ),
        "nothing": nothing,
        "sources": method.sources(results.references),
        "credit": f"Made with Wattmark {__version__}, after the poster of K. Obenschain, D. Schwer and "
        "A. Sharma (ISC High Performance 2020).",
    }
