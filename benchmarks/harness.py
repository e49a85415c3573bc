"""Running a workload as a study would, without the study, so that a peer can run beside it."""

import json
import multiprocessing
import os
import subprocess
import tempfile
from pathlib import Path

from wattmark import paths
from wattmark.records.store import LOG_FILE
from wattmark.runner.attempt import Bench
from wattmark.runner.host_lock import host_lock
from wattmark.runner.run import Runner
from wattmark.runner.shell import for_tool, native_python
from wattmark.sensors.machine import probe
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import devices_of, expand


def measure(name, options, engine="jax", env=None, python=None):
    """The windows of one run of each of the workload's points."""
    study = checked_study({"engine": engine, "workloads": {name: options}})
    system, machine, windows = System(env=env or {}, python=python), probe(), []
    cache = (paths.COMPILE_CACHE / "benchmarks").absolute()
    for planned in expand(study, "this", system, machine.node):
        devices = devices_of(planned, machine.node)
        with host_lock(alone=True) as lock, tempfile.TemporaryDirectory() as folder:
            bench = Bench(machine, devices, Path(folder), lock, lambda: True)
            runner = Runner(study, system, planned, bench, cache, planned.entry.options.time_limit_s, {})
            record = runner.measure([], {}, {}, repeat=1)
            if record.status not in ("ok", "skipped"):
                log = Path(folder, LOG_FILE).read_text(errors="replace")
                raise SystemExit(f"{log[-1500:]}\n{name}: {record.status}. {record.reason}")
        windows += record.windows
    return windows


def describe_machine():
    node = probe().node
    gpu = f"{node.devices[0].name}, driver {node.driver}; " if node.devices else ""
    print(f"{gpu}{node.cpu_model}, {node.cpu_cores} cores", flush=True)


def print_ratio(what, ours, peer_name, peer, unit):
    print(f"{what}: {ours:,.2f} {unit}; {peer_name} {peer:,.2f}; ratio {ours / peer:.3f}", flush=True)


def apart(function, *arguments, limit_s=None):
    """In a process that ends, so that a peer holds no memory of the GPU while Wattmark runs."""
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply_async(function, arguments).get(limit_s)


def torch_python():
    return native_python(for_tool(System(), "pytorch"))


def peer_results(python, script, turns):
    """The lines of JSON that a peer in this folder prints, as they come."""
    argv = [python or torch_python(), Path(__file__).with_name(script), json.dumps(turns)]
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(paths.PACKAGE.parent), os.getenv("PYTHONPATH", "")])
    }
    with host_lock(alone=True), subprocess.Popen(argv, stdout=subprocess.PIPE, env=env) as process:
        yield from map(json.loads, process.stdout)
    if process.returncode:
        raise SystemExit("PyTorch failed. Name an interpreter that has it with --torch-python.")
