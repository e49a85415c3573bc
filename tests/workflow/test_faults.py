"""Nothing that goes wrong loses a finished record."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from support.folder import command, is_running, wait_for
from support.needs import need

OUT_OF_MEMORY = "raise MemoryError('Unable to allocate 9 TiB')"
# The second run waits for as long as `block` exists.
BLOCKING = "if [ -e first ] && [ -e block ]; then sleep 600 & echo $! > p; mv p pid; wait; fi; touch first; echo rate: 1"


def fake_package(name, version, source=""):
    Path(f"site/{name}-{version}.dist-info").mkdir(parents=True)
    Path(f"site/{name}.py").write_text(source)
    return {"env": {"PYTHONPATH": str(Path("site").absolute())}}


def test_failures_leave_records_and_figures_and_only_some_are_retried(folder):
    system = fake_package("keras", "3.0", OUT_OF_MEMORY)
    workloads = {
        "good": command("echo rate: 1"),
        "flaky": command("cat rate || { echo rate: 2 > rate; false; }"),
        "resnet50": {"batch_size": 9},
    }
    folder.configure(repeats=2, workloads=workloads, systems={"node": system})
    output = folder.run(succeeds=False)
    assert "1 point(s) do not fit in memory" in output
    assert [(row["workload"], row["median"], row["flags"]) for row in folder.table("summary")] == [
        ("flaky", "2", "few_repeats"),
        ("good", "1", ""),
        ("resnet50", "", "out_of_memory"),
    ]
    assert Path("results/figures/resnet50-scaling.pdf").exists()
    assert len(folder.runs()) == 5

    folder.run()
    assert [(run.record.point.workload, run.record.repeat) for run in folder.runs()[5:]] == [("flaky", 1)]

    Path("site/keras-3.0.dist-info").rename("site/keras-3.1.dist-info")
    assert "keras of resnet50 (tensorflow) changed from 3.0 to 3.1" in folder.run("-n")


def test_a_damaged_record_is_named_and_measured_again(folder):
    folder.configure(repeats=1, workloads={"a": command("echo rate: 1")})
    folder.run()
    damaged = folder.runs()[0].folder / "record.json"
    damaged.write_text("{")
    assert str(damaged) in folder.run()
    assert (damaged.read_text(), len(folder.runs())) == ("{", 1)


def runner_of(process):
    return next(
        child for child in psutil.Process(process.pid).children(recursive=True) if "sweep" in child.cmdline()
    )


STOPS = {
    "Ctrl-C": lambda process: os.killpg(process.pid, signal.SIGINT),
    "kill -9 of Snakemake": lambda process: process.kill(),
    "kill -9 of the runner": lambda process: runner_of(process).kill(),
    "kill -9 of both": lambda process: os.killpg(process.pid, signal.SIGKILL),
}


@pytest.mark.parametrize("stop", STOPS)
def test_a_stopped_study_leaves_no_worker_and_carries_on(folder, stop):
    folder.configure(repeats=2, workloads={"a": command(BLOCKING)})
    Path("block").touch()
    process = folder.start("run")
    wait_for(Path("pid").exists)
    stored = folder.stored_bytes()
    STOPS[stop](process)
    wait_for(lambda: not is_running(Path("pid").read_text()))
    folder.finish(process, succeeds=False)

    Path("block").unlink()
    folder.run()
    assert [(row["repeat"], row["status"]) for row in folder.table("runs")] == [("1", "ok"), ("2", "ok")]
    assert stored.items() < folder.stored_bytes().items()


def test_two_invocations_never_overlap_or_double_a_run(folder):
    script = "mkdir busy || touch overlapped; sleep 1; rmdir busy; echo rate: 1"
    folder.configure(repeats=2, workloads={"a": command([script, script + " "])})
    for process in [folder.start("run"), folder.start("run")]:
        process.communicate(timeout=300)  # either may find that the other has just replaced a figure
    folder.run()
    assert (len(folder.runs()), Path("overlapped").exists()) == (4, False)


@pytest.fixture
def small_disk():
    Path("results").mkdir()
    results = Path("results").absolute()
    mounting = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", results], capture_output=True
    )
    need(mounting.returncode == 0, "the right to mount a small file system")
    yield
    subprocess.run(["umount", "--lazy", results], check=True)


def test_a_full_disk_loses_nothing(folder, small_disk):
    filling = (
        "if [ -e first ] && [ -e fill ]; then cat /dev/zero > results/ballast; fi; touch first; echo rate: 1"
    )
    folder.configure(repeats=2, workloads={"a": command(filling)})
    Path("fill").touch()
    assert "No space left on device" in folder.run(succeeds=False)
    stored = folder.stored_bytes()
    assert len(folder.runs()) == 1
    for name in ("fill", "results/ballast"):
        Path(name).unlink()
    folder.run()
    assert folder.table("summary")[0]["repeats"] == "2"
    assert stored.items() < folder.stored_bytes().items()


def test_a_missing_benchmark_stops_only_its_own_workload(folder):
    original = {"engine": "tf_cnn_benchmarks", "benchmark_path": "~nowhere"}
    folder.configure(repeats=1, workloads={"resnet50": original, "a": command("echo rate: 1")})
    assert "no tf_cnn_benchmarks.py at ~nowhere. Clone" in folder.run(succeeds=False)
    assert [row["workload"] for row in folder.table("runs")] == ["a"]
