"""Launchers, which start a worker on this host or in a container. They never read its results."""

import shlex
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from wattmark import paths
from wattmark.records.model import Binding, Device, Vendor
from wattmark.runner.shell import EXPLAINED, after_setup, export, native_python
from wattmark.study.config import System
from wattmark.workloads.base import Launch, Place

# Before Apptainer 1.4, and in SingularityCE, --rocm puts the host's rocBLAS and MIOpen over the image's.
# An image for ROCm needs only the devices. --no-rocm overrules a site's `always use rocm = yes`.
GPU_FLAGS = {"nvidia": "--nv", "amd": "--no-rocm --bind /dev/kfd,/dev/dri", None: ""}
MASK_VARIABLES = {"nvidia": "CUDA_VISIBLE_DEVICES", "amd": "ROCR_VISIBLE_DEVICES"}
MASKS = (*MASK_VARIABLES.values(), "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
MOUNT = Path("/.wattmark")
NO_RUNTIME = (
    "neither apptainer nor singularity is on PATH. Install one (conda-forge has apptainer), "
    "load its module in the system's `setup`, or remove `container`."
)
FIND_RUNTIME = (
    "runtime=$(command -v apptainer || command -v singularity) || "
    f"{{ echo {shlex.quote(EXPLAINED + NO_RUNTIME)}; exit 127; }}"
)


@dataclass(frozen=True)
class Launcher(ABC):
    system: System
    cache: Path
    vendor: Vendor | None  # None for work on the CPU
    devices: list[Device]
    binding: Binding | None

    @property
    @abstractmethod
    def place(self) -> Place:
        """How things are named where the worker will run."""

    @abstractmethod
    def _start(self, launch: Launch, env: dict[str, str]) -> list[str]:
        """The shell lines that follow the system's `setup`, and become the worker with these variables."""

    def argv(self, launch: Launch) -> list[str]:
        env = {"PYTHONUNBUFFERED": "1", "TERM": "dumb"}
        env |= {name: value for name, value in self.system.env.items() if name not in MASKS}
        # An inherited override would turn tf32 into fp32 unseen. With a prefix it gets past --cleanenv.
        unset = f"unset {{,APPTAINERENV_,SINGULARITYENV_}}{{NVIDIA_TF32_OVERRIDE,{','.join(MASKS)}}}"
        shell = after_setup(self.system, [unset, *self._start(launch, env | launch.env | self._masks())])
        if self.binding is None:
            return shell
        cpus = ",".join(map(str, sorted(self.binding.cpu_set)))
        return [sys.executable, str(paths.BOOT), "wattmark.runner.on_cpus", cpus, *shell]

    def _masks(self) -> dict[str, str]:
        if self.vendor is None:
            return {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
        return {MASK_VARIABLES[self.vendor]: ",".join(device.mask_entry for device in self.devices)}


class HostLauncher(Launcher):
    @property
    def place(self) -> Place:
        return Place(native_python(self.system), "bash", paths.BOOT, self.cache, self.vendor)

    def _start(self, launch: Launch, env: dict[str, str]) -> list[str]:
        return [*export(env), f"exec {shlex.join(launch.argv)}"]


@dataclass(frozen=True)
class ContainerLauncher(Launcher):
    image: Path

    @property
    def place(self) -> Place:
        return Place(self.system.python, "/bin/sh", MOUNT / paths.BOOT.name, self.cache, self.vendor)

    def _arguments(self, more_binds: list[Path]) -> list[str]:
        """Those of `exec` that say what the container sees."""
        flags = GPU_FLAGS[self.vendor] if self.system.container_flags is None else self.system.container_flags
        folders = dict.fromkeys([Path.cwd(), self.cache.resolve(), *more_binds])
        binds = [f"{paths.PACKAGE}:{MOUNT}:ro", *map(str, folders), *self.system.binds]
        arguments = [*shlex.split(flags), *(word for bind in binds for word in ("--bind", bind))]
        return [*arguments, str(self.image.resolve())]

    def on_the_host(self) -> HostLauncher:
        return HostLauncher(self.system, self.cache, self.vendor, self.devices, self.binding)

    @property
    def words_for_a_rank(self) -> tuple[str, ...]:
        """To stand between `srun` or `mpirun` and a program. MPI needs its variables, and its peers' pids."""
        script = f'{FIND_RUNTIME}; PYTHONNOUSERSITE=1 exec "$runtime" "$@"'
        return "/bin/sh", "-c", script, "-", "exec", *self._arguments([])

    def _start(self, launch: Launch, env: dict[str, str]) -> list[str]:
        env = env | {"PYTHONNOUSERSITE": "1"}  # the mounted home folder would shadow the image
        arguments = ["exec", "--cleanenv", "--pid", "--pwd", str(Path.cwd()), *self._arguments(launch.binds)]
        lines = []
        for runtime in ("APPTAINER", "SINGULARITY"):
            # Without NO_EVAL the runtime would expand $(...) in the values.
            lines += [f"export {runtime}_NO_EVAL=1", *export(env, f"{runtime}ENV_")]
        command = shlex.join([*arguments, *launch.argv])
        return [*lines, FIND_RUNTIME, f'exec "$runtime" {command}']
