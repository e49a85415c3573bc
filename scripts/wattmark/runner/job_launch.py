"""Starting a run on all of a job's nodes: a worker on each, or a user's command on the first."""

import json
import shlex
import socket
import sys
from dataclasses import replace

from wattmark import paths
from wattmark.runner.job_nodes import JobNodes
from wattmark.runner.job_processes import MARK_VARIABLE
from wattmark.runner.launch import Launcher
from wattmark.runner.srun import launcher_variables, one_task_on_each
from wattmark.study.points import Planned
from wattmark.worker.ranks import NODE_VARIABLE
from wattmark.workloads.base import Launch


def job_argv(job: JobNodes, planned: Planned, launcher: Launcher, launch: Launch) -> list[str]:
    start = _of_a_program if planned.starts_own_ranks else _of_workers
    return ["env", f"{MARK_VARIABLE}={job.mark}", *start(job, launcher, launch)]


def _of_a_program(job: JobNodes, launcher: Launcher, launch: Launch) -> list[str]:
    node, devices = job.members[0].node, job.devices[0]
    gpus = len(devices) if 0 < len(devices) < len(node.devices) else None
    variables = launcher_variables(job.hosts, node.cpu_cores, gpus, launch.reader.needs_terminal)
    # Some launchers hand the mask to every node, where this node's UUIDs name nothing.
    if len({tuple(device.mask_entry for device in own) for own in job.devices}) > 1:
        devices = [device.model_copy(update={"mask_entry": str(device.gpu_index)}) for device in devices]
    # Before `setup` and `env`, so that the user's own values win.
    return [*map("=".join, variables.items()), *replace(launcher, devices=devices).argv(launch)]


def _free_port() -> int:
    with socket.socket() as finder:
        finder.bind(("", 0))
        return int(finder.getsockname()[1])


def _of_workers(job: JobNodes, launcher: Launcher, launch: Launch) -> list[str]:
    argv_by_host, port = {}, _free_port()
    for index, (host, member, devices) in enumerate(zip(job.hosts, job.members, job.devices, strict=True)):
        env = launch.env | {NODE_VARIABLE: json.dumps([index, job.hosts, port])}
        own = replace(launcher, devices=devices, binding=member.binding)
        argv_by_host[host] = own.argv(replace(launch, env=env))
    return _each_on_its_host(argv_by_host)


def _each_on_its_host(argv_by_host: dict[str, list[str]]) -> list[str]:
    """The first host is this one. Its worker reports for all, and `srun` would cut its long lines."""
    (_, own), *others = argv_by_host.items()
    srun = one_task_on_each([host for host, _ in others], "--input=all", "--kill-on-bad-exit=1")
    cases = (f"{shlex.quote(host)}) exec {shlex.join(argv)} </dev/null;;" for host, argv in others)
    script = ['case "$SLURMD_NODENAME" in', *cases, "*) exit 127;; esac"]
    # Not as arguments of srun, which Slurm's accounting would keep, with any secret in `env` or `setup`.
    piped = ["bash", "-c", f'printf "%s\\n" "$@" | {shlex.join(srun)} bash', "-", *script]
    return [sys.executable, str(paths.BOOT), "wattmark.runner.together", str(len(own)), *own, *piped]
