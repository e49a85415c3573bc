"""What one invocation will do. Jobs read this, frozen in a file, so editing the config cannot reach them."""

import atexit
import contextlib
import itertools
import os
import shutil
import uuid
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, Field

from wattmark import files, paths
from wattmark.errors import UserError
from wattmark.runner.engine_choice import Builds
from wattmark.study.config import Study, System
from wattmark.study.placement import Where

# Snakemake sets these to a job's `threads`, which would hold a user's program to one core.
THREAD_VARIABLES = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")),
    "VECLIB_MAXIMUM_THREADS",
)
FILE_VARIABLE, ID_VARIABLE = "WATTMARK_PLAN_FILE", "WATTMARK_PLAN_ID"


class SweepPlan(BaseModel):
    images: list[str] = []  # names of those that it waits for
    conda_env: str = "base"
    resources: dict[str, str | int | None] = {}  # for Slurm


class SystemPlan(BaseModel):
    system: System
    where: Where
    series: int
    series_reason: str
    problems: list[str] = []
    gres: str | None = None
    builds: Builds = {}  # of the engines on this host, so that no job here has to ask again
    sweeps: dict[str, SweepPlan] = {}  # by "workload/repeat", or with its own `srun` "workload/repeat-on-2"


class Plan(BaseModel):
    id: str = Field(default_factory=lambda: f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}")
    study: Study
    folder: Path = paths.JOBS  # a command that is run by hand claims none
    main_pid: int = Field(default_factory=os.getpid)
    users_threads: dict[str, str] = Field(
        default_factory=lambda: {name: os.environ[name] for name in THREAD_VARIABLES if name in os.environ}
    )
    with_slurm: bool = False
    systems: dict[str, SystemPlan] = {}
    pulls: dict[str, str] = {}  # an image's name, to a system that uses it

    @property
    def file(self) -> Path:
        return self.folder / "plan.json"

    @property
    def is_of_snakemake(self) -> bool:
        return self.folder != paths.JOBS

    @property
    def has_sweeps(self) -> bool:
        return any(system.sweeps for system in self.systems.values())

    def hand_to_jobs(self) -> None:
        files.write_by_rename(self.file, self.model_dump_json(exclude_none=True).encode())
        os.environ |= {FILE_VARIABLE: str(self.file), ID_VARIABLE: self.id}

    @staticmethod
    def of_this_job() -> "Plan | None":
        """None for a command that is run by hand."""
        if FILE_VARIABLE not in os.environ:
            return None
        with contextlib.suppress(FileNotFoundError):
            plan = Plan.model_validate_json(Path(os.environ[FILE_VARIABLE]).read_bytes())
            if plan.id == os.environ[ID_VARIABLE]:
                return plan
        raise UserError("The invocation that started this job has ended.")

    def restore_users_variables(self) -> None:
        for name in (*THREAD_VARIABLES, FILE_VARIABLE, ID_VARIABLE):
            os.environ.pop(name, None)
        os.environ.update(self.users_threads)

    def note_problem(self, text: str) -> None:
        """For a job that cannot leave a record."""
        files.write_by_rename(self.folder / "problems" / uuid.uuid4().hex, text.encode())

    def problems(self) -> list[str]:
        planned = [f"{name}: {text}" for name, system in self.systems.items() for text in system.problems]
        noted = sorted(file.read_text(encoding="utf-8") for file in self.folder.glob("problems/[!.]*"))
        return list(dict.fromkeys(planned + noted))


def claim_folder() -> Path:
    """An empty folder for this invocation's plan and receipts: the first that no other is using."""
    paths.JOBS.mkdir(parents=True, exist_ok=True)
    folders = (paths.JOBS / str(number) for number in itertools.count(1))
    folder = next(filter(_claim, folders))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    files.draft_of(folder / "owner").touch()
    return folder


def _claim(folder: Path) -> bool:
    for owner in filter(files.is_abandoned, folder.glob(".owner.*")):
        with contextlib.suppress(FileNotFoundError):
            owner.unlink()  # of two that find a killed invocation's folder, only one gets past this
            shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(mode=0o700)  # the plan holds `env` and `setup` whole
    except FileExistsError:
        return False
    return True
