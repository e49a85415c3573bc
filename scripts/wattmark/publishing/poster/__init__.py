"""results/poster.pdf: the study on one A0 sheet."""

import shutil
import tempfile
import warnings
from pathlib import Path

import matplotlib as mpl

from wattmark import paths
from wattmark.files import write_by_rename
from wattmark.publishing.poster.axes import RC
from wattmark.publishing.poster.sheet import Sheet
from wattmark.publishing.poster.typesetter import Typesetter
from wattmark.study.config import Study


def write_poster(study: Study, results: Path) -> None:
    """From the tables in `results`, and the figures that have been drawn there."""
    with tempfile.TemporaryDirectory() as folder, mpl.rc_context(RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Typst sets the text, with more fonts
        if study.poster.logo:
            shutil.copyfile(paths.from_user(study.poster.logo), Path(folder, "logo"))
        pdf = Sheet(study, results, Typesetter(Path(folder))).pdf()
    write_by_rename(results / paths.POSTER.name, pdf)
