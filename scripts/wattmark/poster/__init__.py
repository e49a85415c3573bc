"""results/poster.pdf: the study on one sheet, with its source beside it."""

import shutil
import tempfile
from pathlib import Path

from wattmark import paths
from wattmark.files import write_by_rename
from wattmark.poster.sheet import Sheet
from wattmark.poster.source import leave_source
from wattmark.poster.typesetter import Typesetter
from wattmark.results.results import Results


def write_poster(results: Results, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if logo := results.study.poster.logo:
            shutil.copyfile(paths.from_user(logo), Path(scratch, "logo"))
        pdf = Sheet(results, Typesetter(Path(scratch))).pdf()
        leave_source(Path(scratch), folder / paths.POSTER_SOURCE.name)
    write_by_rename(folder / paths.POSTER.name, pdf)
