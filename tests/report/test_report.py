"""report.html, in a real browser."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from report_reading import column

from support.cards import store_card, store_cards
from support.folder import command
from support.records import load_results, store_command, store_point, store_run
from wattmark import __version__, paths
from wattmark.plots.files import write_figures
from wattmark.records.store import Store
from wattmark.report import write_report

MARKUP = "</title></td><script>window.ran=1</script><img src=x> & {{ 7*7 }} $a_b$"


def written(with_figures=False, **config):
    results = load_results(**config)
    if with_figures:
        write_figures(results, paths.FIGURES)
    write_report(results, paths.RESULTS)
    return paths.REPORT.read_text()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page away from its results, as someone who was sent it does."""
    context, complaints, requests = browser.new_context(offline=True), [], []
    copy = tmp_path / "sent.html"

    def opened(**config):
        copy.write_text(written(**config))
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(copy.as_uri())
        return page

    yield opened
    context.close()
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [copy.as_uri()]


@pytest.mark.slow
def test_tables_sort_by_mouse_and_keyboard_with_empty_cells_last(show):
    for system, value in (("n10", 1200.4), ("n9", 9), ("n2", 1200.2), ("n1", 80)):
        store_run(system, value)
    store_run("n0", None, status="crashed")
    page = show(repeats=1)
    table = page.locator("#results table")
    table.get_by_role("columnheader", name="Median").click()
    assert column(table, "Median") == ["9", "80", "1,200", "1,200", ""]
    assert column(table, "System") == ["n9", "n1", "n2", "n10", "n0"]  # by the number, not its rounding
    table.get_by_role("button", name="Median").focus()
    page.keyboard.press("Enter")
    assert column(table, "System") == ["n10", "n2", "n1", "n9", "n0"]
    assert table.locator("[aria-sort=descending]").text_content() == "Median"
    table.get_by_role("button", name="System").focus()
    page.keyboard.press("Space")
    assert column(table, "System") == ["n0", "n1", "n2", "n9", "n10"]


@pytest.mark.slow
def test_a_long_table_is_sorted_and_filtered_whole_and_fits_a_phone(show):
    for batch in range(1, 61):
        store_run("a", 10 * batch, batch_size=batch, flags=["thermal_throttling"] * (batch == 55))
    page = show(repeats=1)
    grid = page.locator("#results .grid")
    assert grid.get_by_role("status").text_content() == "20 of 60 rows."
    grid.get_by_role("button", name="Median").dblclick()
    assert column(grid, "Median")[:2] == ["600", "590"]
    grid.get_by_role("button", name="Show more").click()
    assert grid.locator("tbody tr:visible").count() == 60
    grid.get_by_role("searchbox").fill("HEAT slowed")
    assert (column(grid, "Median"), column(grid, "Flags")) == (["550"], ["slowed by heat"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_users_text_stays_text_in_the_page_and_its_figures(show):
    store_command("a", [3, 4, 5], "run", MARKUP)
    store_command("a", [6, 7, 8], "run", MARKUP, devices=2)
    record = store_run("a", None, status="crashed").folder / "record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"reason": MARKUP}))
    page = show(
        with_figures=True,
        poster={"title": MARKUP, "authors": [MARKUP]},
        systems={"a": {"label": f"{MARKUP}\x07"}},
        workloads={"solver": command("run", unit=MARKUP)},
    )
    assert page.title() == page.locator("h1").text_content() == MARKUP
    assert MARKUP in page.locator(".finding:not(.warning) strong").first.text_content()
    failures = page.locator("#failures table")
    assert (column(failures, "What happened"), column(failures, "Cause")) == (["crashed"], [MARKUP])
    assert page.evaluate("[window.ran, document.scripts.length]") == [None, 1]
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}


@pytest.mark.slow
def test_replaced_results_stand_apart_from_the_current_ones(show):
    store_point("a", [899, 900, 901], env={"NCCL_ALGO": "Ring"}, steps=50)
    store_point("a", [99, 100, 101], steps=500)
    page = show()
    current, replaced = (
        page.locator(f"table[aria-label='{name}']") for name in ("All results", "Replaced results")
    )
    assert (column(current, "Median"), column(replaced, "Median")) == (["100"], ["900"])
    assert column(replaced, "Protocol") == ["with `env`; steps: 50; not in today's config"]
    assert "900" not in page.locator("#findings").text_content()


def test_a_workload_says_what_it_is_what_limits_it_and_why_it_has_no_result_per_watt():
    store_point("a", [1, 2, 3], workload="histogram", backend="cuda")
    page = written()
    assert "into bins, with atomic additions. It is usually limited by the device&#39;s memory." in page
    assert ">No sensor.<" in page


def test_the_title_promises_no_power_that_was_not_measured():
    store_run("laptop", 3, power_w=None)
    assert "<h1>Performance of laptop</h1>" in written()


@pytest.mark.slow
def test_a_study_with_no_records_has_a_page_that_says_so(show):
    assert show().locator("h1").text_content() == "Nothing is measured yet"


def test_provenance_gives_each_series_and_no_secret():
    env = {"HF_TOKEN": "old-t0ken", "NCCL_ALGO": "Ring"}
    store_point("a", [1, 2, 3], env=env, setup="export OTHER=from-setup")
    store_point("a", [1, 2, 3])
    record = store_run("a", None, status="crashed", series=2).folder / "record.json"
    stored = {"reason": "refused: HF_TOKEN=old-t0ken", "software": {"container": "docker://image@sha256:abc"}}
    record.write_text(json.dumps(json.loads(record.read_text()) | stored))
    (store_run("a", 5, batch_size=8).folder / "record.json").write_text("{")
    Store(paths.RESULTS).open_series("a", 2, "driver changed from 6.1 to 6.2")
    system = {
        "env": {"API_KEY": "new-s3cret", "DATA": "/private", "NCCL_ALGO": "Tree"},
        "setup": "from-setup",
    }
    page = written(systems={"a": system}, workloads={"solver": command("run --key new-s3cret")})
    assert [secret for secret in ("t0ken", "s3cret", "/private", "from-setup") if secret in page] == []
    for fact in (
        "refused: HF_TOKEN=(hidden)",
        "NCCL_ALGO: Tree",
        "a, series 1",
        "driver changed from 6.1 to 6.2",
        "8 \N{MULTIPLICATION SIGN} Invented GPU, sm_90",
        "docker://image@sha256:abc",
        "measured 2026-01-01",
        f"Wattmark {__version__}",
        "Passed over the damaged record",
    ):
        assert fact in page


@pytest.mark.slow
def test_references_come_with_their_sources_and_prices_with_their_costs(show):
    store_point("a", [3999, 4000, 4001], devices=8, power_w=1800)
    page = show(references=["h100"], systems={"a": {"price": 80_000}}, electricity_price=0.4, currency="EUR")
    money, energy = page.locator("#cost table").all()
    assert column(money, "Rate per 1,000 EUR") == ["50"]
    assert column(energy, "Electricity, EUR") == ["0.05"]
    assert "Wattmark" in column(page.locator("#references table").first, "Source")[0]
    assert "H100" not in page.locator("#findings").text_content()


@pytest.mark.slow
def test_each_gpu_puts_faults_first_and_their_verdicts_in_sight(show):
    store_cards("a", [100, 100, 80], power_w=500, duration_s=600)
    store_card("a", 3, [None], status="crashed", duration_s=600)
    page = show()
    table = page.locator("#each-gpu table")
    headings = ("GPU", "Verdict", "Against the others, %", "Median", "GPU power, W", "PCI address")
    assert list(zip(*(column(table, heading) for heading in headings), strict=True))[:3] == [
        ("2", "slower", "-20", "80", "400", "0000:12:00.0"),
        ("3", "failed", "", "", "", "0000:13:00.0"),
        ("0", "faster", "11.1", "100", "400", "0000:10:00.0"),
    ]
    assert column(table, "Work")[0] == "resnet50, 1 GPU, tensorflow, training, fp32, batch 64, held for 600 s"
    assert table.get_by_role("cell", name="slower").bounding_box()["x"] < page.viewport_size["width"] / 2


def test_odd_params_in_an_imported_table_break_nothing():
    Path("old.csv").write_text(
        "system;workload;mode;variant;devices;median;point;case;params\n"
        'a;resnet50;training;;1;300;;;{"duration_s":"600"}\n'
        'b;resnet50;training;;1;300;;;{"duration_s":"600","env":{"KEY":1}}\n'
        "a;interconnect;one_way;explicit;2;30;;;\n"
    )
    for arguments, status in ((["import", "old.csv"], 0), (["compare", "a", "b"], 5)):  # one run is unclear
        assert (
            subprocess.run([sys.executable, "-m", "wattmark", *arguments], check=False).returncode == status
        )
    assert "held for 600 s" in written()


def test_an_imported_table_with_no_spread_is_published_with_its_original():
    Path("old.csv").write_text(
        "system,workload,mode,devices,precision,metric,unit,median\n"
        "a,resnet50,training,1,fp32,throughput,images/s,300\n"
        "a,resnet50,training,2,fp32,throughput,images/s,570\n"
        "b,resnet50,training,1,fp32,throughput,images/s,310\n"
    )
    subprocess.run([sys.executable, "-m", "wattmark", "import", "old.csv"], check=True)
    page = written()
    for fact in (
        "a (imported) reaches 95.0% of ideal",
        "show no clear difference",
        "gives no range",
        "a, imported",
        ">old.csv<",
    ):
        assert fact in page
    assert "measured 20" not in page  # the day of the import is not the day of the runs
