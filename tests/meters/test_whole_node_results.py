"""Whole-node power in the tables, the cost, the figures and the findings."""

from pathlib import Path

import pytest

from support.folder import StudyFolder, command
from support.plots import column, plot, plots, words
from support.records import load_results, make_tables, store_command, store_point, store_run
from wattmark.cli import main
from wattmark.findings import all_findings
from wattmark.records.model import Metric
from wattmark.results.energy import energies_of

PRICE = {"electricity_price": 0.36}


def store(b_w=1000, b_parts_w=800):
    """By its CPUs and GPUs `a` is the more efficient, and at the wall `b` is."""
    store_point("a", [3990, 4000, 4010], power_w=500, whole_node_w=2000)
    store_point("b", [3990, 4000, 4010], power_w=b_parts_w, whole_node_w=b_w)


def bar_values(drawn):
    return [[bar.value.median for bar in panel.bars] for panel in drawn.panels]


def finding(topic):
    return next(each for each in all_findings(load_results()) if each.topic == topic)


def test_the_tables_gain_three_columns_and_the_others_keep_their_meaning():
    store(b_w=None)
    make_tables(**PRICE)
    columns = (
        "power_w",
        "energy_j",
        "per_watt",
        "whole_node_power_w",
        "whole_node_energy_j",
        "whole_node_meter",
    )
    assert [[row[name] for name in columns] for row in StudyFolder.table("summary")] == [
        ["500", "5000", "8", "2000", "20000", "redfish"],
        ["800", "8000", "5", "", "", ""],
    ]
    costs = [(row["cost_scope"], float(row["cost_per_million"])) for row in StudyFolder.table("cost")]
    assert costs == [("whole_node", pytest.approx(0.05)), ("cpu+gpu", pytest.approx(0.02))]


def test_efficiency_is_the_whole_nodes_where_every_system_has_it():
    store()
    drawn = plot("per_watt")
    assert (bar_values(drawn), drawn.title) == ([[2, 4]], "images/s/W, whole node")
    assert (column(drawn, "whole_node_per_watt"), column(drawn, "per_watt")) == ([2, 4], [8, 5])
    assert finding("Per watt").evidence[0].result.system.name == "b"
    assert "whole-node power" in finding("Per watt").text


def test_efficiency_is_that_of_the_parts_where_one_system_lacks_a_meter():
    store(b_w=None)
    drawn = plot("per_watt")
    assert bar_values(drawn) == [[8, 5]]
    assert "Whole-node power is not used" in words(drawn)
    assert finding("Per watt").evidence[0].result.system.name == "a"
    assert "whole-node" not in finding("Per watt").text


def test_a_system_with_only_a_meter_is_never_set_beside_one_without():
    store_point("a", [4000] * 3, whole_node_w=2000)
    assert bar_values(plot("per_watt")) == [[2]]
    store_point("b", [4000] * 3, power_w=800)
    assert bar_values(plot("per_watt")) == [[5]]
    assert "a: It has only the whole node's power" in words(plot("per_watt"))


def test_the_cost_figure_keeps_the_scopes_in_panels_apart():
    store(b_w=None)
    drawn = plot("cost", **PRICE)
    assert bar_values(drawn) == [[pytest.approx(500 / 3600)], [pytest.approx(200 / 3600)]]
    assert ["whole node" in panel.axis.label for panel in drawn.panels] == [True, False]


@pytest.mark.parametrize(("b_w", "joules", "bills"), [(1000, [20_000, 10_000], 1), (None, [5000, 8000], 2)])
def test_a_programs_energy_is_compared_in_one_scope_and_billed_in_its_widest(b_w, joules, bills):
    store_command("a", [10] * 3, "run", "s", "lower", power_w=500, whole_node_w=2000)
    store_command("b", [10] * 3, "run", "s", "lower", power_w=800, whole_node_w=b_w)
    config = {"workloads": {"solver": command("run", unit="s")}} | PRICE
    results = make_tables(**config)
    assert [each.joules.median for each in energies_of(results.shown).values()] == joules
    assert float(StudyFolder.table("cost")[0]["cost_per_run"]) == pytest.approx(0.002)
    drawn = plots("solver", **config)
    assert ("whole node" in drawn["energy"].title) == bool(b_w)
    assert len({panel.axis.label for panel in drawn["cost"].panels}) == bills


def test_where_the_watts_go():
    store_point("a", [4000] * 3, power_w=500, whole_node_w=800)
    store_point("b", [4000] * 3, power_w=600, scope="gpu", whole_node_w=1000)
    store_point("c", [4000] * 3, power_w=600)
    drawn = plot("power_split")
    [panel] = drawn.panels
    assert [[watts for watts, _ in bar.parts] for bar in panel.bars] == [[400, 100, 300], [600, 400]]
    assert (column(drawn, "rest_w"), column(drawn, "unsplit_w")) == ([300, None], [None, 400])
    assert "800 W: GPUs 50%, CPUs 12%" in words(drawn)
    assert "The grey part includes any CPUs or GPUs that have no power sensor." in drawn.notes


def test_a_power_from_only_some_repeats_is_flagged_where_it_is_shown():
    for repeat, watts in enumerate([900, None, 1100], start=1):
        store_run("a", 4000, repeat, power_w=500, whole_node_w=watts)
    [result] = load_results().shown
    assert (result.whole_node.node_w.median, result.flags) == (1000, set())
    assert "Only some of the repeats" in result.notes
    assert plot("per_watt").panels[0].bars[0].value.flags == {"partial_power"}


def test_a_summary_that_is_imported_keeps_the_three_columns(monkeypatch):
    store()
    make_tables()
    Path("results").rename("theirs")
    monkeypatch.setattr("sys.argv", ["wattmark", "import", "theirs/summary.csv"])
    assert main() == 0
    [a, _] = make_tables().shown
    row = StudyFolder.table("summary")[0]
    assert [row[f"whole_node_{name}"] for name in ("power_w", "energy_j", "meter")] == [
        "2000",
        "20000",
        "redfish",
    ]
    assert (a.whole_node.per_watt.median, a.whole_node.per_watt.min) == (2, None)


def test_decodings_joules_a_token_are_the_whole_nodes():
    rate, wait = (
        Metric(name="throughput", unit="tokens/s"),
        Metric(name="time_per_token", unit="ms/token", value=5),
    )
    for batch, tokens_s in ((1, 200), (8, 1600)):
        keys = {"mode": "decode", "batch_size": batch, "power_w": 400, "whole_node_w": 800}
        run = store_run("a", tokens_s, workload="llm", headline=rate, **keys)
        windows = [each.model_copy(update={"metrics": [*each.metrics, wait]}) for each in run.record.windows]
        (run.folder / "record.json").write_text(
            run.record.model_copy(update={"windows": windows}).model_dump_json()
        )
    drawn = plot("decode", "llm")
    assert "for less energy" in drawn.caption
    panel = drawn.panels[1]
    assert panel.y.label == "joules a token, whole node"
    assert [joules.median for _, joules in panel.curves[0].points] == [4, 0.5]
