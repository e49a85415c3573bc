"""What to ask Slurm for, and how long an allocation has left."""

import math
import os
import re
import shutil
import subprocess
import time

from wattmark.errors import UserError
from wattmark.study.config import Slurm, System
from wattmark.study.points import Planned
from wattmark.study.progress import Durations

# A further allocation is a retry to Snakemake. This bounds them for a sweep in one invocation.
FURTHER_ALLOCATIONS = 50
# For saving the last record before Slurm's signal.
CLOSING_MARGIN_S = 15


def ask(*argv: str) -> str:
    if not shutil.which(argv[0]):
        raise UserError(
            f"`{argv[0]}` is not on PATH. Run on a host that can submit jobs, or without the Slurm profile."
        )
    try:
        answer = subprocess.run(argv, capture_output=True, text=True, timeout=120, stdin=subprocess.DEVNULL)
    except subprocess.TimeoutExpired:
        raise UserError(f"`{argv[0]}` did not answer in two minutes. Check that Slurm is up.") from None
    if answer.returncode:
        said = " ".join(answer.stderr.split())
        raise UserError(
            f"Slurm refuses it ({said}). Check its `slurm` keys against `sinfo` and your accounts."
        )
    return answer.stdout


def gpus_in(gres: str, gpu_type: str | None) -> int:
    typed = re.findall(r"(?:^|,)gpu:(?:([^:,(]+):)?(\d+)(?=[,(]|$)", gres.strip())
    return sum(int(count) for kind, count in typed if gpu_type in (None, kind))


def _gpus_on_a_node(slurm: Slurm) -> int:
    partition = [f"--partition={slurm.partition}"] if slurm.partition else []
    counts = []
    for line in ask("sinfo", "--noheader", "--format=%P|%f|%G", *partition).splitlines():
        name, features, gres = line.split("|")
        lacks_feature = re.fullmatch(
            r"[\w.-]+", slurm.constraint or ""
        ) and slurm.constraint not in features.split(",")
        if (slurm.partition or name.endswith("*")) and not lacks_feature:
            counts.append(gpus_in(gres, slurm.gpu_type))
    return max(counts, default=0)


def gres(system: System, ask_slurm: bool) -> str | None:
    """All of the node's GPUs, even when fewer are swept: those that a job is not granted, it cannot read."""
    assert system.slurm
    count = system.slurm.gpus_per_node
    if count is None:
        least = max(system.gpus_named, *system.gpus or [1 if system.slurm.gpu_type else 0])
        count = max(_gpus_on_a_node(system.slurm) if ask_slurm else 0, least)
    return ":".join(filter(None, ["gpu", system.slurm.gpu_type, str(count)])) if count else None


def resources(slurm: Slurm, gpus: str | None, minutes: int) -> dict[str, str | int | None]:
    """A sweep's request, under the executor's names."""
    # The executor refuses a hyphen in `gres`, as in a100-80gb. --gpus-per-node asks for the same.
    unusual = gpus if gpus and not re.fullmatch(r"[\w.:]+", gpus) else None
    return {
        "slurm_partition": slurm.partition,
        "slurm_account": slurm.account,
        "constraint": slurm.constraint,
        "qos": slurm.qos,
        "mem_mb": slurm.mem_mb or 0,  # 0 passes no flag, in place of Snakemake's 1 GB
        "runtime": minutes,
        "gres": None if unusual else gpus,
        # Not --no-kill: a job that has lost its first node would then hold the others until its time is up.
        "slurm_extra": "--exclusive"
        + (f" --gpus-per-node={unusual.removeprefix('gpu:')}" if unusual else ""),
    }


RESOURCE_NAMES = tuple(resources(Slurm(), None, 0))


def job_states() -> dict[str, str] | None:
    """Of the user's jobs that Slurm still remembers. None if it does not answer."""
    try:
        listed = ask(
            "squeue", "--noheader", "--all", "--states=all", "--format=%i %T", f"--user={os.getuid()}"
        )
    except UserError:
        return None
    return dict(re.findall(r"^(\S+) (\S+)$", listed, re.MULTILINE))


def use_every_cpu() -> None:
    """The node is ours, but a site's default binding holds the executor's one task to one core."""
    os.sched_setaffinity(0, range(os.sysconf("SC_NPROCESSORS_CONF")))  # the job's cgroup still limits it


def minutes_to_ask(slurm: Slurm, durations: Durations, points: list[Planned]) -> int:
    """Shorter jobs start sooner. But a point that has never finished may take any time."""
    if not durations.knows(points):
        return slurm.max_minutes
    return min(slurm.max_minutes, math.ceil(1.5 * (durations.needed_s(points) or 0) / 60) + 15)


def check_submission(slurm: Slurm, gpus: str | None, nodes: int = 1, *more: str) -> None:
    """Have Slurm judge the request now, so that a typo stops this system alone, and at once."""
    options = {"gres": gpus, "mem": slurm.mem_mb, "time": slurm.max_minutes}
    options |= slurm.model_dump(include={"partition", "constraint", "account", "qos"})
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    ask("sbatch", "--test-only", f"--nodes={nodes}", "--exclusive", *flags, *more, "--wrap=true")


def allocated_hosts() -> tuple[str, ...]:
    """With this host first. Empty unless this process is on a node of an allocation."""
    job, here = os.environ.get("SLURM_JOB_ID"), os.environ.get("SLURMD_NODENAME")
    if not (job and here):
        return ()
    listed = ask("squeue", "--noheader", "--format=%N", f"--jobs={job}").strip()
    return here, *(host for host in ask("scontrol", "show", "hostnames", listed).split() if host != here)


def allocation_deadline_s() -> float | None:
    """On the monotonic clock. With no answer, Slurm's own signal ends the job, and the next continues."""
    try:
        left = ask("squeue", "--noheader", "--format=%L", f"--jobs={os.environ['SLURM_JOB_ID']}")
    except (KeyError, UserError):
        return None
    match = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", left.strip())
    if match is None:
        return None
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
    return time.monotonic() + ((days * 24 + hours) * 60 + minutes) * 60 + seconds - CLOSING_MARGIN_S
