"""The files that the rules declare, and how `snakemake --report` shows them."""

from collections.abc import Iterable
from typing import Any

from snakemake.io import report

from wattmark import paths
from wattmark.files import write_by_rename
from wattmark.publishing.captions import DOCUMENTS, SYSTEMS, figure_words, workload_title
from wattmark.workflow.drawings import Kinds

FORMATS = ("pdf", "svg", "png", "csv")
TABLES = [
    str(paths.RESULTS / f"{name}.csv")
    for name in (
        *("runs", "summary", "systems", "traces", "endurance", "links", "topology"),
        *("references", "cost", "gpus"),
    )
]


def _shown(file: str, name: str, category: str, title: str, caption: str) -> Any:
    caption_file = (paths.SCRATCH / "captions" / f"{name}.rst").absolute()

    def labels(wildcards: Any) -> dict[str, str]:
        """Snakemake takes a caption only from a file, and asks for the labels just before it reads one."""
        write_by_rename(caption_file, f"{caption}\n".encode())
        return {"figure": title.format_map(dict(wildcards.items()))}

    return report(file, caption=str(caption_file), category=category, labels=labels)


def _figure(subject: str, name: str, category: str, title: str) -> list[Any]:
    stem = f"{paths.FIGURES}/{subject}-{name}"
    return [
        _shown(f"{stem}.svg", name, category, title, figure_words(name)[1])
        if form == "svg"
        else f"{stem}.{form}"
        for form in FORMATS
    ]


def diagram_files(systems: Iterable[str]) -> list[Any]:
    return [file for system in systems for file in _figure(system, "topology", SYSTEMS, system)]


def figure_files(workload: str, figures: Kinds) -> list[Any]:
    return [
        file
        for name, kind in figures.items()
        for file in _figure(workload, name, workload_title(workload, kind), figure_words(name)[0])
    ]


DIAGRAM = diagram_files(["{system}"])
POSTER = _shown(str(paths.POSTER), "poster", "Overview", *DOCUMENTS["poster"])
REPORT = _shown(str(paths.REPORT), "report", "Overview", *DOCUMENTS["report"])
