"""The main job, through Snakemake."""

import re
import shutil
from pathlib import Path

import pytest

from support import sysfs
from support.folder import REPOSITORY, command
from support.records import store_command
from support.reports import snakemake_report
from wattmark import paths
from wattmark.plots.catalogue import plots_of
from wattmark.results.results import Results
from wattmark.study.loading import load_study
from wattmark.workloads.registry import built_in

pytestmark = pytest.mark.slow


def logged(name):
    return command(f"echo {name} >> order; echo rate: 1{{devices}}")


def order():
    return Path("order").read_text().split()


def derived_ns():
    files = [*Path("results").glob("*.*"), *Path("results/figures").iterdir()]
    return {path.name: path.stat().st_mtime_ns for path in files}


def test_a_real_small_study_on_tensorflow(folder):
    folder.configure(
        repeats=2, workloads={"resnet50": {"batch_size": 2, "steps": 2, "precision": ["fp32", "tf32"]}}
    )
    output = folder.run()
    assert "4 of 4 runs to make" in output
    assert re.search(r"^\[1/4, estimated time left: \d+ s\] resnet50, .*, repeat 1: ", output, re.MULTILINE)
    assert re.search(r"\nFindings:\n- .*ResNet-50.*\nPoster: +results/poster.pdf\n", output, re.DOTALL)
    assert ("\x1b" in output, len(output.splitlines()) < 35) == (False, True), output
    (point,) = folder.headlines("summary", precision="fp32")
    assert (point["engine"], point["backend"], point["device_ids"], point["repeats"]) == (
        "tensorflow",
        "cpu",
        "cpu",
        "2",
    )
    for run in folder.runs()[::2]:
        (window,) = run.record.windows
        assert window.metrics[0].value == pytest.approx(4 / (window.end_s - window.start_s))
        assert (
            run.record.conditions["tensorflow of resnet50 (tensorflow)"] == run.record.software["tensorflow"]
        )
    assert folder.headlines("summary", precision="tf32")[0]["notes"] == "A CPU has no tf32."
    expected = {
        f"{name}.{extension}"
        for name in (f"{point['system']}-topology", "resnet50-results")
        for extension in ("pdf", "svg", "png", "csv")
    }
    assert {path.name for path in Path("results/figures").iterdir()} == expected
    assert "no RAPL zones" in point["notes"]


def test_one_key_switches_the_engine_and_compiled_programs_are_kept(folder):
    folder.configure(
        repeats=2,
        workloads={"resnet50": {"batch_size": 1, "steps": 1, "mode": "inference"}},
        systems={"pair": {"cpu_devices": 2}},
    )
    folder.run("--config", "engine=jax")
    (point,) = folder.headlines("summary")
    assert (point["engine"], point["devices"], "logical_devices" in point["flags"]) == ("jax", "2", True)
    (program,) = Path(".wattmark/compiled").rglob("jit__infer*-cache")
    assert program.stat().st_mtime < folder.runs()[1].record.started_at.timestamp()


def test_measuring_resumes_and_never_repeats(folder):
    folder.configure(repeats=2, workloads={"a": logged("a"), "b": logged("b")}, systems={"node": {}})
    folder.run()
    assert [set(order()[:2]), set(order()[2:])] == [{"a", "b"}] * 2  # first sweeps before second
    stored, drawn_ns = folder.stored_bytes(), derived_ns()
    assert {"poster.pdf", "report.html", "a-results.png"} <= drawn_ns.keys()

    assert "nothing to measure" in folder.run()
    assert derived_ns() == drawn_ns
    folder.run("-F")
    folder.run("--delete-all-output")
    assert not Path("results/summary.csv").exists()
    shutil.rmtree(".snakemake")
    shutil.rmtree(".wattmark")
    folder.run()
    assert (len(order()), len(folder.headlines("summary"))) == (4, 2)

    folder.configure(repeats=3, workloads={"a": logged("a")}, systems={"node": {"label": "New label"}})
    # series, finished, failed, out of memory, skipped, missing, and the time needed
    assert re.search(r"node +on this host +1 +2 +0 +0 +0 +1 +\d+ s", folder.wattmark("status"))
    folder.run()
    assert order()[4:] == ["a"]
    assert "New label" in Path("results/figures/b-results.svg").read_text()
    assert "New label" in Path("results/report.html").read_text()
    assert stored.items() <= folder.stored_bytes().items()


def test_a_new_title_or_logo_redraws_no_figure_and_snakemake_reports_with_captions(folder):
    def rebuilt(target, title, **workloads):
        poster = {"title": title, "logo": "logo.svg"}
        folder.configure(workloads=workloads or {"solver": command("run")}, poster=poster)
        before = derived_ns()
        folder.run(target)
        return {name for name, time_ns in derived_ns().items() if before.get(name) != time_ns}

    store_command("node", [3], "run", "cells/s")
    paths.FIGURES.mkdir()
    logo = '<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="9"/>'
    Path("logo.svg").write_text(logo.format(9))
    rebuilt("figures", "First")
    assert rebuilt("report", "Second") == {"report.html"}
    assert "<title>Second" in paths.REPORT.read_text()
    Path("logo.svg").write_text(logo.format(19))
    assert rebuilt("figures", "First") == {"poster.pdf", "report.html"}

    # It shows what there is, though the config now plans a workload that has no figures.
    assert rebuilt("--report", "First", unmeasured=command("run")) == set()
    captions = {plot.stem: plot.caption for plot in plots_of(Results.load(load_study(), paths.RESULTS))}
    assert snakemake_report("report.html") >= {
        ("solver", "solver-results.svg", captions["solver-results"]),
        ("Systems", "node-topology.svg", captions["node-topology"]),
        ("Overview", "poster.pdf", "The study on one sheet."),
    }


def test_a_renamed_system_loses_its_old_figures_and_the_user_keeps_their_own(folder):
    store_command("old", [3], "run", "cells/s")
    folder.configure(workloads={"solver": command("run")})
    folder.run("figures")
    assert (paths.FIGURES / "old-topology.svg").exists()
    own = [paths.FIGURES / "my-slide.svg", paths.RESULTS / "notes.csv"]
    for file in own:
        file.write_text("mine")

    (paths.RESULTS / "old").rename(paths.RESULTS / "new")
    folder.run("figures")
    assert {path.stem for path in paths.FIGURES.glob("*-topology.*")} == {"new-topology"}
    assert [row["system"] for row in folder.headlines("summary")] == ["new"]
    folder.run("figures", "--delete-all-output")
    assert [file.read_text() for file in own] == ["mine", "mine"]


def test_rerun_and_new_hardware_open_a_series(folder):
    sysfs.amd_node(1)
    driver = sysfs.write(sysfs.root() / "module/amdgpu", version="6.1")
    folder.configure(repeats=1, workloads={"a": command("cat rate")}, systems={"node": {}})
    Path("rate").write_text("rate: 10")
    folder.run()

    Path("rate").unlink()
    folder.run("--config", "rerun=node", succeeds=False)
    (point,) = folder.headlines("summary")
    assert (point["series"], point["median"], "older_series" in point["flags"]) == ("1", "10", True)
    Path("rate").write_text("rate: 20")
    folder.run()
    assert [(row["series"], row["median"]) for row in folder.headlines("summary")] == [("2", "20")]

    sysfs.write(driver, version="6.2")
    assert "opening series 3, because driver changed from 6.1 to 6.2" in folder.run()
    assert [(row["series"], row["status"]) for row in folder.headlines("runs")] == [
        ("1", "ok"),
        ("2", "crashed"),
        ("2", "ok"),
        ("3", "ok"),
    ]


def test_systems_are_measured_apart_and_merged_by_copying(folder, tmp_path):
    sysfs.amd_node(2)
    systems = {
        "mi50": {"match": {"gpu": "MI50"}},
        "v100": {"match": {"gpu": "V100"}, "gpus": 8},
        "plain": {"cpu_devices": 1},
    }
    folder.configure(repeats=1, workloads={"a": command("sleep 1; echo rate: {devices}00")}, systems=systems)
    output = folder.run()
    assert "v100: left for elsewhere" in output
    assert "plain: left for elsewhere" in output
    assert [(row["devices"], row["power_w"], row["per_watt"]) for row in folder.headlines("summary")] == [
        ("1", "200", "0.5"),
        ("2", "200", "1"),
    ]

    shutil.move("results/mi50", tmp_path)
    folder.run("--config", "only=plain,v100")
    assert [row["system"] for row in folder.headlines("summary")] == ["plain"]
    shutil.copytree(tmp_path / "mi50", "results/mi50")
    shutil.rmtree(sysfs.root())
    stored = folder.stored_bytes()
    folder.configure(systems=systems | {"mi50": {"price": 4000}})
    folder.run("figures")
    assert "50.0 cells/s per 1,000" in paths.REPORT.read_text()
    assert (paths.FIGURES / "a-cost.svg").exists()
    assert [row["system"] for row in folder.headlines("summary")] == ["mi50", "mi50", "plain"]
    assert folder.stored_bytes() == stored


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        ("repeat: 1", [], "repeat: unknown key"),
        ("repeats: 1\nrepeats: 2", ["--configfile", "config.yaml"], "repeats: given twice"),
        ("systems: {a: {gpus: [1, 2]}}", [], "systems.a.gpus: it asks for 2 GPU(s)"),
        ("systems: {v100: {}}", ["--config", "rerun=v10"], "Did you mean `v100`?"),
        ("repeats: 9000", [], "more than 10,000 runs"),
    ],
)
def test_a_wrong_config_stops_before_measuring(folder, config, arguments, message):
    Path("config.yaml").write_text(config)
    output = folder.run(*arguments, succeeds=False)
    assert message in output.splitlines()[-1]
    assert not Path("results").exists()


def test_a_named_config_replaces_the_folders(folder):
    folder.configure(workloads={"unwanted": command("x")})
    Path("other.yaml").write_text("repeats: 2")
    output = folder.run("-n", "--configfile", "other.yaml")
    assert ("resnet50" in output, "unwanted" in output) == (True, False)


def test_the_graph_shows_the_whole_chain(folder):
    folder.configure(systems={"a": {"container": "docker://127.0.0.1:1/never:pulled"}})
    graph = folder.run("--dag")
    assert all(
        f'"{rule}' in graph
        for rule in (
            "pull_image",
            "measure",
            "list_records",
            "tables",
            "draw_figures",
            "poster",
            "report",
            "all",
        )
    )
    default = [name for name, workload in built_in().items() if workload.joins_default_study(0)]
    assert [name for name in built_in() if f"workload: {name}" in graph] == default


@pytest.mark.parametrize(("study", "sweeps"), [("isc20", 48), ("modern", 60)])
def test_a_ready_made_study_dry_runs_anywhere(folder, study, sweeps):
    folder.wattmark("init", "--study", study)
    assert Path("config.yaml").read_text() == (REPOSITORY / f"studies/{study}.yaml").read_text()
    assert "exists already" in folder.wattmark("init", succeeds=False)
    assert folder.run("-n").count("left for elsewhere") == 4
    output = folder.run("-n", "-p", "--profile", "slurm")
    assert (output.count("rule measure_on_slurm:"), output.count("rule pull_image:")) == (sweeps, 2)


def test_a_program_keeps_the_users_threads(folder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    folder.configure(repeats=1, workloads={"a": command("echo rate: $OMP_NUM_THREADS$MKL_NUM_THREADS")})
    folder.run()
    assert folder.headlines("summary")[0]["median"] == "5"


@pytest.mark.slow
def test_the_applications_study_names_the_programs_that_are_missing(folder):
    folder.wattmark("init", "--study", "applications")
    assert "memory: `./stream` is not there" in folder.run("-n")
