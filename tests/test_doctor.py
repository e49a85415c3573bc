"""`wattmark doctor` runs real work with each framework, and gives a remedy for each thing missing."""

import pytest

from support import sysfs
from support.records import gpu_node
from wattmark import doctor, paths
from wattmark.study.config import Study
from wattmark.worker import trial
from wattmark.worker.engines.jax import Jax
from wattmark.worker.errors import WrongAnswerError

CPU_NODE = gpu_node(1).model_copy(update={"gpus": [], "devices": []})


@pytest.mark.slow
def test_doctor_gives_a_remedy_for_each_thing_missing(folder):
    sysfs.amd_node(1, power_w=42)
    output = folder.wattmark("doctor", succeeds=False)
    for finding in (
        "MI50",
        "42 W now",
        "modprobe",
        "TensorFlow sees 0 of 1 GPU(s) asked for. Use a build for this GPU",
        "built without support for AMD GPUs. JAX is used instead.",
        "it needs jax",
        "hip does not start (ModuleNotFoundError: No module named 'cupy')",
        "it needs hip",
    ):
        assert finding in output
    assert "it needs tensorflow" not in output


def test_an_engine_that_is_set_and_cannot_run_stops_the_study():
    sysfs.amd_node(1)
    study = Study.model_validate({"engine": "tensorflow", "workloads": {"matmul": {}}})
    (finding,) = doctor._study(study, {})
    assert finding.stops_the_study
    assert "Set `engine: jax`" in finding.text


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["tensorflow", "jax"])
def test_each_framework_runs_a_compiled_step(engine):
    finding = doctor._framework(engine, CPU_NODE)
    assert finding.is_well, finding.text
    assert finding.text.endswith("ran a compiled step on the CPU")


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["tensorflow", "jax"])
def test_a_framework_that_sees_its_device_and_cannot_compile_is_not_well(engine, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_no_such_flag")
    finding = doctor._framework(engine, CPU_NODE)
    assert not finding.is_well
    assert "cannot run a compiled step" in finding.text
    assert "xla_no_such_flag" in finding.text


def test_a_wrong_answer_names_its_device(monkeypatch):
    monkeypatch.setattr(Jax, "open_devices", lambda self, settings: [0, 1])
    monkeypatch.setattr(Jax, "trial", lambda self, device: [trial.EXPECTED, float("nan")][device])
    with pytest.raises(WrongAnswerError, match="device 1 computed nan"):
        trial.try_engine({"engine": "jax"})


def test_a_back_end_compiles_a_kernel_or_says_why_not(monkeypatch):
    assert doctor._backend("openmp", CPU_NODE).is_well
    monkeypatch.setenv("CC", "no-such-compiler")
    finding = doctor._backend("openmp", CPU_NODE)
    assert (finding.is_well, "no-such-compiler cannot compile" in finding.text) == (False, True)
    assert "make setup" not in finding.text


@pytest.mark.parametrize("is_clone", [True, False])
def test_only_a_clone_is_told_to_run_make(monkeypatch, is_clone):
    monkeypatch.setattr(paths, "IS_CLONE", is_clone)
    monkeypatch.setattr(doctor, "_trial", lambda *_: (False, "ModuleNotFoundError: No module named 'it'"))
    findings = [doctor._framework(engine, CPU_NODE) for engine in ("jax", "pytorch")]
    for finding in [*findings, doctor._backend("opencl", CPU_NODE)]:
        assert ("`make " in finding.text) == is_clone
