"""Filling in the report's template."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

from wattmark import __version__, paths
from wattmark.files import write_by_rename
from wattmark.findings import findings
from wattmark.findings.title import study_title
from wattmark.plots.catalogue import plots_of
from wattmark.report import provenance, sheets
from wattmark.report.grid import Grid
from wattmark.report.pictures import Picture, pictures
from wattmark.results.results import Results
from wattmark.words import counted, sentences

TEMPLATES = Path(__file__).parent / "templates"
CARDS_A_BLOCK = 6  # they fill rows of two or three
LEAST_HIGHLIGHTS = 4  # shown large, however many warnings there are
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
    pictures: list[Picture]
    links: Grid | None
    without_per_watt: Grid | None
    results: Grid | None
    other_metrics: Grid | None
    replaced: Grid | None


def _chapters(results: Results, drawn: list[Picture]) -> Iterator[Chapter]:
    current = set(results.current)
    for name, workload in dict(results.workloads).items():
        own = [result for result in results.all if result.name == name]
        yield Chapter(
            name,
            workload.title_of(name),
            sentences(workload.description, LIMITS[workload.limited_by]),
            [picture for picture in drawn if picture.plot.kind and picture.plot.subject == name],
            sheets.links([link for link in results.links if link.result.name == name]),
            sheets.without_per_watt([result for result in own if result in current]),
            *sheets.of_workload(own, current),
        )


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
    found, drawn = findings(results), pictures(plots_of(results), folder / paths.FIGURES.name)
    highlights = [finding for finding in found if not finding.is_warning]
    warnings = [finding for finding in found if finding.is_warning]
    large_count = LEAST_HIGHLIGHTS + -(len(warnings) + LEAST_HIGHLIGHTS) % CARDS_A_BLOCK
    runs = [run for system in results.systems for run in system.runs]
    page = environment.get_template("report.html").render(
        title=study_title(results),
        study=results.study,
        version=__version__,
        counts=[counted(len({run.system for run in runs}), "system"), counted(len(runs), "run")],
        dates=provenance.dates([run for run in runs if run.record.origin == "measured"]),
        warnings=warnings,
        highlights=highlights[:large_count],
        lesser_findings=highlights[large_count:],
        has_whole_commands=any(result.is_power_of_whole_command for result in results.current),
        systems=provenance.systems(results),
        diagrams=[picture for picture in drawn if not picture.plot.kind],
        chapters=list(_chapters(results, drawn)),
        cost=sheets.cost(results),
        cards=sheets.peers(results.cards, "Each card on the same work", "gpus.csv"),
        nodes=sheets.peers(results.nodes, "Each node on the same work", "nodes.csv"),
        references=sheets.references(results),
        flags=sheets.flags(results),
        lacking=sheets.without_a_number(results),
        damaged=results.damaged,
        runs=sheets.runs(results),
        accounts=provenance.accounts(results),
        config=provenance.config_text(results.study),
    )
    write_by_rename(folder / paths.REPORT.name, page.encode(errors="replace"))
