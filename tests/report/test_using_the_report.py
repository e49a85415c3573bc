"""What a reader does with a mailed report.html, on a study with failures, prices and several GPUs."""

import contextlib
import csv
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from report_reading import column

from support.answers import store_result, store_two_gpus
from support.records import load_results, store_run
from wattmark import paths
from wattmark.plots.files import write_figures
from wattmark.report import write_report

pytestmark = pytest.mark.slow
SYSTEMS = {"old": {"label": "H100", "price": 200_000}, "new": {"label": "H200", "price": 260_000}}
RESNET = {"engine": "jax", "mode": "training", "xla": True, "tuned": True, "gpus": 4}


def store_study():
    store_two_gpus(gpus=4)
    for system, speed in (("old", 1000), ("new", 1200)):
        for devices, precision, batch in ((1, "fp32", 64), (1, "bf16", 32), (4, "bf16", 32)):
            rate, flags = (
                {"throughput": (speed * devices, "images/s")},
                ["thermal_throttling"] * (devices > 1),
            )
            settings = {"devices": devices, "precision": precision, "batch_size": batch} | RESNET
            store_result(system, "resnet50", rate, flags=flags if system == "new" else [], **settings)
        solver = {"backend": "cuda", "precision": "fp64", "variant": "strong", "gpus": 4}
        store_result(system, "detonation", {"cell_updates": (1e7 * speed, "cells/s")}, **solver)
        for bins in (16, 1024):
            kernel = {
                "backend": "cuda",
                "variant": "shared",
                "case": {"bins": bins},
                "gpus": 4,
            }
            flags = ["gpu_shared"] * (system == "old")
            store_result(system, "histogram", {"rate": (speed / 2, "G events/s")}, flags=flags, **kernel)
    store_run("new", None, status="crashed", batch_size=512)


@pytest.fixture(scope="module")
def mailed(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("mailed")):
        store_study()
        results = load_results(systems=SYSTEMS, electricity_price=0.3, currency="EUR")
        write_figures(results, paths.FIGURES)
        write_report(results, paths.RESULTS)
        return paths.REPORT.rename("sent.html").absolute()  # away from its figures


@pytest.fixture
def page(browser, mailed, request):
    width = getattr(request, "param", 1280)
    context, complaints = browser.new_context(offline=True, viewport={"width": width, "height": 720}), []
    opened = context.new_page()
    opened.set_default_timeout(15_000)
    opened.on("console", lambda message: complaints.append(message.text))
    opened.on("pageerror", complaints.append)
    opened.goto(mailed.as_uri())
    yield opened
    context.close()
    assert complaints == []


def is_in_view(locator):
    box, size = locator.bounding_box(), locator.page.viewport_size
    return 0 <= box["x"] <= size["width"] - box["width"] and 0 <= box["y"] <= size["height"] - box["height"]


def test_the_results_are_narrowed_to_a_system_and_a_workload_and_stay_so_after_back(page, tmp_path):
    results = page.locator("#results")
    results.get_by_role("combobox", name="System").select_option("H200")
    results.get_by_role("combobox", name="Workload").select_option("ResNet-50")
    assert sorted(column(results, "Median")) == ["", "1,200", "1,200", "4,800"]
    assert set(column(results, "Speed against H100")) == {"", "+20%"}
    results.get_by_role("button", name="Clear the filters").click()
    for words, count in (("h200 ResNet-50", 4), ("H200 resnet50 fp32", 2), ("H200 ResNet-50 32", 2)):
        results.get_by_role("searchbox").fill(words)
        assert len(column(results, "Setting")) == count
    (tmp_path / "other.html").write_text("Elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert results.get_by_role("searchbox").input_value() == "H200 ResNet-50 32"
    assert [text.endswith("batch 32") for text in column(results, "Setting")] == [True, True]


def test_a_figure_and_its_data_are_saved_from_the_lone_file(page):
    for kind in ("SVG", "PNG", "CSV"):
        with page.expect_download() as download:
            page.locator("#overview").get_by_role("link", name=kind).click()
        download.value.save_as(download.value.suggested_filename)
    assert "Overview: H200 against H100" in "".join(ElementTree.parse("overview.svg").getroot().itertext())
    with Image.open("overview.png") as picture:
        colours = {colour for _, colour in picture.convert("RGB").getcolors(1 << 20)}
        assert (picture.width > 1500, (0xD5, 0x5E, 0x00) in colours) == (True, True)
    first = next(csv.DictReader(Path("overview.csv").read_text().splitlines()))
    assert (first["work"], first["speed_ratio"]) == ("Language model decode", "1.5")


def test_a_doubt_names_its_results_says_what_follows_and_leads_to_their_rows(page):
    results, shared = page.locator("#results"), page.locator("#flag-gpu_shared")
    assert shared.locator("h3").text_content() == "Another process on the GPU: 2 results"
    assert "never called slower" in shared.text_content()
    assert "No clear difference between H200 and H100 (+20%)" in shared.locator("li").first.text_content()
    results.get_by_role("searchbox").fill("decode")
    shared.get_by_role("link", name="Histogram on H100").first.click()
    flags = results.locator("tr.arrived .doubt")
    assert (flags.text_content(), is_in_view(flags)) == ("another process on the GPU", True)
    page.go_back()
    page.wait_for_function("document.querySelector('#results [type=search]').value === 'decode'")
    assert set(column(results, "Workload")) == {"Language model"}
    results.get_by_role("searchbox").fill("")
    results.get_by_role("checkbox", name="Flagged only").check()
    assert sorted(set(column(results, "Flags"))) == [
        "another process on the GPU",
        "no run finished",
        "slowed by heat",
    ]
    page.locator(".finding.warning").get_by_role("link").click()
    assert is_in_view(page.locator("#failures").get_by_role("cell", name="invented failure"))


@pytest.mark.parametrize("page", [360], indirect=True)
def test_on_a_phone_results_and_figures_can_be_read_and_the_contents_are_near(page):
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("document.documentElement.scrollHeight") < 9000
    page.get_by_role("link", name="All results").click()
    assert is_in_view(page.locator("#results td.result:not(:empty)").first)
    page.get_by_role("link", name="Contents").click()
    page.get_by_role("navigation").get_by_role("link", name="ResNet-50").click()
    figure = page.locator("#workload-resnet50 img").first
    page.wait_for_function("image => image.complete && image.naturalWidth < 500", arg=figure.element_handle())
    assert figure.bounding_box()["width"] > 0.7 * figure.evaluate("image => image.naturalWidth")
    assert is_in_view(page.get_by_role("link", name="Contents"))


def test_numbers_name_their_method_in_ordinary_words(page):
    text = page.locator("main").text_content()
    for words in (
        "The arithmetic is that of the vector units",
        "H200 ran at its power limit",
        "CUDA 13.0, cuDNN 9.1",
        "One grid is split over the GPUs.",
        "a trillion cells",
    ):
        assert words in text
    assert "at limit" in "".join(column(page.locator("#results"), "Power, W"))
    assert (
        re.findall(r"\d[eE][-+]?\d\d?\b|\bTrue\b|\bstrong\b(?! scaling)", re.sub(r"results/\S+", "", text))
        == []
    )
    broken = '[...document.querySelectorAll(\'a[href^="#"]:not([href^="#result-"])\')].filter(a => !document.getElementById(a.hash.slice(1)))'
    assert page.evaluate(f"{broken}.map(link => link.hash)") == []
