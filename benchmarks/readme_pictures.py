"""Draws the README's pictures from a study's records: python benchmarks/readme_pictures.py STUDY_FOLDER

The study's folder is only read.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import typst

from wattmark import paths
from wattmark.plots.files import converter
from wattmark.plots.overview import overview
from wattmark.plots.render import figure_svg
from wattmark.poster import write_poster
from wattmark.results.results import Results
from wattmark.study.loading import load_study

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "pictures"
POSTER_DOTS_AN_INCH = 40


def draw_all(results, folder):
    if not (plot := overview(results)):
        raise SystemExit("That study has no overview. Give one with two systems, or with a roofline.")
    folder.mkdir(parents=True, exist_ok=True)
    with converter() as convert:
        (folder / "overview.png").write_bytes(convert.formats(figure_svg(plot))["png"])
    with tempfile.TemporaryDirectory() as scratch:
        write_poster(results, Path(scratch))
        source = Path(scratch, paths.POSTER_SOURCE.name)
        picture = folder / "poster.png"
        typst.compile(source / "poster.typ", picture, font_paths=[source], ppi=POSTER_DOTS_AN_INCH)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="the folder with its config.yaml and results/")
    with contextlib.chdir(parser.parse_args().study):
        draw_all(Results.load(load_study(), paths.RESULTS), FOLDER)
