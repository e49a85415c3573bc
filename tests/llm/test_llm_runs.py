"""Real runs on the CPU, where ranks talk through gloo."""

import contextlib
import json
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from support.folder import is_running, wait_for
from support.needs import need
from support.runs import sweep
from support.workers import assert_metrics_as_declared
from wattmark import paths
from wattmark.worker.replicas import relative_error
from wattmark.workloads.worker_reader import WorkerReader

pytestmark = pytest.mark.slow
TWO_RANKS = {"cpu_devices": 2}


@pytest.fixture(autouse=True)
def _pytorch():
    need(find_spec("torch"), "the extra `pytorch-tests`")


def trained(ranks, **more):
    settings = {
        "engine": "pytorch",
        "model": "tiny",
        "mode": "training",
        "precision": "fp32",
        "file": "saved",
    }
    settings |= {"device_kind": "cpu", "devices": ranks, "batch_size": 4 // ranks, "sequence_length": 32}
    module = ["saved_training", json.dumps(settings | more), "saved_training"]
    argv = [
        sys.executable,
        paths.BOOT,
        "wattmark.worker.main",
        *module,
        Path(__file__).with_name("saved_training.py"),
    ]
    ended, reader = subprocess.run(argv, stdout=subprocess.PIPE, text=True), WorkerReader()
    reader.feed(ended.stdout, 0)
    return reader.finish(False, 0) if ended.returncode else pickle.loads(Path("saved").read_bytes())


def test_two_ranks_train_as_one_does_on_the_same_global_batch():
    (alone,) = trained(1)
    # With room for the whole model, and with too little.
    ways = [{"memory_bytes": room, "micro_batch": at_once} for room in (10**9, 10**7) for at_once in (2, 1)]
    pairs = trained(2, ways=ways)
    assert [pair["shards"] for pair in pairs] == [1, 1, 2, 2]
    for pair in pairs:
        assert pair["loss"] == pytest.approx(alone["loss"], rel=1e-6)
        assert relative_error(pair["updates"], alone["updates"]) < 1e-3
        assert "2 replica(s) agree" in pair["verdict"]


def test_the_rank_that_failed_first_gives_the_cause():
    outcome = trained(2, rank_out_of_memory=1)
    assert outcome.status == "out_of_memory"
    assert outcome.reason.startswith("Rank 1 of 2: ")


def test_every_mode_is_measured_and_what_does_not_fit_is_recorded():
    entries = [
        {"mode": "training", "sequence_length": 16, "window_s": 0.2},
        {"mode": ["prefill", "decode"], "batch_size": [65536, 2], "sequence_length": 4096, "steps": 2},
    ]
    records = {each.point.settings["mode"]: each for each in sweep(entries, name="llm")}
    assert {record.status for record in records.values()} == {"ok"}
    for mode, tokens_a_step in {"training": 4 * 16, "prefill": 2 * 4096, "decode": 2}.items():
        (window,) = records[mode].windows
        assert window.metrics[0].value == pytest.approx(
            tokens_a_step * window.steps / (window.end_s - window.start_s)
        )
    assert [(case.params["batch_size"], case.status) for case in records["decode"].absent] == [
        (65536, "out_of_memory")
    ]
    windows = [window for record in records.values() for window in record.windows]
    assert_metrics_as_declared("llm", windows, but_for=("mfu", "bandwidth_share", "energy_per_token"))


def test_a_training_that_does_not_fit_is_a_result():
    (record,) = sweep({"mode": "training", "model": "8b", "batch_size": 65536}, name="llm")
    assert (record.status, record.reason[:8]) == ("out_of_memory", "It needs")


def test_replicas_decode_side_by_side():
    (record,) = sweep({"mode": "decode", "batch_size": [1, 3], "window_s": 0.2}, TWO_RANKS, name="llm")
    for window, batch in zip(record.windows, (1, 3), strict=True):
        rate, time_ms = (metric.value for metric in window.metrics)
        assert rate == pytest.approx(2 * batch * 1e3 / time_ms)


def ranks_at_work():
    """Once they have met. Earlier tests may have left other children."""
    with contextlib.suppress(psutil.Error):
        own = [each for each in psutil.Process().children(recursive=True) if is_running(each.pid)]
        ranks = [each for each in own if "WATTMARK_RANK" in each.environ()]
        met = [rank for rank in ranks if any(link.raddr for link in rank.net_connections())]
        if len(met) == 2:
            return met
    return []


@pytest.mark.parametrize(
    ("sent", "timeout_s", "status", "words"),
    [
        (signal.SIGKILL, 600, "crashed", "of 2 was ended by SIGKILL"),
        (signal.SIGSTOP, 15, "timed_out", "hanging"),
    ],
)
def test_a_rank_that_dies_or_hangs_fails_the_run_and_leaves_no_process(sent, timeout_s, status, words):
    def strike():
        ranks = wait_for(ranks_at_work, 30)
        ranks[-1].send_signal(sent)
        return ranks

    with ThreadPoolExecutor() as pool:
        struck = pool.submit(strike)
        (record,) = sweep({"mode": "training", "window_s": 30, "timeout_s": timeout_s}, TWO_RANKS, name="llm")
    assert (record.status, record.windows) == (status, [])
    assert words in record.reason
    assert [is_running(rank.pid) for rank in struck.result()] == [False, False]


def test_an_abort_in_the_interpreters_teardown_does_not_fail_a_finished_rank():
    """A thread of gloo sometimes aborts there. Here an object does, every time."""
    Path("aborting.py").write_text(
        "import atexit, os\n"
        "class Aborts:\n"
        "    def __del__(self, abort=os.abort): abort()\n"
        "def run(settings):\n"
        "    os.kept = Aborts()\n"
        "    atexit.register(print, 'tidied up')\n"
    )
    settings = json.dumps({"engine": "pytorch", "device_kind": "cpu", "devices": 2})
    argv = [sys.executable, paths.BOOT, "wattmark.worker.main", "aborting", settings, "aborting"]
    ended = subprocess.run([*argv, "aborting.py"], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.count("tidied up")) == (0, 2), ended.stdout
