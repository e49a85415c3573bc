"""Kernel workloads through the runner, into the tables."""

import importlib
import json
import os
import weakref

import pytest

from support.folder import StudyFolder, command
from support.kernels import cpu_settings
from support.records import gpu_node, make_tables
from support.runs import sweep
from support.workers import assert_metrics_as_declared, outcome_of
from wattmark.backends import host, nominal
from wattmark.backends.devices import open_devices
from wattmark.errors import UserError
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.worker import kernels
from wattmark.workloads.histogram import benchmark as histogram
from wattmark.workloads.registry import workload_of


def points(name, options=None, node=None, **study):
    return expand(checked_study({"workloads": {name: options}, **study}), "a", System(), node or gpu_node(8))


@pytest.mark.parametrize(
    ("name", "node", "backend"),
    [
        ("roofline", gpu_node(8), "cuda"),
        ("roofline", gpu_node(8, architecture="gfx906", vendor="amd"), "hip"),
        ("roofline", gpu_node(0), "openmp"),
        ("histogram", gpu_node(0), "opencl"),
    ],
)
def test_the_default_is_one_process_on_one_device_with_the_best_back_end(name, node, backend):
    (planned,) = points(name, node=node)
    assert (planned.point.settings["backend"], planned.devices) == (backend, 1)


def test_a_back_end_that_the_device_lacks_is_skipped():
    planned = points("kde", {"backend": ["cuda", "hip", "opencl", "openmp"]})
    reasons = [point.variant.skip_reason or "" for point in planned]
    assert [reason[:12] for reason in reasons] == ["", "The hip back", "", "OpenMP runs "]


def test_full_effort_gives_every_case_a_power():
    quick, full = (
        points("binning", effort=effort)[0].point.settings["cases"] for effort in ("quick", "full")
    )
    assert [sum("burst" not in case for case in cases) for cases in (quick, full)] == [3, 27]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("roofline", {"gpus": [1, 2]}, "workloads.roofline.gpus: roofline runs on one device"),
        ("roofline", {"multiply_adds": 5000}, "multiply_adds"),
        ("roofline", {"duration_s": 60, "variant": "curve"}, "multiply_adds: missing"),
        ("kde", {"duration_s": 60, "window_s": 5}, "window_s: `duration_s` is set too"),
        ("kde", {"size": list(range(1, 1000)), "points": list(range(1, 1000))}, "more than 500 cases"),
        ("kde", {"backend": "metal"}, "backend"),
        ("binning", {"size": 100}, r"width: 100 particles in cells of 3.8 give 1 cell"),
        ("binning", {"block": 100}, "block"),
    ],
)
def test_bad_options_are_refused_by_name(name, options, message):
    with pytest.raises(UserError, match=message):
        points(name, options)


def test_cases_that_cannot_run_leave_the_others_their_numbers():
    options = {"backend": "openmp", "size": [1000, 1 << 43], "bins": 16, "window_s": 0.05}
    (record,) = sweep(options, name="histogram")
    assert [case.status for case in record.absent] == ["skipped", "out_of_memory", "skipped"]
    make_tables(workloads={"histogram": options})
    rows = {(row["variant"], json.loads(row["case"])["size"]): row for row in StudyFolder.table("summary")}
    assert float(rows["global", 1000]["median"]) > 0
    assert (rows["global", 1 << 43]["median"], rows["global", 1 << 43]["flags"]) == ("", "out_of_memory")
    assert "work groups" in rows["shared", 1000]["notes"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("roofline", {"size": 1 << 43}),
        ("kde", {"size": 1 << 40}),
        ("binning", {"size": 2 * 10**9, "width": 3.8}),
    ],
)
@pytest.mark.usefixtures("needs_opencl")
def test_a_size_forced_past_memory_is_a_finding(name, options):
    (record,) = sweep(options, name=name)
    assert (record.status, record.windows) == ("out_of_memory", [])
    make_tables()
    assert {json.loads(row["case"])["size"] for row in StudyFolder.table("summary")} == {options["size"]}


@pytest.mark.usefixtures("needs_opencl")
def test_a_failed_check_gives_no_number():
    (record,) = sweep({"capacity": 8, "variant": "simple", "window_s": 0.05}, name="binning")
    assert (record.status, record.windows) == ("check_failed", [])


def test_the_compilers_words_reach_the_record():
    (record,) = sweep({}, {"env": {"CC": "cc -Ddistance=no_such_name+"}}, name="kde")
    assert record.status == "crashed"
    assert "kernels.c" in record.reason


@pytest.mark.parametrize(("nominal_gb_s", "flags"), [(1e-6, ["above_nominal"]), (1e6, []), (None, [])])
def test_a_bandwidth_above_nominal_is_flagged(capfd, nominal_gb_s, flags):
    case = {"variant": "global", "size": 1000, "bins": 4}
    kernels.run_cases(
        cpu_settings("openmp", cases=[case], window_s=0.01, nominal_gb_s=nominal_gb_s), histogram.prepare
    )
    assert json.loads(capfd.readouterr().out.rpartition("WATTMARK event ")[2])["flags"] == flags


@pytest.mark.parametrize(
    ("kind", "cases"),
    [
        ("kde", [{"precision": "fp32", "size": 500, "points": 50}]),
        ("rayleigh", [{"size": 500, "frequencies": 50}]),
        ("histogram", [{"variant": "global", "size": 1000, "bins": 4}]),
        ("binning", [{"variant": "simple", "size": 5000, "width": 3.8}]),
        (
            "roofline",
            [
                {"precision": "fp32", "variant": variant, "multiply_adds": 1, "size": 1 << 24}
                for variant in ("bandwidth", "compute", "curve")
            ],
        ),
    ],
)
def test_a_worker_reports_what_is_declared(monkeypatch, kind, cases):
    monkeypatch.setattr(nominal, "peak_gflop_s", lambda *_: 100)  # as a known GPU has
    settings = cpu_settings("openmp", cases=cases, window_s=0.001, nominal_gb_s=100)
    run = importlib.import_module(workload_of(kind).module).run
    assert_metrics_as_declared(kind, outcome_of(monkeypatch, run, settings).windows)


@pytest.mark.slow
@pytest.mark.usefixtures("needs_opencl")
def test_a_study_of_kernels_beside_a_program_that_has_a_built_in_name(folder):
    brief = {"window_s": 0.05}
    folder.configure(
        repeats=1,
        workloads={
            "roofline": {"precision": "fp32", "size": 1 << 24, "multiply_adds": [0, 8], **brief},
            "binning": {"size": [5000, 2 * 10**9], "width": 3.8, "variant": ["host", "simple"], **brief},
            "kde": {"duration_s": 3},
            "histogram": command("echo rate: 7"),
        },
    )
    assert "binning, simple, size 2,000,000,000, width 3.8: out of memory" in folder.run(succeeds=False)
    metrics = {row["metric"] for row in folder.table("summary", workload="roofline")}
    assert metrics == {
        "peak_compute",
        "peak_bandwidth",
        "ridge",
        "rate",
        "bandwidth",
        "intensity",
        "working_set",
    }
    assert folder.table("summary", workload="histogram")[0]["median"] == "7"
    drawn = {path.stem for path in folder.path.glob("results/figures/*.png")}
    assert {"roofline-roofline", "binning-rates", "kde-endurance"} <= drawn
    assert not {"roofline-endurance", "histogram-rates", "histogram-scaling"} & drawn
    assert "nothing to measure" in folder.run()


def test_only_a_systems_env_sets_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("OMP_DISPLAY_ENV", "true")
    for env, threads in (({}, len(os.sched_getaffinity(0))), ({"OMP_NUM_THREADS": "3"}, 3)):
        sweep({"window_s": 0.01}, {"env": env}, name="rayleigh")
        assert f"OMP_NUM_THREADS = '{threads}'" in (StudyFolder.runs()[-1].folder / "log.txt").read_text()


def test_kernels_do_not_take_an_images_python():
    system = {"container": "docker://127.0.0.1:1/never:pulled", "python": "/opt/only/in/the/image"}
    assert sweep({"window_s": 0.01}, system, name="rayleigh")[0].status == "ok"


def test_sizes_as_they_are_typed():
    cases = points("histogram", {"size": ["2^28", "2**10", "4e6", "1.5e3"], "variant": "global", "bins": 4})
    assert [case["size"] for case in cases[0].point.settings["cases"]] == [2**28, 1024, 4_000_000, 1500]
    with pytest.raises(UserError, match="size"):
        points("histogram", {"size": "1.25e1"})


def test_a_changed_packing_is_part_of_the_case():
    usual, loose = (
        points("binning", options)[0].point.settings["cases"][0] for options in ({}, {"packing": 0.1})
    )
    assert loose == usual | {"packing": 0.1}


@pytest.mark.usefixtures("needs_opencl")
def test_sizes_fit_a_jobs_share_of_memory(monkeypatch):
    monkeypatch.setattr(host, "group_limits_bytes", lambda root: [400 << 20])
    for backend in ("openmp", "opencl"):
        assert kernels.fitting_bytes(open_devices(cpu_settings(backend))[0], 512 << 20) == 64 << 20


def test_a_histograms_last_input_is_freed_before_the_next(monkeypatch):
    device, case = open_devices(cpu_settings("openmp"))[0], {"variant": "global", "bins": 4}
    histogram.prepare(device, case | {"size": 1000})
    earlier = weakref.ref(histogram._input(device, 1000)[1])
    monkeypatch.setattr(kernels, "tiled", lambda *arguments: earlier())
    assert histogram._input(device, 2000)[1] is None
