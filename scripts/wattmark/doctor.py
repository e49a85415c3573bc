"""`wattmark doctor`: what this machine can measure, with a remedy for each thing missing."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wattmark import paths
from wattmark.errors import UserError
from wattmark.records.credentials import METER_PASSWORD
from wattmark.records.model import Node
from wattmark.records.secrets import Secrets
from wattmark.runner import meter_watch
from wattmark.runner.idle import idle_window
from wattmark.runner.launch import FIND_RUNTIME, NO_RUNTIME
from wattmark.runner.meter_watch import Watched
from wattmark.runner.shell import EXPLAINED, after_setup, for_tool, native_python
from wattmark.sensors.machine import Machine, probe
from wattmark.sensors.polled import PolledMeter
from wattmark.sensors.power import PLUGIN_NOTE, STAND_IN_NOTE
from wattmark.sensors.whole_node import NO_WHOLE_NODE, shortest_window_s
from wattmark.study import placement
from wattmark.study.config import Study, System
from wattmark.study.loading import load_study
from wattmark.worker.engines import engines
from wattmark.worker.engines.base import how_to_set_up
from wattmark.workflow.survey import survey_study
from wattmark.workloads.kernels import gpu_backend

TRIAL_TIMEOUT_S = 300
COVERS = {"node": "the whole node", "package": "the CPU", "dram": "the memory"}


class Finding(NamedTuple):
    is_well: bool
    text: str
    stops_the_study: bool = False


def _devices(machine: Machine) -> Iterator[Finding]:
    node = machine.node
    yield Finding(True, f"CPU: {node.cpu_model}, {node.cpu_cores} cores, {node.memory_bytes / 1e9:.0f} GB")
    visible = {device.gpu_index for device in node.devices}
    for gpu in node.gpus:
        facts: list[object] = [
            gpu.name,
            gpu.memory_bytes and f"{gpu.memory_bytes / 1e9:.0f} GB",
            f"driver {node.driver}",
        ]
        facts += [
            gpu.power_limit_w and f"limit {gpu.power_limit_w:.0f} W",
            gpu.index not in visible and "masked",
        ]
        yield Finding(True, f"GPU {gpu.index}: {', '.join(map(str, filter(None, facts)))}")
        if pids := machine.gpu_processes(gpu.index):
            yield Finding(
                False,
                f"GPU {gpu.index} is in use by process(es) {sorted(pids)}. Stop them, or runs are flagged.",
            )
    yield from (Finding(False, note) for note in (node.topology.notes if node.topology else []))
    if machine.gpu_problem:
        yield Finding(False, machine.gpu_problem)
    elif not node.gpus:
        yield Finding(
            False,
            "No GPU, so the CPU is measured. If there is one, install its driver, or run this on its node.",
        )


def _sensors(machine: Machine) -> Iterator[Finding]:
    if (idle := idle_window(machine, machine.node.devices)) is None:
        yield from (Finding(False, note) for note in machine.notes)
        return
    power = idle.power
    if power.node_w:
        summed = ", ".join(power.node_sensors)
        yield Finding(True, f"{power.node_w:.0f} W now, from {summed} (scope {power.scope})")
    for info in (
        sensor.info for sensor in machine.sensors if sensor.info.is_plugins and sensor.info.has_power
    ):
        if (
            info.kind != "node"
            and info.name not in power.node_sensors
            and (w := idle.sums.total_w([info.name]))
        ):
            yield Finding(True, f"{info.name} reads {w:.0f} W. It is recorded, and is in no sum.")
    for note in power.notes:
        if not note.startswith((PLUGIN_NOTE, NO_WHOLE_NODE)):
            yield Finding(note.startswith(STAND_IN_NOTE), note)


def _meter(whose: str, watched: Watched) -> Finding:
    sensor, period_s = watched.sensor, watched.period_s
    name, covers = whose + sensor.info.name, COVERS[sensor.info.kind]
    reads = f"reads {watched.power_w:,.0f} W for {covers}" if watched.power_w else ""
    if watched.error or not reads:
        failure = sensor.failure if isinstance(sensor, PolledMeter) else None
        said = " ".join(Secrets.inherited().hide(failure.detail).split()) if failure else ""
        text = f"{name} {reads}, but" if reads else f"{name} gives no power:"
        return Finding(False, f"{text} {watched.error or 'it does not count'}.{said and f' ({said})'}")
    changes = f"changed {len(watched.changes_s)} time(s) in {meter_watch.LONGEST_WATCH_S:g} s"
    text = f"{name} {reads}, and {f'changes every {period_s:.1f} s' if period_s else changes}."
    if sensor.info.kind == "node":
        text += f" It needs windows of {shortest_window_s(sensor.info):g} s or more."
    if sensor.info.is_configured and (period_s or 0) > 2 * sensor.info.update_period_s:
        text += f" If it is as slow under load, give it `period_s: {period_s:.2g}`."
    return Finding(True, text)


def _meters(machine: Machine) -> Iterator[Finding]:
    """Those of this node, and the `meter` of each of the study's systems that this node belongs to."""
    meters = [("", each) for each in machine.sensors if each.info.title or each.info.kind == "node"]
    try:
        study = load_study()
    except UserError:  # the last section says why
        study = Study()
    elsewhere = []
    for name, system in (study.systems or {}).items():
        if system.meter and (own := system.meter.sensors(machine.node.host)):
            is_in_a_job = bool(system.slurm and "SLURM_JOB_ID" in os.environ)
            node = probe(system.env).node if system.env else machine.node
            where = placement.place(study, name, system, node, bool(shutil.which("sbatch")))[0]
            if where == "here" or (is_in_a_job and not placement.mismatch(system, node)):
                meters.append((f"{name}: ", own[0]))
            else:
                elsewhere.append(name)
    watched = meter_watch.watch([sensor for _, sensor in meters])
    yield from (_meter(whose, each) for (whose, _), each in zip(meters, watched, strict=True))
    for name in elsewhere:
        yield Finding(True, f"{name}: its `meter` was not tried. Run `wattmark doctor` on one of its nodes.")
    if not elsewhere and not any(sensor.info.kind == "node" for _, sensor in meters):
        usual = "No meter of the whole node. For Redfish, ipmitool or a PDU, give the system a `meter`."
        yield Finding(False, next((note for note in machine.notes if note.startswith(NO_WHOLE_NODE)), usual))


def _trial(kind: str, name: str, node: Node) -> tuple[bool, str]:
    """Whether an `engine` or a `backend` did a little work on all devices, and its versions or why not."""
    vendor = node.gpus[0].vendor if node.devices else None
    with tempfile.TemporaryDirectory() as cache:  # which is empty, so that the work is really compiled
        settings = {kind: name, "vendor": vendor, "device_kind": "gpu" if vendor else "cpu", "cache": cache}
        env = {key: value for key, value in os.environ.items() if not key.startswith(METER_PASSWORD)}
        if engine := engines().get(name):
            env |= engine.environment(settings, Path(cache), vendor) | engine.little_memory
        arguments = ["wattmark.worker.trial", json.dumps(settings | {"devices": len(node.devices) or 1})]
        argv = [native_python(for_tool(System(), name)), str(paths.BOOT), *arguments]
        try:
            asked = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=TRIAL_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            return False, "it hangs, so check the GPU's driver"
    said = (asked.stderr if asked.returncode else asked.stdout).strip().rpartition("\n")[2].rstrip(".")
    return not asked.returncode, said or f"exit status {asked.returncode}"


def _framework(engine: str, node: Node) -> Finding:
    has_run, said = _trial("engine", engine, node)
    if has_run:
        where = f"{len(node.devices)} GPU(s)" if node.devices else "the CPU"
        return Finding(True, f"{engine} {said} ran a compiled step on {where}")
    how = engines()[engine].how_to_install(None)
    remedy = "" if "`make setup" in said else f" {how}, or use a `container` or another `engine`."
    return Finding(False, f"{engine} cannot run a compiled step: {said}.{remedy}")


def _backend(name: str, node: Node) -> Finding:
    has_run, said = _trial("backend", name, node)
    if has_run:
        return Finding(True, f"{name}: {said}")
    # Installing again mends neither a compiler nor a driver.
    how = how_to_set_up() if said.startswith(("ModuleNotFoundError", "ImportError")) else "Fix that error"
    return Finding(False, f"{name} does not start ({said}). {how}, or choose another `backend`.")


def _backends(node: Node) -> dict[str, Finding]:
    best = gpu_backend(node.gpus[0].vendor) if node.devices else "openmp"
    return {name: _backend(name, node) for name in (best, "opencl")}


def _runtime(system: System) -> Finding:
    script = after_setup(system, [FIND_RUNTIME, 'exec "$runtime" --version'])
    asked = subprocess.run(script, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    said = (asked.stdout.strip() or asked.stderr.strip() or NO_RUNTIME).rpartition("\n")[2]
    return Finding(asked.returncode == 0, said.removeprefix(EXPLAINED))


def _scheduler() -> Finding:
    if sbatch := shutil.which("sbatch"):
        return Finding(True, f"Slurm: {sbatch}")
    return Finding(
        False, "No Slurm. Without it, run `only=NAME` on each machine and copy results/NAME/ home."
    )


def _study(study: Study, frameworks: dict[str, Finding]) -> Iterator[Finding]:
    for survey in survey_study(study, with_slurm=bool(shutil.which("sbatch"))):
        if survey.where == "elsewhere":
            yield Finding(True, f"{survey.name}: left for elsewhere, since {survey.why_elsewhere}")
            continue
        yield from (Finding(True, f"{survey.name}: {note}") for note in survey.engine_choice.notes)
        system, problems = (
            survey.system,
            [survey.problem, *survey.engine_choice.refusals.values(), *survey.doubts],
        )
        for entry in survey.entries:
            tool = entry.workload.tool(entry.options, study.defaults)
            problems.append(tool.problem)
            if entry.container and not (runtime := _runtime(system)).is_well:
                problems.append(runtime.text)
            # With a `setup` or `python` of its own, the system has frameworks that were not tried above.
            is_as_tried = not (entry.container or system.setup or system.python or system.cpu_devices)
            ours = [run.planned for run in survey.due if run.planned.entry == entry]
            needed = {
                tool.name,
                *(str(p.point.settings.get("backend")) for p in ours if not p.variant.skip_reason),
            }
            # Under Slurm this host is no compute node, so what it lacks for kernels says nothing.
            needed &= {tool.name} if survey.where == "slurm" else needed
            lacking = [name for name in frameworks if name in needed and not frameworks[name].is_well]
            problems += [f"it needs {name}; see above." for name in lacking if is_as_tried]
        found = [
            Finding(False, f"{survey.name}: {problem}", True)
            for problem in dict.fromkeys(problems)
            if problem
        ]
        yield from found or [Finding(True, f"{survey.name}: {len(survey.due)} run(s) to make")]


def examine() -> int:
    """Prints the findings. Non-zero if this folder's study cannot run."""
    findings: list[Finding] = []

    def section(title: str, found: list[Finding]) -> None:
        print(
            title,
            *(f"  {'ok     ' if f.is_well else 'missing'}  {f.text}" for f in found),
            sep="\n",
            flush=True,
        )
        findings.extend(found)

    machine = probe()
    section("Devices", list(_devices(machine)))
    section("Power sensors", list(_sensors(machine)))
    section("Meters", list(_meters(machine)))
    frameworks = {engine: _framework(engine, machine.node) for engine in engines()}
    section("Frameworks", list(frameworks.values()))
    backends = _backends(machine.node)
    section("Kernel back ends", list(backends.values()))
    section("Container runtime and scheduler", [_runtime(System()), _scheduler()])
    try:
        section("This folder's study", list(_study(load_study(), frameworks | backends)))
    except UserError as error:
        section("This folder's study", [Finding(False, str(error), True)])
    return int(any(finding.stops_the_study for finding in findings))
