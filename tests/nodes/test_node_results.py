"""Runs on several nodes in the tables, figures, findings, comparisons and archives."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.folder import StudyFolder
from support.jobs import store_collectives, store_training
from support.plots import column, plot, words
from support.records import load_results, make_tables
from wattmark import paths
from wattmark.findings import all_findings
from wattmark.results.pairing import pairs
from wattmark.sharing.archive import import_archive
from wattmark.sharing.packing import export
from wattmark.study.loading import checked_study

GRADIENT_BYTES = 4 * 25_559_081
# Nodes, GPUs on each, and the seconds of a step.
CURVE = [(1, 1, 0.1), (1, 4, 0.1), (2, 4, 0.125), (4, 4, 0.2)]


def store_curve(system="lab", curve=CURVE):
    for point in curve:
        store_training(system, *point)


def finding(topic):
    return next((each for each in all_findings(load_results()) if topic in each.topic), None)


def test_a_scaling_curve_goes_on_across_nodes():
    store_curve()
    scaling, efficiency = plot("scaling"), plot("efficiency")
    assert list(zip(column(scaling, "nodes"), column(scaling, "devices"), strict=True)) == [
        (1, 1),
        (1, 4),
        (2, 8),
        (4, 16),
    ]
    assert [entry.text for entry in scaling.key] == ["lab: 4 GPUs a node"]
    assert scaling.panels[0].shaded == (4, 16)
    assert column(efficiency, "efficiency_pct") == pytest.approx([100, 100, 80, 50])
    assert "50.0% of ideal scaling on 16 GPUs in 4 nodes" in finding("Scaling efficiency").text


def test_a_curve_that_starts_with_a_whole_node_is_held_against_that():
    store_curve(curve=CURVE[1:])
    assert column(plot("efficiency"), "efficiency_pct") == pytest.approx([100, 80, 50])
    assert plot("scaling").panels[0].curves[0].points[-1][1].median == pytest.approx(16_000)
    assert "against 4,000 on 4 GPUs" in finding("Scaling efficiency").text


def test_as_many_gpus_on_other_nodes_are_other_work():
    store_curve(curve=[*CURVE, (2, 2, 0.11)])
    store_training("wide", 1, 8, 0.1, node_size=8)
    store_training("wide", 2, 2, 0.1, node_size=8)
    results = load_results()
    lab, wide = ([each for each in results.current if each.system.name == name] for name in ("lab", "wide"))
    assert len(lab) == 5
    assert [(a.result.nodes, a.result.devices) for a, _ in pairs(lab, wide)] == [(2, 4)]
    assert column(plot("efficiency"), "devices") == [1, 4, 8, 16]
    assert "4 GPUs, 2 nodes" in words(plot("scaling"))


def test_each_node_is_paid_for_and_counts_towards_the_power():
    store_curve()
    make_tables(systems={"lab": {"price": 100_000}})
    (one,), (four,) = (StudyFolder.table("cost", devices=count) for count in ("4", "16"))
    assert (four["nodes"], four["price"], four["gpus_priced"], four["power_w"]) == (
        "4",
        "400000",
        "16",
        "4000",
    )
    assert float(four["per_price"]) == pytest.approx(0.5 * float(one["per_price"]))
    assert StudyFolder.table("systems")[0]["gpu_count"] == "4"


def summary():
    make_tables()
    return [
        [row[key] for key in ("nodes", "devices", "median", "power_w")]
        for row in StudyFolder.table("summary")
    ]


def test_an_archive_keeps_each_nodes_share_and_no_hosts_name():
    store_curve()
    before = summary()
    export(checked_study({}), paths.RESULTS, archive := Path("shared.zip"), [])
    with zipfile.ZipFile(archive) as file:
        assert not any(b"rack7" in file.read(name) for name in file.namelist())
    shutil.rmtree(paths.RESULTS)
    import_archive(archive, paths.RESULTS, None)
    assert summary() == before
    shares = StudyFolder.table("node_shares", nodes="2")
    assert [(row["host"], row["power_w"]) for row in shares] == [("host-1", "1000"), ("host-2", "1000")]
    assert StudyFolder.runs()[-1].record.windows[0].power.node_sensors[-1] == "4/gpu0"


@pytest.mark.slow
def test_a_table_keeps_its_nodes_when_it_is_imported():
    store_curve()
    before = summary()
    Path("results/summary.csv").rename("theirs.csv")
    shutil.rmtree(paths.RESULTS)
    subprocess.run([sys.executable, "-m", "wattmark", "import", "theirs.csv"], check=True)
    assert sorted(row[1:] for row in summary()) == sorted(row[1:] for row in before)
    assert column(plot("efficiency"), "nodes")[2:] == [2, 4]


@pytest.mark.parametrize(("gb_s", "share"), [(4, "at most 26%"), (0.5, "all")])
def test_the_all_reduce_is_set_against_the_loss(gb_s, share):
    store_curve()
    store_collectives("lab", 4, 4, gb_s)
    text = finding("all-reduce").text
    assert f"adds {GRADIENT_BYTES / gb_s / 1e6 + 0.02:.3g} ms" in text
    assert "takes 100 ms longer" in text
    assert f"could explain {share} of the loss" in text


@pytest.mark.parametrize("flags", [[], ["sharded"]])
def test_training_that_was_sharded_to_fit_is_not_set_against_an_all_reduce(flags):
    store_training("lab", 1, 1, 0.1)
    store_training("lab", 1, 4, 0.2, flags=flags)
    store_collectives("lab", 1, 4, 4)
    assert (finding("all-reduce") is None) == bool(flags)


def test_from_a_whole_node_only_what_the_all_reduce_adds_counts():
    store_curve(curve=CURVE[1:])
    store_collectives("lab", 4, 4, 4)
    assert finding("all-reduce") is None
    store_collectives("lab", 1, 4, 8)
    assert "at most 13% of the loss" in finding("all-reduce").text


@pytest.mark.parametrize(
    ("curve", "measured"),
    [
        ([(1, 1, 0.1), (4, 4, 0.105)], {}),
        (CURVE, {"system": "other"}),
        (CURVE, {"nodes": 2}),
        (CURVE, {"env": {"NCCL_IB_DISABLE": "1"}}),
        (CURVE, {"names": ["all_gather"]}),
    ],
)
def test_good_scaling_or_another_all_reduce_gives_no_finding(curve, measured):
    store_curve(curve=curve)
    store_collectives(**{"system": "lab", "nodes": 4, "per_node": 4, "gb_s": 4} | measured)
    assert finding("all-reduce") is None
