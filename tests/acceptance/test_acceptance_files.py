import json
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pypdf
import pytest
import yaml

from support.fleets import around, config, store_fleet, store_node, verdicts
from support.folder import StudyFolder, command
from support.records import load_results, make_tables
from wattmark import cli, paths
from wattmark.findings import all_findings
from wattmark.plots.catalogue import plots_of
from wattmark.sharing.archive import import_archive
from wattmark.sharing.packing import export
from wattmark.study import fleets
from wattmark.study.loading import checked_study


@pytest.fixture
def wattmark(monkeypatch, capsys):
    monkeypatch.setattr("wattmark.workflow.stopping.take_ctrl_c_quietly", lambda: None)

    def call(content, *arguments):
        Path("config.yaml").write_text(yaml.safe_dump(content))
        monkeypatch.setattr(sys, "argv", ["wattmark", *arguments])
        return cli.main(), "".join(capsys.readouterr())

    return call


def pages():
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader("results/acceptance.pdf").pages]


def test_the_vendor_gets_each_failure_with_its_card_and_command(wattmark):
    content = config("gpu[01-05]", system={"slurm": {}}, accept=[{"workload": "solver", "min": 98}])
    store_fleet(content, 5, gpu02=around(96.2), gpu03=None, gpu04={"health": {1: {"pcie_width": 8}}})
    fleets.note_obstacle("h100/gpu03", 'Slurm lists it as down (=1+1 #panic("x") <b>\x07).')
    status, output = wattmark(content, "accept", "h100")
    assert status == 3
    assert "Of 5 nodes, 2 passed, 2 failed and 1 was not measured." in output

    first, rest = pages()[0], " ".join(pages()[1:])
    assert (
        first.index("Not accepted")
        < first.index("Nodes to repair")
        < first.index("gpu02")
        < first.index("gpu04")
    )
    assert '#panic("x") <b>' in first
    assert rest.index("Nodes and tests") < rest.index("Failures")
    for wanted in ("96.2 cells/s", "at least 98 cells/s", "gpu04.cluster", "16500000041", "0000:28:00.0"):
        assert wanted in rest
    assert "wattmark run --profile slurm --config only=h100/gpu04 rerun=h100/gpu04" in rest

    rows = StudyFolder.table("acceptance")
    assert (
        len(rows)
        == len({(row["node"], row["check"]) for row in rows})
        == 5 * len({row["check"] for row in rows})
    )
    assert [
        (r["system"], r["node"], r["value"], r["limit"], r["serial"]) for r in rows if r["verdict"] == "fail"
    ] == [
        ("h100", "gpu02", "96.2", "98", ""),
        ("h100", "gpu04", "8", "16", "16500000041"),
    ]
    assert {row["verdict"] for row in rows if row["node"] == "gpu03"} == {"not_measured"}

    suites = ElementTree.parse("results/acceptance.xml").getroot()
    assert (suites.get("tests"), suites.get("failures")) == (str(len(rows)), "2")
    assert [each.get("name") for each in suites if each.find("*/error") is not None] == ["h100/gpu03"]


def test_the_exit_status_follows_the_nodes(wattmark):
    content = store_fleet(config(), gpu04=None)
    status, output = wattmark(content, "accept", "--json", "--junit", "ci/tests.xml")
    data = json.loads(output)
    assert (status, data["result"], data["counts"]["not_measured"]) == (5, "undecided", 1)
    assert Path("ci/tests.xml").exists()
    store_node(content, "gpu04")
    assert wattmark(content, "accept")[0] == 0
    assert pages()[0].startswith("ACCEPTANCE REPORT Accepted")
    assert wattmark(content, "accept", "h10") == (
        1,
        "Error: There is no system named 'h10'. Did you mean `h100`?\n",
    )


def test_a_fleet_with_no_runs_is_not_decided(wattmark):
    assert wattmark(config(accept=[{"workload": "solver", "min": 1}]), "accept")[0] == 5
    assert [row["verdict"] for row in StudyFolder.table("acceptance", limit="1")] == ["not_measured"] * 4


def test_a_test_that_was_not_made_does_not_read_as_passed_by_no_node(wattmark):
    store_node(content := config("gpu01"), "gpu01")
    wattmark(content, "accept")
    assert "Sameness: host memory" in (text := " ".join(pages()))
    assert "not checked" in text.partition("Nodes passed")[2]


def test_a_figure_that_misses_its_limit_never_looks_equal_to_it(wattmark):
    store_node(
        content := config("gpu01", accept=[{"workload": "solver", "min": 1950}]), "gpu01", [1949.98] * 3
    )
    assert wattmark(content, "accept")[0] == 3
    assert "1,949.98 cells/s" in " ".join(pages())


def test_a_fleet_is_one_system_with_its_outliers_named():
    content = store_fleet(config("gpu[01-20]"), 20, gpu07=around(80) | {"driver": "1.0"}, gpu20=None)
    store_node(content, "gpu19", series=2, **around(102))
    results = make_tables(**content)
    ((system,), (result,)) = results.systems, results.shown
    assert (system.hardware.driver, result.value.median, result.value.repeats) == ("580.1", 100, 57)
    assert (result.value.low, result.value.high, result.flags) == (
        pytest.approx(79.6),
        pytest.approx(102.51),
        set(),
    )
    assert [row["system"] for row in StudyFolder.table("summary")] == ["h100"]
    assert [(row["host"], row["median"]) for row in StudyFolder.table("nodes", slow="true")] == [
        ("gpu07", "80")
    ]

    (finding,) = (each for each in all_findings(results) if each.topic == "Each node")
    assert finding.headline == "1 of 19 nodes amiss"
    assert "give 80.0 to 102 cells/s" in finding.text
    assert finding.text.endswith("Outliers: gpu07 (20% behind in solver). Not measured: gpu20.")
    (plot,) = (each for each in plots_of(results) if each.name == "each_node")
    assert [(bar.name, bar.is_alarm) for bar in plot.panels[0].bars] == [
        ("18 other nodes", False),
        ("gpu07", True),
    ]


def test_a_node_that_left_the_list_leaves_the_figures_and_keeps_its_runs():
    store_fleet(config(), gpu04=around(50))
    results = load_results(**config("gpu[01-03]"))
    assert (results.shown[0].value.low, len(results.samples)) == (99.5, 12)


def test_a_node_with_another_kind_of_gpu_is_in_no_median():
    other = {"cards": {index: {"name": "Older GPU"} for index in (0, 1)}}
    assert load_results(**store_fleet(config(), gpu04=around(50) | other)).shown[0].value.low == 99.5


def test_a_fleets_results_stay_in_the_tables_when_the_config_moves_on():
    store_fleet(config(workloads={name: command("old", gpus=2) for name in ("solver", "dropped")}))
    make_tables(**store_fleet(config(), 2))
    rows = {(r["workload"], r["repeats"], r["in_study"], r["current"]) for r in StudyFolder.table("summary")}
    assert rows == {
        ("solver", "6", "true", "true"),
        ("solver", "6", "false", "false"),
        ("dropped", "12", "false", "true"),
    }


def test_two_nodes_or_two_series_of_one_can_be_compared(wattmark):
    content = store_fleet(config(), gpu02=around(80))
    store_node(content, "gpu02", series=2)
    assert wattmark(content, "compare", "h100/gpu01", "h100/gpu02@1")[0] == 3
    assert wattmark(content, "compare", "h100/gpu01", "h100/gpu02")[0] == 0
    assert "h100 is a fleet" in wattmark(content, "compare", "h100", "h100/gpu02")[1]


def test_a_fleet_travels_without_its_hosts_and_serials(monkeypatch, tmp_path):
    content = config("rack7n[01-03]", {"solver": command("solve")})
    for host, health in (("rack7n01", {}), ("rack7n02", {0: {"has_ecc": False}}), ("rack7n03", {})):
        store_node(content, host, health=health)
    export(checked_study(content), paths.RESULTS, archive := tmp_path / "fleet.zip", [])
    with zipfile.ZipFile(archive) as packed:
        text = " ".join(name + packed.read(name).decode() for name in packed.namelist())
    assert "rack7" not in text
    assert "16500007" not in text
    monkeypatch.chdir(tmp_path)
    import_archive(archive, paths.RESULTS, None)
    assert "added 0 run(s)" in import_archive(archive, paths.RESULTS, None)[0]
    assert verdicts({}) == {"host-2": "fail"}


def test_the_command_for_a_node_measures_the_study_that_was_judged(wattmark):
    content = store_fleet(config(), gpu02=around(80))
    _, output = wattmark(content, "accept", "--config", "repeats=2", "only=h100")
    assert "wattmark run --config repeats=2 only=h100/gpu02 rerun=h100/gpu02" in output
