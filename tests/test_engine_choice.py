"""TensorFlow is the default wherever it runs. Elsewhere JAX is used, or a study that names it is refused."""

import sys
import venv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.folder import StudyFolder
from support.records import gpu_node, store_run
from wattmark.runner import engine_choice
from wattmark.runner.engine_choice import choose_engine, installed_natively
from wattmark.runner.shell import for_tool, native_python
from wattmark.runner.sweep import Assignment, Sweep
from wattmark.sensors.machine import probe
from wattmark.study.config import Study, System
from wattmark.study.points import REASON_KEY, expand
from wattmark.worker.engines.base import Card
from wattmark.worker.engines.tensorflow import ENGINE as TENSORFLOW
from wattmark.workflow.plan import Plan

GOOGLES = {"version": "2.22.0", "vendors": ["nvidia"], "cuda": "12.5"}
WITH_NEWER_CUDA = GOOGLES | {"cuda": "12.9"}
FOR_ARM = {"version": "2.22.0", "vendors": []}
FOR_CUDA_13 = {"version": "2.11.0+cu130", "cuda": "13.0"}


def node_of(architecture, driver="580.65.06"):
    vendor = "amd" if architecture.startswith("gfx") else "nvidia"
    return gpu_node(1, architecture=architecture, vendor=vendor).model_copy(update={"driver": driver})


@pytest.mark.parametrize(
    ("build", "architecture", "driver", "words"),
    [
        *((GOOGLES, name, "580.65", "cannot compile") for name in ("sm_100", "sm_103", "sm_110", "sm_121")),
        (GOOGLES, "sm_120", "580.65", None),
        (GOOGLES, "sm_90", "550.144.03", "driver 555"),
        (GOOGLES, "sm_90", "555.42.02", None),
        (GOOGLES, "sm_90", None, None),
        (GOOGLES, "sm_80", "535.183.01", None),
        (WITH_NEWER_CUDA, "sm_100", "580.65", None),
        (GOOGLES | {"version": "2.23.0"}, "sm_100", "580.65", None),
        ({}, "sm_100", "580.65", None),
        (FOR_ARM, "sm_90", "580.65", "without support for NVIDIA"),
        (GOOGLES, "gfx942", "6.10", "without support for AMD"),
        ({"vendors": ["amd"]}, "gfx942", "6.10", None),
        (None, "gfx942", "6.10", "not installed"),
    ],
)
def test_where_tensorflow_runs(build, architecture, driver, words):
    reason = TENSORFLOW.why_cannot_run(
        build, Card(node_of(architecture).gpus[0].vendor, "G", architecture, driver)
    )
    assert words in reason if words else reason is None


def test_the_forward_compatibility_package_makes_up_for_an_old_driver():
    card = Card("nvidia", "H100", "sm_90", "535.183.01")
    assert TENSORFLOW.why_cannot_run(GOOGLES | {"driver_cuda": 12080}, card) is None


def test_the_build_is_read_from_the_interpreter_that_workers_use(tmp_path):
    files = {
        "tensorflow/__init__.py": "raise SystemExit('it must not be imported')",
        "tensorflow/python/platform/build_info.py": "build_info = {'is_cuda_build': True}",
        "tensorflow/include/external/local_config_cuda/cuda/cuda/cuda_config.h": '#define TF_CUDA_VERSION "12.9.1"',
        "tensorflow-2.22.0.dist-info/METADATA": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    system = System(setup=f"echo loading; export PYTHONPATH={tmp_path}")
    assert installed_natively(system)["tensorflow"].items() >= WITH_NEWER_CUDA.items()
    assert installed_natively(System(setup="false")) == {}


@pytest.fixture
def choose(monkeypatch):
    def choose(config, node, records=(), has_jax=True, pytorch=None, **more):
        installed = {"tensorflow": GOOGLES, "jax": {} if has_jax else None, "pytorch": pytorch}
        monkeypatch.setattr(engine_choice, "installed_natively", lambda system: installed)
        study = Study.model_validate({"systems": {"a": {}}} | config)
        study = Plan.model_validate_json(Plan(study=study).model_dump_json(exclude_none=True)).study
        choice = choose_engine(study, "a", study.systems["a"], node, list(records), **more)
        settings = [
            (p.point.workload, p.point.settings) for p in expand(choice.study, "a", study.systems["a"], node)
        ]
        return choice, {(name, point["engine"]) for name, point in settings if "engine" in point}

    return choose


@pytest.mark.parametrize(("architecture", "engine"), [("sm_90", "tensorflow"), ("sm_100", "jax")])
def test_the_default_study(choose, architecture, engine):
    choice, engines = choose({}, node_of(architecture), pytorch=FOR_CUDA_13)
    assert engines == {("llm", "pytorch"), *((name, engine) for name in ("resnet50", "cifar10", "matmul"))}
    assert not choice.refusals
    assert len(choice.notes) == (engine == "jax")


@pytest.mark.parametrize(
    "config",
    [
        {"engine": "tensorflow", "workloads": {"matmul": {}}},
        {"workloads": {"matmul": {"engine": "tensorflow"}}},
        {"workloads": {"matmul": {}}, "systems": {"a": {"workloads": {"matmul": {"engine": "tensorflow"}}}}},
    ],
)
def test_an_engine_that_is_set_is_refused_and_not_replaced(choose, config):
    choice, engines = choose(config, node_of("sm_103"))
    assert engines == {("matmul", "tensorflow")}
    assert "sm_103). Set `engine: jax`" in choice.refusals["matmul"]


def test_with_no_jax_to_turn_to_it_is_refused(choose):
    choice, _ = choose({}, node_of("sm_100"), has_jax=False)
    assert "`make setup` to get JAX" in choice.refusals["resnet50"]


def test_any_engine_that_is_set_and_not_installed_is_refused(choose):
    choice, _ = choose({"engine": "jax"}, node_of("sm_90"), has_jax=False)
    assert choice.refusals["matmul"].startswith("JAX is not installed. Set `engine: tensorflow`")


def test_a_vendors_image_keeps_its_tensorflow_and_googles_is_refused(choose):
    workloads = {
        "resnet50": {"container": "docker://nvcr.io/nvidia/tensorflow:25.02-tf2-py3"},
        "cifar10": {"container": "docker://tensorflow/tensorflow:2.22.0-gpu"},
        "matmul": {},
    }
    choice, engines = choose({"workloads": workloads}, node_of("sm_100"))
    assert engines == {("resnet50", "tensorflow"), ("cifar10", "tensorflow"), ("matmul", "jax")}
    assert list(choice.refusals) == ["cifar10"]


def test_a_system_that_measures_its_cpu_keeps_tensorflow(choose):
    _, engines = choose({"systems": {"a": {"cpu_devices": 1}}}, node_of("sm_100"))
    assert {engine for _, engine in engines} == {"tensorflow"}


def record_of(node, engine, software):
    record = store_run("a", 100.0).record
    settings = record.point.settings | {"engine": engine, "device_kind": "gpu"}
    point = record.point.model_copy(update={"settings": settings})
    return record.model_copy(update={"node": node, "software": software, "point": point})


def test_a_study_that_tensorflow_finished_is_not_measured_again(choose):
    node = node_of("sm_90", "550.144.03")
    records = [record_of(node, "tensorflow", {"tensorflow": "2.22.0"})]
    assert ("resnet50", "tensorflow") in choose({}, node, records)[1]
    assert ("resnet50", "jax") in choose({}, node_of("sm_90", "535.183.01"), records)[1]


@pytest.mark.parametrize(("software", "engine"), [({REASON_KEY: "Why."}, "jax"), ({}, "tensorflow")])
def test_a_node_out_of_sight_is_expected_to_choose_as_it_last_did(choose, software, engine):
    _, engines = choose({}, None, [record_of(node_of("sm_90"), "jax", software)])
    assert ("resnet50", engine) in engines


@pytest.mark.parametrize(
    ("build", "node", "why"),
    [
        (None, node_of("sm_90"), "PyTorch is not installed."),
        (None, None, "PyTorch is not installed."),
        ({"version": "2.13.0+cpu"}, node_of("sm_90"), "without support for NVIDIA"),
        (FOR_CUDA_13, node_of("gfx942"), "without support for AMD"),
        (FOR_CUDA_13, node_of("sm_70"), "has no code for"),
        (FOR_CUDA_13, node_of("sm_90", "570.86"), "needs driver 580"),
    ],
)
def test_a_default_study_says_what_it_leaves_out_and_a_named_workload_is_refused(choose, build, node, why):
    choice, engines = choose({"engine": "jax"}, node, pytorch=build, shares_packages=True)
    assert {name for name, _ in engines} == {"resnet50", "cifar10", "matmul"}
    note, *others = choice.notes
    assert [each.split()[0] for each in others] == (
        [] if node else ["collectives"]
    )  # which may have two GPUs
    assert note.startswith("llm is left out.")
    assert why in note
    assert "make pytorch" in note
    assert not choice.refusals
    if node:
        assert why in choose({"workloads": {"llm": {}}}, node, pytorch=build)[0].refusals["llm"]


def test_a_node_with_packages_of_its_own_gets_its_chance(choose):
    assert ("llm", "pytorch") in choose({}, None)[1]


@pytest.mark.parametrize(
    ("config", "inherits"), [({}, False), ({"engine": "pytorch"}, True), ({"workloads": {"llm": {}}}, True)]
)
def test_a_systems_image_is_not_asked_for_an_engine_that_the_config_never_named(config, inherits):
    study = Study.model_validate(config | {"systems": {"a": {"container": "docker://vendor/image"}}})
    planned = expand(study, "a", study.systems["a"], node_of("sm_90"))
    images = {each.entry.container for each in planned if each.point.workload == "llm"}
    assert images == {"docker://vendor/image" if inherits else None}


def test_an_engines_own_environment_is_used_unless_the_system_names_a_python(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    venv.create(tmp_path / "pytorch", symlinks=True)
    (site,) = tmp_path.glob("pytorch/lib/python*/site-packages")
    (site / "numpy").symlink_to(Path(np.__file__).parent)
    (site / "numpy.libs").symlink_to(Path(np.__file__).parents[1] / "numpy.libs")
    (site / "torch").mkdir()
    (site / "torch/__init__.py").write_text("raise SystemExit('it must not be imported')")
    lines = "__version__ = '2.11.0+cu130'", "cuda: Optional[str] = '13.0'", "hip: Optional[str] = None"
    (site / "torch/version.py").write_text("\n".join([*lines, "git_version = 'abc'"]))

    builds = installed_natively(System())
    assert builds["pytorch"] == FOR_CUDA_13 | {"lacks": []}
    assert builds["tensorflow"]
    assert installed_natively(System(env={"PATH": "/nowhere", "CC": ""}))["pytorch"]["lacks"] == [
        "a C compiler"
    ]
    assert native_python(for_tool(System(container="a.sif"), "pytorch")) == str(
        tmp_path / "pytorch/bin/python"
    )
    assert native_python(for_tool(System(python="/site/python"), "pytorch")) == "/site/python"


def test_a_workload_on_its_own_engine_does_not_hide_why_the_others_moved(choose):
    node = node_of("sm_100")
    records = [record_of(node, "jax", {REASON_KEY: "Why."}), record_of(node, "pytorch", {})]
    assert ("resnet50", "jax") in choose({}, None, records)[1]


def test_the_remedy_suits_the_cause(choose):
    def note(build, system=None, driver="580.65"):
        return choose({"systems": {"a": system}}, node_of("sm_90", driver), pytorch=build)[0].left_out["llm"]

    assert "TORCH_INDEX" in note(FOR_CUDA_13, driver="570.86")
    assert "Install one for /site/python" in note(None, {"python": "/site/python"})
    assert "needs a C compiler on the node" in note(FOR_CUDA_13 | {"lacks": ["a C compiler"]})


def test_a_job_that_must_leave_a_workload_out_says_why_and_does_not_block_it_for_good(choose, monkeypatch):
    node = node_of("sm_90", "570.86")
    choose({}, node, pytorch=FOR_CUDA_13)
    monkeypatch.setattr(Sweep, "_probe", lambda self: replace(probe(), node=node))
    study = Study.model_validate({"systems": {"a": {}}})
    Sweep(Assignment(study, "a", study.systems["a"], "llm", 1, "first", 1, "first")).run()
    (record,) = (run.record for run in StudyFolder.runs())
    assert (record.status, "needs driver 580" in record.reason) == ("skipped", True)

    choice, engines = choose({}, None, [record], pytorch=FOR_CUDA_13)
    assert ("llm", "pytorch") not in engines
    assert "needs driver 580" in choice.left_out["llm"]
    named = {"systems": {"a": {"workloads": {"llm": {}}}}}
    choice, _ = choose(named, None, [record], pytorch=FOR_CUDA_13)
    planned = [each.point for each in expand(choice.study, "a", choice.study.systems["a"], node)]
    assert [point.key == record.point.key for point in planned if point.workload == "llm"] == [False, False]
