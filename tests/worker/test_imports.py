"""A worker runs in a vendor's image, and the host plans without loading a framework."""

import ast
import os
import subprocess
import sys

from support.needs import need
from wattmark import paths
from wattmark.worker.engines import engines
from wattmark.workloads.frameworks import FrameworkWorkload
from wattmark.workloads.registry import built_in

WORKERS = [workload.module for workload in built_in().values()]


def loaded_by(*modules):
    program = f"import sys; before = {{*sys.modules}}; import {', '.join(modules)}; print({{*sys.modules}} - before)"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    tops = {name.partition(".")[0] for name in ast.literal_eval(printed.decode())}
    return {name for name in tops - sys.stdlib_module_names if not name.startswith(("_", "cython"))}


def test_workers_and_engines_need_only_numpy_until_they_open_a_device():
    shared = ["main", "trial", "builds", *(f"engines.{name}" for name in engines())]
    assert loaded_by(*WORKERS, *(f"wattmark.worker.{name}" for name in shared)) == {"numpy", "wattmark"}


def test_every_worker_loads_on_the_oldest_python():
    need(python := os.environ.get("WATTMARK_OLDEST_PYTHON"), "WATTMARK_OLDEST_PYTHON (see .ci/run)")
    env = os.environ | {"PYTHONPATH": str(paths.PACKAGE.parent)}
    subprocess.run([python, "-B", "-c", f"import {', '.join(WORKERS)}"], env=env, check=True)


def test_a_port_is_found_by_its_engines_name():
    workloads = [each for each in built_in().values() if isinstance(each, FrameworkWorkload)]
    ports = {workload.kind: workload.ported_to()[:3] for workload in workloads}
    assert ports["resnet50"] == ports["matmul"] == ["tensorflow", "jax", "pytorch"]
    assert (ports["cifar10"], ports["llm"]) == (["tensorflow", "jax"], ["pytorch"])
