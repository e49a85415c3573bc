import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from support.folder import StudyFolder
from support.jobs import store_collectives
from support.needs import need, recording
from support.plots import column, plot, plots, words
from support.recipe_outputs import nccl
from support.records import gpu_node, make_tables
from support.runs import sweep
from support.workers import assert_metrics_as_declared
from wattmark import paths
from wattmark.study.config import Study, System
from wattmark.study.points import expand
from wattmark.workloads.collectives import benchmark
from wattmark.workloads.collectives.declaration import COLLECTIVES
from wattmark.workloads.collectives.definition import Exchange, data_of

BRIEF = {"size_mib": 1, "window_s": 0.05, "ladder": False}


@pytest.mark.parametrize(
    ("collective", "bus_gb_s"),
    [("all_reduce", 14), ("all_gather", 7), ("reduce_scatter", 7), ("all_to_all", 7)],
)
def test_bus_bandwidth_is_that_of_nccl_tests(collective, bus_gb_s):
    values = {
        each["name"]: each["value"] for each in benchmark.metrics(Exchange(collective, 8 * 10**6, 8), 1000)
    }
    assert values == pytest.approx({"bus_bandwidth": bus_gb_s, "algorithm_bandwidth": 8})


@pytest.mark.parametrize(
    ("size_bytes", "ranks", "block"), [(1 << 30, 8, 1 << 25), (1 << 30, 24, 11_184_808), (1024, 1024, 1)]
)
def test_each_ranks_block_is_aligned_as_in_nccl_tests(size_bytes, ranks, block):
    assert Exchange("all_gather", size_bytes, ranks).block == block


@pytest.mark.parametrize("collective", COLLECTIVES)
def test_the_expected_values_are_what_the_collective_means(collective):
    exchange = Exchange(collective, 100_000, 3)
    sent = np.array([np.resize(data_of(rank), exchange.sent_elements) for rank in range(3)])
    received = {
        "all_reduce": lambda: sent.sum(axis=0),
        "all_gather": sent.ravel,
        "reduce_scatter": lambda: sent.sum(axis=0).reshape(3, -1)[1],
        "all_to_all": lambda: sent.reshape(3, 3, -1)[:, 1].ravel(),
    }[collective]()
    cycles = exchange.expected(1)
    expected = [np.resize(cycle, exchange.received_elements // len(cycles)) for cycle in cycles]
    assert np.array_equal(np.concatenate(expected), received)


@pytest.mark.parametrize(
    ("gpus", "nodes", "joins"), [(0, None, False), (1, None, False), (2, None, True), (1, [2], True)]
)
def test_it_joins_the_default_study_from_two_gpus_on(gpus, nodes, joins):
    planned = expand(Study(), "lab", System(nodes=nodes), gpu_node(gpus))
    assert [each.devices for each in planned if each.point.workload == "collectives"] == (
        [2] if joins else []
    )


def test_one_rank_is_skipped():
    (record,) = sweep({}, name="collectives")
    assert (record.status, record.reason[:29]) == ("skipped", "A collective needs two ranks ")


@pytest.mark.slow
def test_ranks_that_share_a_device_are_right_flagged_and_in_no_figure():
    need(find_spec("torch"), "PyTorch")
    (record,) = sweep(BRIEF | {"ranks_per_gpu": 3}, name="collectives")
    assert [window.params["collective"] for window in record.windows] == list(COLLECTIVES), record.reason
    assert all("right on each of 3 ranks" in window.check.detail for window in record.windows)
    assert_metrics_as_declared("collectives", record.windows, but_for=["latency"])
    make_tables()
    assert all("shared_card" in row["flags"] for row in StudyFolder.table("summary"))
    assert not plots("collectives")


@pytest.mark.slow
def test_one_wrong_value_on_one_rank_fails_the_run():
    need(find_spec("torch"), "PyTorch")
    Path("faulty").mkdir()
    Path("faulty/sitecustomize.py").write_text(
        "import os\n"
        "if os.environ.get('WATTMARK_RANK', '').startswith('[1,'):\n"
        "    from torch import distributed\n"
        "    real = distributed.all_to_all_single\n"
        "    distributed.all_to_all_single = lambda result, data: (real(result, data), result[-1].add_(1))\n"
    )
    system = {"cpu_devices": 2, "env": {"PYTHONPATH": str(Path("faulty").absolute())}}
    (record,) = sweep(BRIEF | {"collective": "all_to_all"}, system, name="collectives")
    assert (record.status, record.windows) == ("check_failed", [])
    assert "all-to-all of 1,048,576 bytes gave wrong values: 1 on rank 1." in record.reason


def test_no_worker_unpickles_what_comes_over_the_network():
    calls = re.compile(r"distributed\.\w+_object(_list)?\b")
    assert not [file for file in paths.PACKAGE.rglob("*.py") if calls.search(file.read_text())]


@pytest.mark.slow
def test_ranks_exchange_values_and_arrays_of_unlike_sizes():
    need(find_spec("torch"), "PyTorch")
    Path("talk.py").write_text(
        "import numpy as np\n"
        "from wattmark.worker.engines.pytorch import ENGINE, Group\n"
        "from wattmark.worker.ranks import own_rank, run_ranks\n"
        "settings = {'devices': 2, 'device_kind': 'cpu'}\n"
        "if not own_rank():\n"
        "    raise SystemExit(run_ranks(settings))\n"
        "group = Group(settings)\n"
        "values = group.of_all([None, ['no room', np.inf, 0.1]][group.rank])\n"
        "arrays = group.gathered([np.float32(n) for n in range(1 + 11 * group.rank)])\n"
        "assert values == [None, ['no room', np.inf, 0.1]]\n"
        "assert arrays == ([] if group.rank else [[0], list(range(12))])\n"
        "ENGINE.leave()\n"
    )
    subprocess.run([sys.executable, "talk.py"], check=True, timeout=120)


def test_figures_go_on_across_nodes():
    for nodes, gb_s in ((1, 100), (2, 20)):
        store_collectives("lab", nodes, 4, gb_s, names=COLLECTIVES)
    scaling, latency = plot("scaling", "collectives"), plot("latency", "collectives")
    assert column(scaling, "devices") == column(latency, "devices") == [4, 8] * 4
    assert column(scaling, "median")[:2] == pytest.approx([150, 35], rel=0.01)
    assert column(latency, "median")[:2] == pytest.approx([20, 20], rel=0.01)


@pytest.mark.slow
def test_an_imported_log_of_nccl_tests_is_drawn_beside_its_own_collective():
    store_collectives("lab", 1, 2, 170, names=["all_reduce", "all_to_all"])
    for test in ("all_reduce", "alltoall", "broadcast"):
        Path(f"{test}.txt").write_text(nccl(test=test))
    subprocess.run(
        [sys.executable, "-m", "wattmark", "import", *Path().glob("*.txt"), "--system=vendor"], check=True
    )
    sizes = plot("sizes", "collectives")
    assert [{each.name for each in panel.results} - {"collectives"} for panel in sizes.panels] == [
        {"nccl-tests-all_reduce"},
        {"nccl-tests-alltoall"},
    ]
    assert max(y.median for _, y in sizes.panels[0].curves[1].points) == 180.5
    assert "vendor (imported): 2 GPUs, nccl-tests" in words(sizes)


def test_the_factors_agree_with_a_real_log():
    text = recording("outputs/nccl-tests/old-layout-a100x8-allreduce.txt").read_text()
    size, *_, time_us, _, bus_gb_s, _ = [line.split() for line in text.splitlines() if " float " in line][-1][
        :-4
    ]
    ours = benchmark.metrics(Exchange("all_reduce", int(size), 8), 1e6 / float(time_us))
    assert ours[0]["value"] == pytest.approx(float(bus_gb_s), rel=0.001)
