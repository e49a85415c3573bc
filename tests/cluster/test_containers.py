import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support import sysfs
from support.folder import command, wait_for
from support.needs import need
from support.runs import sweep
from wattmark import paths
from wattmark.errors import UserError
from wattmark.runner import images
from wattmark.study.config import System

pytestmark = pytest.mark.slow


def image_files():
    return sorted(path.suffix for path in paths.IMAGES.glob("*"))


def wrapped_runtime(script):
    """`setup` lines that put a script in front of the real Apptainer, which it may call as $real."""
    Path("bin").mkdir()
    Path("bin/apptainer").write_text(f"#!/bin/sh\nreal={shutil.which('apptainer')}\n{script}\n")
    Path("bin/apptainer").chmod(0o755)
    return f"export PATH={Path('bin').absolute()}:$PATH"


# An invented AMD node has no device files, and the runtime refuses to bind what is not there.
WITHOUT_AMD_DEVICES = (
    'for word; do shift; [ "$word" = /dev/kfd,/dev/dri ] && word=/dev/null; set -- "$@" "$word"; done; '
    'exec $real "$@"'
)


def test_an_image_is_pulled_once_and_a_bad_one_stops_only_its_system(folder, registry):
    reference, digest = registry.push("41")
    setup = wrapped_runtime('echo $1 >> calls; exec $real "$@"')
    systems = {
        "a": {"setup": setup},
        "b": {"setup": setup},
        "typo": {"workloads": {"job": {"container": f"{reference}0"}}},
    }
    workloads = {"job": command("cat /inside", container=reference)}
    folder.configure(repeats=1, only="a,b,typo", workloads=workloads, systems=systems)
    output = folder.run(succeeds=False)
    assert (
        f"The registry does not give {reference}0. Check its name and tag" in output.rpartition("Figures:")[2]
    )
    assert [(row["system"], row["median"]) for row in folder.headlines("summary")] == [
        ("a", "41"),
        ("b", "41"),
    ]
    for name in ("figures/job-results.pdf", "report.html", "poster.pdf"):
        assert Path("results", name).exists()
    assert {run.record.software["container_digest"] for run in folder.runs()} == {digest}
    assert (Path("calls").read_text().split(), image_files()) == (["pull", "exec", "exec"], [".json", ".sif"])

    workloads["job"]["container"], new_digest = registry.push("42")
    folder.configure(repeats=1, only="a", workloads=workloads, systems=systems)
    assert f"changed from {digest} to {new_digest}" in folder.run()
    assert [(row["series"], row["median"]) for row in folder.headlines("summary", system="a")] == [
        ("2", "42")
    ]


def test_inside_are_the_masks_env_and_binds_and_nothing_else(registry, monkeypatch, tmp_path):
    reference, _ = registry.push("1")
    images.prepare(reference, System())
    sysfs.amd_node(2)
    monkeypatch.setenv("LEAK", "leaked")
    monkeypatch.setenv("APPTAINERENV_HIP_VISIBLE_DEVICES", "7")
    monkeypatch.setenv("SINGULARITYENV_NVIDIA_TF32_OVERRIDE", "0")
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1")
    (tmp_path / "rate").write_text("rate: 5\n")
    system = {
        "env": {"TEXT": "$(id) `id` \"a\" 'b',c"},
        "binds": f"{tmp_path}:/extra:ro",
        "setup": wrapped_runtime(f'echo "$@" > arguments; {WITHOUT_AMD_DEVICES}'),
    }
    script = 'echo "$LEAK$HIP_VISIBLE_DEVICES$NVIDIA_TF32_OVERRIDE|$ROCR_VISIBLE_DEVICES|$PYTHONNOUSERSITE|$TEXT" > seen; sleep 0.5; cat /extra/rate'
    (record,) = sweep(command(script, container=reference), system)
    assert Path("seen").read_text() == "|1|1|$(id) `id` \"a\" 'b',c\n"
    assert (record.windows[0].metrics[0].value, record.windows[0].power.node_w) == (5, pytest.approx(200))
    arguments = Path("arguments").read_text()
    assert " --no-rocm --bind /dev/kfd,/dev/dri " in arguments
    assert " --rocm " not in arguments
    sweep(command(script, container=reference), system | {"container_flags": "--rocm"}, repeat=2)
    arguments = Path("arguments").read_text()
    assert " --rocm " in arguments
    assert "--no-rocm" not in arguments


def test_a_local_file_and_a_hang_inside_it(registry):
    reference, _ = registry.push("1")
    subprocess.run(["apptainer", "pull", "--disable-cache", "my image.sif", reference], check=True)
    images.prepare("my image.sif", System())
    before = set(psutil.Process().children(recursive=True))
    (record,) = sweep(command("sleep 987 & sleep 987", container="my image.sif", timeout_s=3))
    assert (record.status, record.software["container_digest"][:11]) == ("timed_out", "sif-sha256:")
    assert set(psutil.Process().children(recursive=True)) == before
    Path("my image.sif").write_bytes(b"replaced")
    assert images.ready_image("my image.sif") is None
    with pytest.raises(UserError, match=r"there is no file absent\.sif"):
        images.prepare("absent.sif", System())


def test_a_pull_is_retried_and_leaves_no_half_image(registry, monkeypatch):
    monkeypatch.setattr(images, "RETRY_AFTER_S", (0, 0))
    reference, digest = registry.push("1")
    setup = wrapped_runtime(
        'echo >> tries; [ $(wc -l < tries) = 5 ] && exec $real "$@"; echo half > $3; echo EOF; exit 1'
    )
    with pytest.raises(UserError, match="Check the network"):
        images.prepare(reference, System(setup=setup))
    assert image_files() == []
    images.prepare(reference, System(setup=setup))
    assert images.ready_image(reference).digest == digest


def test_an_interrupted_pull_leaves_no_half_image(folder, registry):
    reference, _ = registry.push("1")
    setup = wrapped_runtime('[ -e begun ] && exec $real "$@"; echo half > $3; touch begun; exec sleep 600')
    folder.configure(
        repeats=1,
        workloads={"job": command("cat /inside", container=reference)},
        systems={"a": {"setup": setup}},
    )
    process = folder.start("run")
    wait_for(Path("begun").exists)
    os.killpg(process.pid, signal.SIGINT)
    folder.finish(process, succeeds=False)
    assert image_files() == []
    folder.run()
    assert folder.headlines("summary")[0]["median"] == "1"


def test_a_folder_that_cannot_be_written_is_not_blamed_on_the_registry(monkeypatch):
    monkeypatch.setattr(images, "RETRY_AFTER_S", ())
    setup = "echo 'FATAL: mkdir /scratch/tmp: permission denied'; trap - EXIT; exit 255"
    with pytest.raises(UserError, match=r"the disk.*mkdir /scratch/tmp"):
        images.prepare("docker://127.0.0.1:1/never:pulled", System(setup=setup))


def test_no_runtime():
    with pytest.raises(UserError, match="neither apptainer nor singularity is on PATH"):
        images.prepare("docker://127.0.0.1:1/never:pulled", System(setup="PATH=/nowhere"))
    assert image_files() == []


@pytest.fixture
def oldest(registry):
    """A system whose container holds the oldest supported Python, Keras and frameworks."""
    python = os.environ.get("WATTMARK_OLDEST_PYTHON")
    need(python, "WATTMARK_OLDEST_PYTHON (see .ci/run)")
    reference, _ = registry.push("1")
    images.prepare(reference, System())
    return {"container": reference, "python": python, "binds": str(Path(python).parents[1])}


@pytest.mark.parametrize(("engine", "tuned"), [("tensorflow", False), ("jax", False), ("jax", True)])
def test_resnet50_in_a_container_on_the_oldest_python(oldest, engine, tuned):
    options = {"engine": engine, "tuned": tuned, "batch_size": 2, "steps": 1}
    (record,) = sweep(options, oldest, name="resnet50")
    assert record.status == "ok", record.reason
    assert record.software["python"].startswith("3.10.")
    assert tuned or record.software["keras"] == "3.5.0"
    assert not sys.version.startswith("3.10")


def test_an_image_that_cannot_do_the_work_says_why(oldest, tmp_path):
    def reason(system, name):
        return sweep({"batch_size": 1, "precision": "fp32"}, system, name="resnet50", invocation=name)[
            -1
        ].reason

    assert "A program is missing" in reason({"container": oldest["container"]}, "no python")
    (tmp_path / "empty").mkdir()
    hidden = f"{tmp_path}/empty:{oldest['binds']}/lib/python3.10/site-packages/keras"
    assert "name a `container` that has it" in reason(
        oldest | {"binds": [oldest["binds"], hidden]}, "no framework"
    )
    sysfs.amd_node(1)
    assert "sees 0 of 1 GPU(s)" in reason(oldest | {"setup": wrapped_runtime(WITHOUT_AMD_DEVICES)}, "no gpu")
