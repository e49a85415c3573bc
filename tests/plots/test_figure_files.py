"""The files in results/figures, and which plots a study gets."""

import shutil
import subprocess
import sys
import types

import pypdf
import pytest
from PIL import Image

from support.plots import plots
from support.records import load_results, store_command, store_point
from wattmark import paths
from wattmark.errors import UserError
from wattmark.plots.catalogue import plots_of
from wattmark.plots.files import write_figures
from wattmark.plots.model import Plot
from wattmark.plots.panels import bars
from wattmark.tables.spreadsheet import read_table
from wattmark.workloads.registry import built_in

EXTENSIONS = ("csv", "pdf", "png", "svg")


def written(**config):
    write_figures(load_results(**config), paths.FIGURES)
    return {path.name for path in paths.FIGURES.iterdir()}


def files(*stems):
    return {f"{stem}.{extension}" for stem in stems for extension in EXTENSIONS}


def test_labels_stay_text_in_every_format():
    label = r'=$\frac{a$ <b> & #panic() "100%'
    store_point("a", [100] * 3)
    assert written(systems={"a": {"label": label}}) == files("a-topology", "resnet50-results")
    stem = paths.FIGURES / "resnet50-results"
    assert r'=$\frac{a$ &lt;b&gt; &amp; #panic() "100%' in stem.with_suffix(".svg").read_text()
    assert label in pypdf.PdfReader(stem.with_suffix(".pdf")).pages[0].extract_text()
    assert f"'{label[:10]}" in stem.with_suffix(".csv").read_text()
    assert [(row["median"], row["power_w"]) for row in read_table(stem.with_suffix(".csv"))] == [("100", "")]
    with Image.open(stem.with_suffix(".png")) as picture:
        assert (0x00, 0x72, 0xB2) in {colour for _, colour in picture.convert("RGB").getcolors(1 << 20)}


def test_figures_that_are_no_longer_drawn_go_and_the_users_files_stay():
    store_point("old", [100] * 3)
    written()
    for extension in EXTENSIONS:
        for copy in ("keep-results", "resnet50-mine"):
            shutil.copy(
                paths.FIGURES / f"resnet50-results.{extension}", paths.FIGURES / f"{copy}.{extension}"
            )
        (paths.FIGURES / f"resnet50-efficiency.{extension}").write_text("reason\r\nOne GPU only.\r\n")
    (paths.FIGURES / "slide-scaling.png").touch()
    (paths.FIGURES / "other-trace.csv").write_bytes(b"\xff\xfe")
    (paths.RESULTS / "old").rename(paths.RESULTS / "new")
    store_point("new", [200] * 3, devices=2)
    ours = files("new-topology", "resnet50-scaling", "resnet50-efficiency", "overview")
    theirs = files("keep-results", "resnet50-mine") | {"slide-scaling.png", "other-trace.csv"}
    assert written() == ours | theirs
    shutil.rmtree(paths.RESULTS / "new")
    assert written() == theirs


def test_the_first_releases_placeholders_go():
    store_point("a", [100] * 3)
    paths.FIGURES.mkdir()
    for name in files("resnet50-efficiency", "gone-topology"):
        (paths.FIGURES / name).write_text("reason\r\nOne GPU only.\r\n")
    assert written() == files("a-topology", "resnet50-results")


def test_plots_come_in_reading_order():
    store_command("a", [1], "run", "cells/s")
    store_point("a", [1], power_w=100)
    assert [
        (plot.section, plot.name) for plot in plots_of(load_results(systems={"a": {}, "unmeasured": {}}))
    ] == [
        ("a", "topology"),
        *(("ResNet-50", name) for name in ("results", "per_watt", "trace")),
        ("solver", "results"),
    ]


def test_a_workload_brings_a_plot_of_its_own(monkeypatch):
    own = types.SimpleNamespace(PLOTS={"mine": lambda subject: Plot("Mine", "", [bars(subject.headlines)])})
    declaration = type(built_in()["resnet50"])
    monkeypatch.setitem(sys.modules, "own_plots", own)
    monkeypatch.setattr(declaration, "plots", ("mine", "scaling"))
    store_point("a", [1])
    with pytest.raises(UserError, match="names the plot `mine`"):
        plots()
    monkeypatch.setattr(declaration, "plots_module", "own_plots")
    assert list(plots()) == ["mine", "results"]


def test_making_plots_needs_no_matplotlib():
    modules = ["wattmark.plots.catalogue", *filter(None, (each.plots_module for each in built_in().values()))]
    code = f"import sys, {', '.join(modules)}; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
