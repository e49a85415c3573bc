"""Runs share a median only if their input files, inherited switches and worker were the same."""

import hashlib
import json
import os
import shutil
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import pytest

from support.folder import REPOSITORY, StudyFolder, command
from support.records import gpu_node
from wattmark import paths
from wattmark.results.results import Results
from wattmark.runner import named_files, sweep
from wattmark.runner.ingredients import Inspector
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.tables.writing import write_tables
from wattmark.workflow.survey import survey_study
from wattmark.workloads import sources

READS = "echo rate: $(cat in.dat)"


@pytest.fixture(autouse=True)
def no_idle_wait(monkeypatch):
    monkeypatch.setattr(sweep, "idle_power", lambda machine, devices: None)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def study_of(repeats, system=None, **scripts):
    workloads = {name: command(script) for name, script in scripts.items()}
    return checked_study({"repeats": repeats, "workloads": workloads, "systems": {"node": system or {}}})


def survey_of(study, with_slurm=False):
    [survey] = survey_study(study, with_slurm)
    return survey


def measure(study, after_each=lambda workload, repeat: None, with_slurm=False):
    """The sweeps that a run would plan, in its order. Returns the number of runs made."""
    survey, before = survey_of(study, with_slurm), len(StudyFolder.runs())
    for workload, repeat in dict.fromkeys((run.planned.point.workload, run.repeat) for run in survey.due):
        job = sweep.Assignment(
            study, "node", survey.system, workload, repeat, f"after-{before}", survey.series, "", lambda: True
        )
        sweep.Sweep(job).run()
        after_each(workload, repeat)
    return len(StudyFolder.runs()) - before


def results(study, workload="solver"):
    """Each row's least and greatest value, its repeats, and whether it is in the study."""
    write_tables(Results.load(study, paths.RESULTS), paths.RESULTS)
    rows = StudyFolder.headlines("summary", workload=workload)
    assert len({row["point"] for row in rows}) == len(rows)
    return sorted(
        (float(row["min"]), float(row["max"]), int(row["repeats"]), row["in_study"] == "true") for row in rows
    )


def write_program(path, rate):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\necho rate: {rate}\n")
    Path(path).chmod(0o755)


@pytest.mark.parametrize("repeats", [1, 2])
def test_an_edited_input_gives_a_new_point_and_leaves_other_workloads(repeats):
    Path("in.dat").write_text("2315")
    measure(study_of(1, solver=READS, other="echo rate: 7"))
    stored = StudyFolder.stored_bytes()
    Path("in.dat").write_text("406")
    study = study_of(repeats, solver=READS, other="echo rate: 7")
    assert survey_of(study).notes == ["solver is measured afresh, because ./in.dat changed."]
    assert measure(study) == 2 * repeats - 1
    assert results(study) == [(406, 406, repeats, True), (2315, 2315, 1, False)]
    assert results(study, "other") == [(7, 7, repeats, True)]
    assert stored.items() <= StudyFolder.stored_bytes().items()
    assert not survey_of(study).due


@pytest.mark.parametrize(
    ("script", "system"),
    [
        ("bin/lmp", {}),
        ("cd bin && ./lmp", {}),
        ("env lmp", {"setup": "export PATH=$PWD/bin:$PATH"}),
        ("sh -c '$BIN/lmp --quiet'", {"env": {"BIN": "bin"}}),
        ("lmp", {"setup": "export PATH=$PWD/bin:$PATH", "slurm": {}}),
    ],
)
def test_a_rebuilt_program_gives_a_new_point(script, system):
    study, with_slurm = study_of(1, system, solver=script), "slurm" in system
    write_program("bin/lmp", 100)
    measure(study, with_slurm=with_slurm)
    assert not survey_of(study, with_slurm).due
    write_program("bin/lmp", 200)
    measure(study, with_slurm=with_slurm)
    assert results(study) == [(100, 100, 1, False), (200, 200, 1, True)]


@pytest.mark.parametrize("is_there_already", [False, True])
@pytest.mark.parametrize(
    "scripts",
    [
        {"solver": "date +%N > out.dat; echo rate: 5"},
        {"solver": "cat out.dat || true; date +%N >> out.dat; echo rate: 5"},
        {"solver": "cat out.dat || true; echo rate: 5", "writer": "sh writes.sh"},
    ],
)
@pytest.mark.slow
def test_files_that_the_study_writes_split_nothing(scripts, is_there_already):
    Path("writes.sh").write_text("date +%N > out.dat; echo rate: 1")
    if is_there_already:
        Path("out.dat").write_text("from a trial by hand")
    assert measure(study_of(1, **scripts)) == len(scripts)
    assert measure(study_of(1, **scripts)) == 0
    assert measure(study_of(3, **scripts)) == 2 * len(scripts)
    assert not survey_of(study_of(3, **scripts)).due
    assert results(study_of(3, **scripts)) == [(5, 5, 3, True)]
    assert results(study_of(3, another="true")) == [(5, 5, 3, False)]


def test_an_edit_between_two_sweeps_mixes_nothing():
    Path("in.dat").write_text("1")
    study = study_of(2, solver=READS)
    measure(study, lambda workload, repeat: repeat == 1 and Path("in.dat").write_text("22"))
    assert results(study) == [(1, 1, 1, False), (22, 22, 2, True)]


@pytest.mark.parametrize("during", [("solver", 1), ("solver", 3), ("other", 1)], ids=str)
def test_an_edit_during_a_run_mixes_nothing(during):
    """It looks just like the program's own write, until another run leaves the file alone."""
    Path("in.dat").write_text("1")
    Path("editor.sh").write_text(
        f'echo >> "count-$1"; [ "$1 $(wc -l < "count-$1")" != "{during[0]} {during[1]}" ] || echo 22 > in.dat'
    )
    study = study_of(3, solver=f"sh editor.sh solver; {READS}", other="sh editor.sh other; echo rate: 7")
    measure(study)
    rows = results(study)
    assert all(low == high for low, high, *_ in rows)
    assert [row for row in rows if row[-1]] == [(22, 22, 3, True)]
    assert not survey_of(study).due


def test_a_copy_of_the_folder_is_finished_even_without_its_inputs(tmp_path, monkeypatch):
    study = study_of(1, solver=READS)
    for text in ("1", "22"):
        Path("in.dat").write_text(text)
        measure(study)
    shutil.copytree(Path.cwd(), tmp_path / "copy", copy_function=shutil.copyfile)
    monkeypatch.chdir(tmp_path / "copy")
    assert not survey_of(study).due
    Path("in.dat").unlink()
    assert not survey_of(study).due
    assert results(study) == [(1, 1, 1, False), (22, 22, 1, True)]


def test_an_input_is_read_once_and_an_edit_that_keeps_its_size_and_date_is_seen(monkeypatch):
    Path("in.dat").write_text("1")
    was, reads, file_digest = Path("in.dat").stat(), [], hashlib.file_digest
    monkeypatch.setattr(
        named_files.hashlib, "file_digest", lambda f, how: reads.append(f.name) or file_digest(f, how)
    )
    study = study_of(3, solver=READS)
    measure(study)
    assert reads.count(str(Path("in.dat").absolute())) == 1
    Path("in.dat").write_text("2")
    os.utime("in.dat", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert len(survey_of(study).due) == 3


def test_in_a_container_only_the_hosts_files_and_the_variables_passed_in_count(tmp_path, monkeypatch):
    Path("my input.dat").touch()
    (tmp_path / "mesh").touch()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("APPTAINERENV_MKL_DYNAMIC", "false")
    workload = command("cat --in='my input.dat' /data/mesh /etc/passwd", container="solver.sif")
    study, system = checked_study({"workloads": {"solver": workload}}), System(binds=[f"{tmp_path}:/data:ro"])
    found = Inspector(system).look(expand(study, "node", system, None), (), with_worker=False)
    assert found.inputs.keys() == {"./my input.dat", str(tmp_path / "mesh")}
    assert found.environment == {"MKL_DYNAMIC": "false"}


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "CUDA_LAUNCH_BLOCKING", "HIP_X", "JAX_X", "MKL_DYNAMIC"])
def test_an_inherited_switch_is_recorded_and_gives_a_new_point(name, monkeypatch):
    for value in (1, 2):
        monkeypatch.setenv(name, str(value))
        study = study_of(value, solver=f"echo rate: ${{{name}}}00")
        notes = survey_of(study).notes
        measure(study)
    assert notes == [f"solver is measured afresh, because {name} changed from 1 to 2."]
    assert results(study) == [(100, 100, 1, False), (200, 200, 2, True)]
    assert [run.record.environment[name] for run in StudyFolder.runs()] == ["1", "2", "2"]


def test_variables_of_the_job_or_the_host_split_nothing(monkeypatch):
    for job in (1, 2):
        for name in ("CUDA_VISIBLE_DEVICES", "NCCL_COMM_ID", "JAX_COORDINATOR_ADDRESS", "OMP_NUM_THREADS"):
            monkeypatch.setenv(name, str(job))
        for name in ("CUDA_HOME", "HIP_PATH", "MKL_LIB", "CUDA_MPS_PIPE_DIRECTORY"):
            monkeypatch.setenv(name, f"/opt/{job}")
        monkeypatch.setenv("CUDA_API_TOKEN", f"s3cr3t-value-{job}")
        study = study_of(job, {"env": {"OMP_NUM_THREADS": 4}}, solver="echo rate: 5")
        assert measure(study) == 1
    assert results(study) == [(5, 5, 2, True)]


def test_a_variable_that_only_the_compute_node_sets_leaves_a_slurm_study_finished(monkeypatch):
    study = study_of(1, {"slurm": {}}, solver="echo rate: 5")
    with monkeypatch.context() as on_the_node:
        on_the_node.setenv("NCCL_IB_TIMEOUT", "22")
        measure(study, with_slurm=True)
    assert not survey_of(study, with_slurm=True).due
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert survey_of(study, with_slurm=True).due


@pytest.fixture
def edit_source(tmp_path, monkeypatch):
    """Digests are then taken of a copy of the package."""
    shutil.copytree(paths.PACKAGE, tmp_path / "wattmark", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(paths, "PACKAGE", tmp_path / "wattmark")

    def edit(file, text):
        with (paths.PACKAGE / file).open("a") as stream:
            stream.write(text)

    return edit


def test_a_new_worker_leaves_a_finished_point_and_never_joins_its_runs(edit_source):
    measure(study_of(1, solver="echo rate: 5"))
    edit_source("workloads/command/declaration.py", "\nOPTION = 1\n")
    assert measure(study_of(1, solver="echo rate: 5")) == 0
    study = study_of(2, solver="echo rate: 5")
    assert "another version of Wattmark" in survey_of(study).notes[0]
    assert measure(study) == 2
    assert results(study) == [(5, 5, 1, False), (5, 5, 2, True)]


def worker_digests():
    study, files = checked_study({"effort": "quick"}), sources.Sources()
    return {
        each.point.workload: sources.worker_digest(
            each.entry.workload, each.entry.options, each.point.settings, each.target, files
        )
        for each in expand(study, "node", System(), None)
        if not each.variant.skip_reason
    }


KERNELS = {"roofline", "detonation", "interconnect", "kde", "histogram", "rayleigh", "binning"}


@pytest.mark.parametrize(
    ("file", "text", "changed"),
    [
        ("workloads/matmul/benchmark.py", 'GPU_XLA_FLAGS = ""', {"matmul"}),
        ("workloads/matmul/benchmark.py", "# a comment", set()),
        ("workloads/detonation/roots.c", "#define FAST", {"detonation"}),
        ("worker/pair_sums.py", "CHUNK = 1", {"kde", "rayleigh"}),
        ("workloads/cifar10/on_tensorflow.py", "FAST = 1", {"cifar10"}),
        ("workloads/cifar10/on_jax.py", "FAST = 1", set()),
        ("worker/engines/tensorflow.py", "FAST = 1", {"resnet50", "cifar10", "matmul"}),
        ("backends/preludes/cuda.h", "#define FAST", KERNELS),
        ("backends/openmp.py", 'FLAGS = "-O0"', KERNELS),
        ("workloads/roofline/plots.py", "COLOUR = 1", set()),
    ],
)
def test_a_workers_digest_covers_the_source_that_it_uses(edit_source, file, text, changed):
    before = worker_digests()
    edit_source(file, f"\n{text}\n")
    assert {name for name, digest in worker_digests().items() if digest != before[name]} == changed


def test_moving_a_workers_module_changes_nothing(edit_source):
    before = worker_digests()
    (paths.PACKAGE / "worker/pacing.py").rename(paths.PACKAGE / "workloads/stopwatch.py")
    for file in paths.PACKAGE.rglob("*.py"):
        file.write_text(file.read_text().replace("worker.pacing", "workloads.stopwatch"))
    assert worker_digests() == before


def test_one_piece_of_work_has_one_worker_on_any_number_of_gpus():
    study, system, digests = checked_study({"each_gpu": True}), System(), defaultdict(set)
    inspector = Inspector(system)
    for each in expand(study, "node", system, gpu_node(4)):
        digests[each.point.workload, str(each.variant)].add(inspector.look([each], (), True).worker)
    assert {len(found) for found in digests.values()} == {1}


def test_a_scaling_curve_changes_edition_as_a_whole(edit_source):
    def study(*counts):
        return study_of(1, {"cpu_devices": list(counts)}, solver=READS)

    for text in ("1", "22"):
        Path("in.dat").write_text(text)
        measure(study(1))
    assert measure(study(1, 2)) == 1
    edit_source("workloads/command/declaration.py", "\nOPTION = 1\n")
    assert measure(study(1, 2, 3)) == 3
    results(study(1, 2, 3))
    current = StudyFolder.headlines("summary", in_study="true")
    assert [(row["devices"], row["edition"]) for row in current] == [("1", "3"), ("2", "3"), ("3", "3")]


def test_after_an_upgrade_a_point_that_always_fails_costs_the_others_nothing(edit_source):
    study = study_of(1, {"cpu_devices": [1, 2]}, solver="[ {devices} = 1 ] && echo rate: 5")
    measure(study)
    edit_source("workloads/command/declaration.py", "\nOPTION = 1\n")
    assert measure(study) == 1


def test_a_switch_whose_value_is_hidden_still_tells_runs_apart(monkeypatch):
    for value, made in (("a b c d", 1), ("a b c d", 0), ("e f g h", 1)):
        monkeypatch.setenv("GMX_OPTIONS", value)
        assert measure(study_of(1, solver="echo rate: 5")) == made


def test_old_runs_under_two_thread_counts_share_no_median():
    shutil.copytree(REPOSITORY / "tests/data/first-release-command", paths.RESULTS)
    for threads, file in enumerate(sorted(paths.RESULTS.rglob("record.json")), start=1):
        record = json.loads(file.read_text()) | {"environment": {"OMP_NUM_THREADS": str(threads)}}
        record["windows"][0]["metrics"][0]["value"] = 100 * threads
        file.write_text(json.dumps(record))
    assert results(study_of(2, solver=READS)) == [(200, 200, 1, True)]


def test_records_of_the_first_release_stay_finished_and_gain_no_repeat(monkeypatch):
    """Commit 62e09cf made these two runs of READS, with 2315 in the file."""
    shutil.copytree(REPOSITORY / "tests/data/first-release-command", paths.RESULTS)
    stored = StudyFolder.stored_bytes()
    monkeypatch.setattr("wattmark.study.series.changes", lambda records, now: None)  # it ran on another CPU
    Path("in.dat").write_text("406")
    monkeypatch.setenv("MKL_DYNAMIC", "false")
    assert measure(study_of(2, solver=READS)) == 0
    assert results(study_of(2, solver=READS)) == [(2315, 2315, 2, True)]
    assert measure(study_of(3, solver=READS)) == 3
    assert results(study_of(3, solver=READS)) == [(406, 406, 3, True), (2315, 2315, 2, False)]
    assert stored.items() <= StudyFolder.stored_bytes().items()


@pytest.mark.slow
def test_run_status_compare_and_export_agree(folder, monkeypatch):
    script = f'{Path(sys.executable).name} -c \'print("rate:", open("in.dat").read())\' | tee log'
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    config = {"workloads": {"solver": command(script)}, "systems": {"node": None}}
    Path("in.dat").write_text("2315")
    measure(checked_study(config | {"repeats": 1}))
    Path("in.dat").write_text("406")
    folder.configure(repeats=2, **config)
    assert "because ./in.dat changed" in folder.wattmark("status")
    assert "because ./in.dat changed" in folder.run()
    assert "nothing to measure" in folder.run("-n")
    rows = [(row["median"], row["repeats"], row["in_study"]) for row in folder.headlines("summary")]
    assert sorted(rows) == [("2315", "1", "false"), ("406", "2", "true")]

    shutil.copytree("results/node", "results/twin")
    compared = folder.wattmark("compare", "node", "twin")
    assert "406" in compared
    assert "2315" not in compared

    folder.wattmark("export", "node", "-o", "node.zip")
    with zipfile.ZipFile("node.zip") as archive:
        assert not any(b"in.dat" in archive.read(name) for name in archive.namelist())
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    folder.wattmark("import", "../node.zip")
    there = results(checked_study({"repeats": 2}))
    assert [row[:3] for row in there] == [(406, 406, 2), (2315, 2315, 1)]


def test_a_workers_digest_is_the_same_from_kept_parses_and_from_damaged_ones():
    def digest():
        sources._parsed.cache_clear()
        return sources.Sources().digest("wattmark.worker.checks")

    fresh, kept = digest(), list(paths.PARSED.iterdir())
    assert (digest(), bool(kept)) == (fresh, True)
    for file in kept:
        file.write_text("")  # as a power cut may leave it
    assert digest() == fresh
