"""Finding what a run would be made from now: the files, the inherited variables and the worker."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from wattmark import paths
from wattmark.records.secrets import Secrets
from wattmark.runner.missing_programs import missing_program
from wattmark.runner.named_files import View, declared_files, digest_of, named_files
from wattmark.runner.shell import SetupProbe
from wattmark.study.config import System
from wattmark.study.editions import Ingredients
from wattmark.study.points import Planned
from wattmark.workloads.base import Program
from wattmark.workloads.sources import Sources, worker_digest

# Inherited variables that steer performance. Device masks are not among them: each run is given its own.
_STEERING = re.compile(
    r"(?!.*VISIBLE_DEVICES)(GPU_MAX_HW_QUEUES|("
    r"OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|NUMEXPR|OCL|POCL|NCCL|RCCL|NVSHMEM|CUDA|CUBLAS|CUBLASLT|CUDNN|CUPY"
    r"|HIP|HIPBLASLT|HSA|MIOPEN|ROCBLAS|JAX|XLA|PYTORCH|TORCH|TORCHINDUCTOR|TRITON|GMX|TF_ENABLE|TF_NUM|TF_CUDNN|TF_GPU|TF_XLA"
    r")_\w+)"
)
_INTO_A_CONTAINER = re.compile(r"(?:APPTAINER|SINGULARITY)ENV_(\w+)")


def _inherited(planned: Planned) -> dict[str, str]:
    if planned.entry.container is None or planned.starts_own_ranks:
        return dict(os.environ)
    matches = map(_INTO_A_CONTAINER.fullmatch, sorted(os.environ, reverse=True))
    return {match[1]: os.environ[match[0]] for match in matches if match}


def _programs(points: Iterable[Planned]) -> Iterator[tuple[Planned, Program]]:
    """Each once, though it may run on several GPU counts or cards."""
    seen = set()
    for planned in points:
        if program := planned.program:
            prepare = program.prepare and program.prepare.script
            inputs = program.inputs + program.optional_inputs
            if (
                key := repr([program.command, program.env, inputs, prepare, planned.entry.container])
            ) not in seen:
                seen.add(key)
                yield planned, program


class Inspector:
    """One look at a system's ingredients, from this process."""

    def __init__(self, system: System, finds_programs: bool = True) -> None:
        """`finds_programs` is false where the jobs may have another PATH than this process."""
        self._system = system
        self._finds_programs = finds_programs
        self._sources = Sources()
        self.setup = SetupProbe(system.setup or "")

    @cached_property
    def _native_view(self) -> View:
        variables = {**os.environ, **self._system.env}
        if not self._finds_programs:
            return View(variables)
        if self._system.setup:  # `module load` decides which program a name stands for
            variables = self.setup.traced.exported | {"PWD": str(Path.cwd())} | self._system.env
        return View(variables, variables.get("PATH", ""))

    def _container_view(self, planned: Planned) -> View:
        mounts = {folder: folder for folder in map(str, (Path.cwd(), paths.from_user("~"), "/tmp"))}
        for bind in (bind for binds in self._system.binds for bind in binds.split(",")):
            source, _, rest = bind.partition(":")
            mounts[rest.partition(":")[0] or source] = str(Path(source).absolute())
        return View(_inherited(planned) | self._system.env, mounts=mounts)

    def _view(self, planned: Planned, program: Program) -> View:
        view = self._container_view(planned) if planned.entry.container else self._native_view
        search_path = view.search_path and program.env.get("PATH", view.search_path)
        return replace(view, variables={**view.variables, **program.env}, search_path=search_path)

    def files(self, points: Iterable[Planned]) -> dict[str, str]:
        """By name, the paths that these points' commands may mean, and their `inputs`."""
        found: dict[str, str] = {}
        for planned, program in _programs(points):
            view = self._view(planned, program)
            for script in (program.command, program.prepare.script if program.prepare else ""):
                found |= named_files(script, view)
            for pattern in (*program.inputs, *program.optional_inputs):
                found |= declared_files(pattern, view)
        return found

    def missing_input(self, planned: Planned, program: Program) -> str | None:
        view = self._view(planned, program)
        for pattern in program.inputs:
            is_of_the_image = view.on_host(str(paths.from_user(pattern).absolute())) is None
            if not is_of_the_image and not declared_files(pattern, view):
                return f"The input {pattern} is not there. Mend `inputs`."
        return None

    def doubts(self, points: Iterable[Planned], is_here: bool) -> list[str]:
        """What is likely to make these points' runs fail, as far as this host can tell."""
        found = []
        for planned, program in _programs(points):
            texts, view = [f"{text}." for text in program.doubts], self._view(planned, program)
            search_path = view.search_path if is_here and view.search_path else None
            scripts = [(program.command, bool(program.prepare))]
            scripts += [(program.prepare.script, False)] if program.prepare else []
            for script, may_be_built in scripts:
                if reason := missing_program(script, search_path, may_be_built):
                    texts.append(
                        f"{reason}. Build or install it, or load its module in the system's `setup`."
                    )
            if is_here and not program.prepare:
                texts += filter(None, [self.missing_input(planned, program)])
            found += [f"{planned.point.workload}: {text}" for text in texts]
        return list(dict.fromkeys(found))

    def look(
        self,
        points: list[Planned],
        outputs: Collection[str],
        with_worker: bool,
        is_shared: Callable[[str], bool] = lambda path: True,
    ) -> Ingredients:
        """Of one family's points. `outputs` are not read, nor are files that a job may see differently."""
        digests = {
            name: digest_of(path)
            for name, path in self.files(points).items()
            if name not in outputs and is_shared(path)
        }
        planned = points[0]
        switches = {name: value for name, value in _inherited(planned).items() if _STEERING.fullmatch(name)}
        return Ingredients(
            {name: digest for name, digest in digests.items() if digest},
            Secrets.inherited().shown_variables(switches),  # as a record holds them
            self._worker(planned) if with_worker and not planned.variant.skip_reason else None,
        )

    def _worker(self, planned: Planned) -> str:
        entry, settings = planned.entry, dict(planned.point.settings)
        return worker_digest(entry.workload, entry.options, settings, planned.target, self._sources)
