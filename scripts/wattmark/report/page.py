"""Filling in the report's template."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from wattmark import __version__, paths
from wattmark.files import write_by_rename
from wattmark.findings import Finding, all_findings
from wattmark.findings.choosing import few
from wattmark.findings.finding import Importance
from wattmark.findings.title import study_title
from wattmark.plots.catalogue import plots_of
from wattmark.plots.model import OVERVIEW
from wattmark.report import provenance, sheets
from wattmark.report.grid import Grid
from wattmark.report.headlines import Headlines
from wattmark.report.pictures import Picture, pictures
from wattmark.results.result import Result
from wattmark.results.results import Results
from wattmark.words import counted, sentences
from wattmark.workloads.base import Term, Workload

TEMPLATES = Path(__file__).parent / "templates"
OPEN_FIGURES = 2  # of a workload. The rest are folded
LIMITS = {
    "arithmetic": "It is usually limited by the device's arithmetic.",
    "memory": "It is usually limited by the device's memory.",
    "links": "It is limited by the node's links.",
    "launches": "It is usually limited by how fast the host launches kernels.",
    None: "",
}


@dataclass(frozen=True)
class Chapter:
    name: str
    title: str
    about: str
    terms: list[Term]
    findings: list[Finding]
    pictures: list[Picture]
    more_pictures: list[Picture]
    links: Grid | None
    without_per_watt: Grid | None
    results: Grid | None
    other_metrics: Grid | None
    replaced: Grid | None


def _workload_of(finding: Finding) -> str | None:
    names = {each.result.name for each in finding.evidence if each.quantity == finding.evidence[0].quantity}
    return names.pop() if len(names) == 1 else None


def _terms(workload: Workload[Any], own: list[Result]) -> list[Term]:
    """Those that its results use."""
    used = {key if value is True else str(value) for result in own for key, value in result.settings.items()}
    return [term for name, term in workload.terms.items() if name in used]


def _chapters(results: Results, drawn: list[Picture], lesser: list[Finding]) -> Iterator[Chapter]:
    current = set(results.current)
    for name, workload in dict(results.workloads).items():
        own = [result for result in results.all if result.name == name]
        figures = [picture for picture in drawn if picture.plot.kind and picture.plot.subject == name]
        first = sorted(figures, key=lambda each: (not each.plot.is_main, each.plot.is_detail))[:OPEN_FIGURES]
        first += (each for each in figures if any(panel.shows_a_fault for panel in each.plot.panels))
        yield Chapter(
            name,
            workload.title_of(name),
            sentences(workload.description, LIMITS[workload.limited_by]),
            _terms(workload, own),
            [finding for finding in lesser if _workload_of(finding) == name],
            [picture for picture in figures if picture in first],
            [picture for picture in figures if picture not in first],
            sheets.links([link for link in results.links if link.result.name == name]),
            sheets.without_per_watt([result for result in own if result in current]),
            *sheets.of_workload(own, current),
        )


def _anchor(finding: Finding) -> str:
    """Of the section that tells more."""
    if finding.importance == Importance.FAILURE:
        return "failures" if finding.topic == "Failures" else "flags"
    return f"workload-{name}" if (name := _workload_of(finding)) else ""


def write_report(results: Results, folder: Path) -> None:
    """`folder` is the study's results folder, whose figures have been drawn."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = counted
    found, headlines = all_findings(results), Headlines(results)
    leading, drawn = few(found), pictures(plots_of(results), found, folder / paths.FIGURES.name)
    lesser = [finding for finding in found if finding not in leading]
    runs = [run for system in results.systems for run in system.runs]
    page = environment.get_template("report.html").render(
        title=study_title(results),
        study=results.study,
        version=__version__,
        counts=[counted(len({run.system for run in runs}), "system"), counted(len(runs), "run")],
        dates=provenance.dates([run for run in runs if run.record.origin == "measured"]),
        overview=[picture for picture in drawn if picture.plot.stem == OVERVIEW],
        findings=[(each, _anchor(each)) for each in sorted(leading, key=lambda each: not each.is_warning)],
        warning_count=sum(finding.is_warning for finding in leading),
        other_findings=[finding for finding in lesser if not _workload_of(finding)],
        headlines=headlines.table(),
        has_whole_commands=any(result.is_power_of_whole_command for result in results.current),
        systems=provenance.systems(results),
        diagrams=[picture for picture in drawn if not picture.plot.kind and picture.plot.stem != OVERVIEW],
        chapters=list(_chapters(results, drawn, lesser)),
        cost=sheets.cost(results),
        cards=sheets.peers(results.cards, "Each card on the same work", "gpus.csv"),
        nodes=sheets.peers(results.nodes, "Each node on the same work", "nodes.csv"),
        references=sheets.references(results),
        doubts=list(headlines.doubts()),
        lacking=sheets.without_a_number(results),
        damaged=results.damaged,
        runs=sheets.runs(results),
        accounts=provenance.accounts(results),
        config=provenance.config_text(results.study),
    )
    write_by_rename(folder / paths.REPORT.name, page.encode(errors="replace"))
