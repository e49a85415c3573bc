"""Whole posters. `printed` holds each to one full, vector A0 sheet whose words are readable and apart."""

import pytest
import typst
from PIL import Image
from poster_reading import printed
from poster_support import NODES, wired_lab
from pypdf import PdfReader

from support.answers import store_two_gpus
from support.folder import REPOSITORY
from support.records import gpu_node, load_results, store_command, store_point, store_run
from support.sweeps import store_lj, with_fields
from wattmark import paths
from wattmark.poster import write_poster
from wattmark.report import write_report
from wattmark.study.loading import read_config

MARKUP = r"""#panic() $x^2$ *b* _i_ <l> @r \n "q" 's' `c` [d] // & -- ~"""


@pytest.mark.slow
def test_eight_systems_with_the_panels_of_the_2020_poster(monkeypatch):
    section = read_config(REPOSITORY / "studies" / "isc20.yaml")["poster"]
    section |= {"title": "Eight nodes", "authors": ["A. Author", "B. Author"]}
    text = printed(wired_lab(monkeypatch, poster=section))
    assert text.startswith("Eight nodes A. Author, B. Author")
    panels = [
        "ResNet-50 images/s by number of GPUs",
        "ResNet-50 scaling efficiency",
        "ResNet-50 one device, by precision",
        "ResNet-50 images/s/W",
        "Detonation time of a step, by kernel",
        "Detonation time to solution",
    ]
    wiring = ["NVLink x2", "2 hives", "no peer access", "NVSwitch", "1 wiring fault"]
    doubts = [
        "RTX 2080 Ti, no peer access: slowed by heat",
        "SCOPES DIFFER",
        "GPU power only (Tesla V100, NVLink)",
    ]
    assert [words for words in (*NODES, *panels, *wiring, *doubts) if words not in text] == []


def test_the_answer_leads_and_the_authors_have_their_say():
    store_two_gpus()
    text = {"question": f"Is new worth it? {MARKUP}", "conclusions": ["Buy it for decoding.", "Keep old."]}
    words = printed(load_results(baseline="old", poster={"text": text}), largest_blank_in=6)
    in_order = [
        f"Question Is new worth it? {MARKUP}",
        "new has 1.50 times the memory bandwidth of old, and the same arithmetic",
        "Overview new against old",
        "Language model decoding for all users against one",
        "Buy it for decoding.",
        "CUDA 13.0, cuDNN 9.1",
    ]
    assert sorted(in_order, key=words.index) == in_order


def test_a_lab_chooses_the_size_and_the_panels_and_edits_the_source(capsys):
    store_two_gpus()
    panels = ["results/figures/llm-decode.png", "overview", "llm-decod"]
    write_poster(load_results(baseline="old", poster={"size": "48 x 36 in", "panels": panels}), paths.RESULTS)
    (page,) = PdfReader(paths.POSTER).pages
    assert [float(side) / 72 for side in page.mediabox[2:]] == pytest.approx([48, 36])
    words = " ".join(page.extract_text().split())
    assert (words.index("all users against one") < words.index("new against old"), "Roofline" in words) == (
        True,
        False,
    )
    assert "has no figure for: llm-decod." in capsys.readouterr().err
    source = paths.POSTER_SOURCE / "poster.typ"
    source.write_text(source.read_text() + "#place(bottom)[Our own line]")
    typst.compile(source, "ours.pdf", font_paths=[paths.POSTER_SOURCE])
    (edited,) = PdfReader("ours.pdf").pages
    assert " ".join(edited.extract_text().split()) == f"{words} Our own line"


def test_one_program_on_a_cpu():
    store_command("laptop", [1200, 1234, 1250], "solve", "cells/s", device_kind="cpu")
    text = printed(load_results(), largest_blank_in=7)
    assert text.startswith("Performance of solver on laptop (CPU)")
    for words in (
        "1,234 cells/s",
        "1,200 to 1,250",
        "median of 3 runs",
        "No power was measured",
    ):
        assert words in text
    assert "scaling" not in text.lower()  # nobody looks for scaling over GPUs on a CPU
    assert "checked" not in text  # nothing checks a user's program


@pytest.mark.slow
def test_users_text_stays_text_and_in_its_place():
    systems = {"a": {"label": MARKUP}, "b": {"label": "W" * 300}, "c": {"label": "計算機\x1b 一号"}}
    for index, name in enumerate(systems):
        for count in (1, 2):
            store_command(
                name, [count * (10 + index)], "solve", "$<m>*#\\" + "u" * 90, devices=count, power_w=200
            )
    Image.new("RGB", (40, 2), "teal").save("logo.png")
    poster = {
        "title": f"{MARKUP} {'long ' * 20}{'W' * 130}",
        "authors": [MARKUP, *(f"Author {number}" for number in range(60))],
        "affiliation": "Institute " * 80,
        "contact": "lab@example.org " * 7,
        "logo": "logo.png",
        "colour": "fc0",
    }
    text = printed(load_results(systems=systems, poster=poster, repeats=1), largest_blank_in=8)
    assert text.count(MARKUP) >= 4  # the title, an author, a card and a key
    assert "Author 59" in text
    assert "$<m>*#\\" in text
    assert PdfReader(paths.POSTER).metadata.title == poster["title"]


def test_references_are_marked_and_credited():
    for count in (1, 2):
        store_point("own", [500 * count] * 3, devices=count)
    text = printed(load_results(references=["rtx-2080-ti"]))
    assert text.startswith("Performance of own 1 system")
    for words in (
        "GeForce RTX 2080 Ti (reference)",
        "not this study's measurements",
        "BSD-3-Clause; github.com/lambdal/",
    ):
        assert words in text


def test_fifty_systems_can_all_be_found():
    names = [f"node{index:02}" for index in range(50)]
    for index, name in enumerate(names):
        store_point(name, [500 + 3 * index])
    text = printed(load_results(repeats=1), largest_blank_in=8)
    assert text.startswith("Performance of 50 systems")
    assert "Also in this study: node08, node09, node10 and 39 more." in text
    assert [name for name in names if name not in text] == []


def test_only_failures():
    for count in range(1, 9):
        store_run("a", None, status="crashed", devices=count)
    text = printed(load_results(), largest_blank_in=6)
    assert text.startswith("No results from a")
    for words in ("8 points failed", "invented failure", "No run has given a number"):
        assert words in text
    assert "images/s" not in text


def test_no_records():
    systems = {"v100": {"label": "Tesla V100"}}
    text = printed(load_results(systems=systems), largest_blank_in=20)
    assert "Nothing has been measured yet on Tesla V100." in text


def test_programs_alone_show_their_axes_energy_version_and_cpu_settings():
    node = gpu_node(0).model_copy(update={"cpu_governor": "performance", "has_smt": True})
    results = with_fields(
        store_lj(), lambda own: {"node": node, "software": {"program": f"LMP 2 by {own['build']}"}}
    )
    text = printed(results)
    assert text.startswith("Speed and power of lj on a (CPU)")
    for words in (
        *("clang is 25% faster than gcc", "clang takes 20% less energy", "75.0% of ideal scaling"),
        *("lj: build clang against gcc", "energy to solution, J per step"),
        *("performance governor, SMT on", "lj: LMP 2 by gcc", "lj: LMP 2 by clang", "ranks (1, 2, 4)"),
    ):
        assert words in text
    assert ("effort" in text.lower(), "several GPUs" in text) == (False, False)
    write_report(results, paths.RESULTS)
    page = paths.REPORT.read_text()
    assert all(
        words in page for words in ("performance governor, SMT on", "LMP 2 by clang", "Energy, J per step")
    )
