"""`each_gpu`: its points, and naming the slow card."""

from pathlib import Path

import pytest

from support import sysfs
from support.cards import store_card, store_cards
from support.folder import StudyFolder, command
from support.nvml import FakeGpu, FakeNvml
from support.records import gpu_node, make_tables, store_point
from support.runs import sweep
from wattmark import paths
from wattmark.errors import UserError
from wattmark.records.model import Device
from wattmark.results.results import Results
from wattmark.study.loading import checked_study
from wattmark.study.points import describe, devices_of, expand, expand_as_last_measured
from wattmark.workflow import closing, console
from wattmark.workflow.plan import Plan
from wattmark.workflow.planning import add_system
from wattmark.workflow.survey import survey_study

table = StudyFolder.table
JOB = command("echo rate: 1")
SLOW_ON_2 = command(
    "case $CUDA_VISIBLE_DEVICES$ROCR_VISIBLE_DEVICES in GPU-22*|2) echo rate: 70;; *) echo rate: 100;; esac"
)


def points(system=None, workloads=None, node=None, **keys):
    study = checked_study({"workloads": workloads or {"job": JOB}, "systems": {"node": system}, **keys})
    return expand(study, "node", study.systems["node"], node or gpu_node(4))


def cards(planned, node=None):
    return [[device.gpu_index for device in devices_of(one, node or gpu_node(4))] for one in planned]


@pytest.fixture
def no_idling(monkeypatch):
    monkeypatch.setattr("wattmark.runner.sweep.idle_power", lambda *_: None)


def test_turning_it_on_adds_only_the_other_cards():
    before, after = points(), points(each_gpu=True)
    assert cards(after) == [[0], [1], [2], [3], [0, 1], [0, 1, 2, 3]]
    assert [one.point.key for one in (after[0], *after[4:])] == [one.point.key for one in before]
    assert describe(after[2]) == "job, 1 GPU (2)"


@pytest.mark.parametrize(
    ("study", "system", "workload", "count"),
    [(True, False, None, 1), (False, True, None, 4), (True, True, False, 1), (False, False, True, 4)],
)
def test_a_workload_overrides_its_system_which_overrides_the_study(study, system, workload, count):
    assert (
        len(points({"gpus": 1, "each_gpu": system}, {"job": JOB | {"each_gpu": workload}}, each_gpu=study))
        == count
    )


@pytest.mark.parametrize("system", [{}, {"gpu_sets": [[2]]}, {"numa_binding": True}, {"numa_binding": False}])
@pytest.mark.parametrize("workloads", [{"job": JOB}, {"kde": None}])
def test_every_card_runs_once_and_is_bound_as_the_first_is(system, workloads):
    planned = points({"gpus": 1, **system}, workloads, each_gpu=True)
    assert sorted(cards(planned)) == [[0], [1], [2], [3]]
    assert {one.is_bound for one in planned} == {points({"gpus": 1, **system}, workloads)[0].is_bound}


def test_slices_of_one_card_count_once_and_a_cpu_or_a_skipped_point_has_no_cards():
    slices = [Device(gpu_index=at // 2, mask_entry=f"MIG-{at}", name="1g", is_slice=True) for at in range(4)]
    node = gpu_node(2).model_copy(update={"devices": slices})
    planned = points({"gpus": 1}, node=node, each_gpu=True)
    assert [devices_of(one, node)[0].mask_entry for one in planned] == ["MIG-0", "MIG-2"]
    assert len(points({"cpu_devices": 1}, each_gpu=True)) == 1
    assert len(points({}, {"kde": {"backend": "hip"}}, each_gpu=True)) == 1


def test_the_other_cards_count_towards_the_limit_of_runs():
    assert len(points({"gpus": 1}, repeats=2501)) == 1
    with pytest.raises(UserError, match=r"more than 10,000 runs.*`each_gpu`"):
        points({"gpus": 1}, repeats=2501, each_gpu=True)


def test_a_slow_card_is_named_by_a_run_behind_a_mask(monkeypatch, no_idling, wattmark):
    FakeNvml(monkeypatch, [FakeGpu(50, bus_id=f"00000000:1{index}:00.0") for index in range(4)])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,0,2")
    assert len(sweep(SLOW_ON_2, {"gpus": 1})) == 1
    system = {"gpus": 1, "each_gpu": True}
    assert [record.device_ids for record in sweep(SLOW_ON_2, system)] == ["3", "0", "2"]
    config = {"repeats": 1, "workloads": {"job": SLOW_ON_2}, "systems": {"node": system}}
    make_tables(**config)
    columns = ("gpu", "pci_address", "median", "others_median", "slow")
    assert [[row[column] for column in columns] for row in table("gpus")] == [
        ["0", "00000000:10:00.0", "100", "85", "false"],
        ["2", "00000000:12:00.0", "70", "100", "true"],
        ["3", "00000000:13:00.0", "100", "85", "false"],
    ]
    assert [row["device_ids"] for row in table("summary", other_card="false", metric="result")] == ["3"]
    assert {row["point"] for name in ("gpus", "cost") for row in table(name)} == {
        table("summary", other_card="false")[0]["point"]
    }
    assert closing.results_text(Results.load(checked_study(config), paths.RESULTS)).count("cells/s") == 1
    StudyFolder().configure(**config)
    finding = table("gpus", slow="true")[0]["finding"]
    assert finding.startswith("GPU 2 (00000000:12:00.0 on ")
    assert "is slow: 70 cells/s, 30.0% behind the others' 100, on job, 1 GPU" in finding
    assert f"node: {finding}" in wattmark("status")[1]


def test_a_slurm_job_finds_the_cards_that_could_not_be_planned(no_idling):
    system = {"gpus": 1, "each_gpu": True, "slurm": {}}
    study = checked_study({"workloads": {"job": SLOW_ON_2}, "systems": {"node": system}})
    assert len(expand_as_last_measured(study, "node", study.systems["node"], [])[1]) == 1
    for index in range(3):
        sysfs.amd_gpu(index, power1_average=10**8)
    records = sweep(SLOW_ON_2, system, expects_gpus=True)
    assert [record.windows[0].metrics[0].value for record in records] == [100, 100, 70]
    planned = expand_as_last_measured(study, "node", study.systems["node"], records)[1]
    assert [one.point.key for one in planned] == [record.point.key for record in records]


@pytest.mark.parametrize(
    ("medians", "spread", "slow"),
    [
        ([100, 100, 96, 100], 0.5, []),
        ([100, 100, 92, 100], 0.5, [2]),
        ([100, 100, 92, 100], 5, []),
        ([90, 100, 100, 100], 0.5, [0]),
        ([100, 90], 0.5, [1]),
        ([100, 50, 90, 100], 0.5, [1, 2]),
        ([100, 100, 130, 100], 0.5, []),
    ],
)
def test_a_card_is_slow_only_beyond_spread_and_tolerance(medians, spread, slow):
    store_cards("node", medians, spread)
    make_tables()
    assert len(table("gpus")) == len(medians)
    assert [int(row["gpu"]) for row in table("gpus", slow="true")] == slow


def test_a_shared_card_is_not_blamed_and_a_hot_or_failing_one_is():
    store_cards("node", [100] * 4)
    store_card("node", 4, [70] * 3, flags=["gpu_shared"])
    store_card("node", 5, [70] * 3, flags=["thermal_throttling"])
    store_card("node", 6, [None], status="check_failed")
    make_tables()
    shared, hot, failing = table("gpus")[4:]
    assert (shared["slow"], hot["slow"], failing["verdict"], failing["median"]) == (
        "false",
        "true",
        "failed",
        "",
    )
    assert "unclear (another process on the GPU)" in shared["finding"]
    assert hot["finding"].endswith("batch 64. It was slowed by heat.")
    make_tables(tolerance=40)
    assert not table("gpus", slow="true")


@pytest.mark.parametrize(("sound", "verdict"), [([100], "slower"), ([], "unclear")])
def test_disturbed_cards_do_not_vouch_for_a_slow_one(sound, verdict):
    store_cards("node", [70, *sound])
    for gpu in (2, 3):
        store_card("node", gpu, [70] * 3, flags=["gpu_shared"])
    make_tables()
    assert table("gpus")[0]["verdict"] == verdict


def test_a_card_that_fails_now_and_then_is_named_unless_all_do(compared):
    def store_flaky(gpu):
        store_card("b", gpu, [100, 100])
        store_card("b", gpu, [None] * 3, status="crashed")

    for system in "ab":
        store_point(system, [100] * 3, devices=8)
    store_card("b", 0, [100, 100])
    store_flaky(1)
    make_tables()
    assert [(row["verdict"], row["median"]) for row in table("gpus")] == [("same", "100"), ("failed", "100")]
    status, data = compared()
    assert (status, data["reasons"]) == (3, ["1 failed card(s)"])
    store_flaky(0)
    assert compared()[0] == 0


def test_a_card_is_judged_under_the_newest_setup_and_flagged_once_its_series_is_past():
    store_cards("node", [100, 50], setup="module load old")
    store_cards("node", [100, 100], setup="module load new")
    store_point("node", [100], series=2)
    make_tables()
    assert [(row["verdict"], row["flags"]) for row in table("gpus")] == [("same", "older_series")] * 2


def test_the_cards_of_an_imported_summary_are_judged_together(wattmark, compared):
    store_cards("node", [100, 100, 70])
    make_tables()
    summary = Path("results/summary.csv").read_text()
    for name in "ab":
        Path("old.csv").write_text(summary.replace("\nnode,", f"\n{name},"))
        assert wattmark("import", "old.csv")[0] == 0
    make_tables()
    assert [row["verdict"] for row in table("gpus", system="b")] == ["faster", "faster", "slower"]
    first = table("summary", system="b", other_card="false")[0]
    assert {row["point"] for row in table("gpus", system="b")} == {first["point"]}
    assert compared()[1]["reasons"] == ["1 slow card(s)"]  # A's GPU 2 is another card


def test_cards_of_two_hosts_or_two_series_are_not_mixed():
    store_cards("node", [50, 100])
    store_cards("node", [100, 100], series=2)
    store_cards("node", [100, 80], series=2, host="node2")
    make_tables()
    assert [(row["series"], row["host"], row["gpu"], row["slow"]) for row in table("gpus")] == [
        ("2", "node1", "0", "false"),
        ("2", "node1", "1", "false"),
        ("2", "node2", "0", "false"),
        ("2", "node2", "1", "true"),
    ]


def test_status_does_not_name_a_card_from_before_the_newest_series(wattmark):
    store_cards("node", [100, 50])
    assert "node: GPU 1 (0000:11:00.0 on node1) is slow" in wattmark("status")[1]
    store_point("node", [100], series=2)
    assert "slow" not in wattmark("status")[1]
    store_cards("node", [100, 99], series=3)
    assert "node: none of 2 cards is more than 5% behind the others." in wattmark("status")[1]


def test_without_it_the_table_is_only_a_header():
    store_point("node", [100] * 3)
    make_tables()
    assert table("gpus") == []


def test_compare_holds_every_card_to_the_baseline_and_names_the_slow_one(compared, wattmark):
    store_point("a", [100] * 3)
    store_cards("b", [100, 100, 80, 100])
    status, data = compared()
    assert (status, [row["verdict"] for row in data["compared"]]) == (3, ["same", "same", "slower", "same"])
    assert data["compared"][2]["name"].endswith("on GPU 2")
    assert (
        "Cards of B:\n  GPU 2 (0000:12:00.0 on node1) is slow: 80 images/s"
        in wattmark("compare", "a", "b")[1]
    )


def test_a_slow_card_fails_a_faster_node_unless_it_was_slow_before(compared):
    store_point("a", [10] * 3)
    store_cards("b", [100, 100, 80, 100])
    store_cards("b", [100, 100, 80, 100], series=2)
    status, data = compared()
    assert (status, data["reasons"]) == (3, ["1 slow card(s)"])
    status, data = compared("b@1", "b@2")
    assert (status, len(data["b"]["cards"])) == (0, 1)


def test_a_card_that_was_only_disturbed_before_is_not_excused(compared):
    store_cards("b", [100, 100])
    store_card("b", 2, [70] * 3, flags=["gpu_shared"])
    store_cards("b", [100, 100, 70], series=2)
    assert compared("b@1", "b@2")[1]["reasons"] == ["1 slow card(s)"]


def test_the_plan_says_when_no_point_is_on_one_gpu(monkeypatch):
    FakeNvml(monkeypatch, [FakeGpu(50), FakeGpu(50)])
    study = checked_study({"each_gpu": True, "workloads": {"job": JOB}, "systems": {"node": {"gpus": 2}}})
    plan, surveys = Plan(study=study), survey_study(study, with_slurm=False)
    add_system(plan, surveys[0], is_real=False)
    assert "`each_gpu` does nothing, since no point is on one GPU" in console.plan_text(plan, surveys)
