"""The figures, as `snakemake --report` shows them."""

import re
from pathlib import Path
from typing import Any

from snakemake.io import report

from wattmark import paths
from wattmark.study.config import Study


def figures(study: Study, caption_folder: Path) -> list[Any]:
    """Those that have been drawn. Snakemake takes a caption only from a file, as a Jinja template of rST."""
    from wattmark.plots.catalogue import plots_of
    from wattmark.results.results import Results

    shown = []
    for plot in plots_of(Results.load(study, paths.RESULTS)):
        if (file := paths.FIGURES / f"{plot.stem}.svg").exists():
            caption = (caption_folder / f"{plot.stem}.rst").absolute()
            caption.write_text(re.sub(r"([^\w\s]|_)", r"\\\1", " ".join(plot.caption.split())), "utf-8")
            # A category is also an rST name, and Snakemake fills in its braces.
            category = re.sub(r"[^\w -]|_", " ", plot.section).strip() if plot.kind else "Systems"
            category = category if plot.subject else plot.section
            title = plot.title if plot.kind else plot.subject or plot.section
            shown.append(report(str(file), str(caption), category, labels=lambda _, t=title: {"figure": t}))
    return shown
