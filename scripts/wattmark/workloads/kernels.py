"""The host's side of a workload on the kernel back ends: the choice of one, and the worker's launch."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import Field

from wattmark.options import Axis, Large, Seconds
from wattmark.records.model import Window
from wattmark.workloads import base
from wattmark.workloads.base import (
    Defaults,
    Launch,
    Outcome,
    Place,
    Reported,
    Settings,
    Target,
    Tool,
    Variant,
)
from wattmark.workloads.cases import as_variants
from wattmark.workloads.worker_launch import launch_worker

Backend = Literal["cuda", "hip", "opencl", "openmp"]
Size = Annotated[Large, Field(le=1 << 44)]
_NEEDS = {"cuda": ("nvidia", "an NVIDIA GPU"), "hip": ("amd", "an AMD GPU")}
DISTRIBUTIONS = (
    "cupy",
    "cupy_cuda12x",
    "cupy_cuda13x",
    "cupy_rocm_7_0",
    "pyopencl",
    "pocl_binary_distribution",
)


class KernelOptions(base.Options):
    backend: Axis[Backend] | None = None
    """How the kernel is compiled and run. When absent: the best for the device."""
    window_s: Seconds | None = None
    """The length of a window that has a power reading. When absent: 2.1; with full effort, 10."""


KernelOptionsT = TypeVar("KernelOptionsT", bound=KernelOptions)


def or_fitted(sizes: list[int] | None) -> list[int | None]:
    """None leaves the size to the worker, which knows the device's memory and cache."""
    return list(sizes) if sizes else [None]


def gpu_backend(vendor: str | None) -> Backend:
    return "hip" if vendor == "amd" else "cuda"


def lacks_backend(backend: str, target: Target) -> str | None:
    if backend == "openmp" and target.is_gpu:
        return "OpenMP runs on the CPU. To measure that, add a system with `cpu_devices: 1`."
    if backend in _NEEDS and (not target.is_gpu or target.vendor not in (None, _NEEDS[backend][0])):
        return f"The {backend} back end needs {_NEEDS[backend][1]}."
    return None


class KernelWorkload(base.Workload[KernelOptionsT]):
    module: ClassVar[str]  # the worker's, with a `run(settings)`
    cpu_backend: ClassVar[Backend] = "openmp"
    has_cases = True

    def backends(self, options: KernelOptionsT, target: Target) -> list[Backend]:
        return options.backend or [gpu_backend(target.vendor) if target.is_gpu else self.cpu_backend]

    def check_options(self, options: KernelOptionsT, defaults: Defaults) -> None:
        if options.duration_s and options.window_s:
            raise ValueError("window_s: `duration_s` is set too. Keep one of them")
        super().check_options(options, defaults)

    def tool(self, options: KernelOptionsT, defaults: Defaults) -> Tool:
        return Tool("kernels", DISTRIBUTIONS)

    def settle(
        self, settings: Settings, target: Target, earlier: list[Window], run: Callable[[Settings], Outcome]
    ) -> Outcome:
        return run({**settings, "nominal_gb_s": target.bandwidth_gb_s})

    def launch(self, options: KernelOptionsT, settings: Settings, place: Place) -> Launch:
        env = {
            "CUPY_CACHE_DIR": str(place.cache / "cupy"),
            "CUDA_CACHE_PATH": str(place.cache / "cuda"),
            "POCL_CACHE_DIR": str(place.cache / "pocl"),
            "PYOPENCL_NO_CACHE": "1",  # its own is in the home folder, and the drivers have theirs
            "POCL_DEVICES": " ".join(["pthread"] * settings["devices"]),
            # Pinned, so that a thread stays beside its memory. A system's `env` may say otherwise.
            "OMP_PROC_BIND": "close",
            "OMP_PLACES": "cores",
            "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads would spin beside the kernels
        }
        surroundings = {"vendor": place.vendor, "cache": str(place.cache), "folder": str(place.folder)}
        return launch_worker(self.module, settings | surroundings, place, env | settings.get("env", {}))


class CasesWorkload(KernelWorkload[KernelOptionsT], base.OneDeviceWorkload[KernelOptionsT]):
    """One process for each back end runs all of the cases, on one device."""

    @abstractmethod
    def cases(self, options: KernelOptionsT, defaults: Defaults, target: Target) -> Iterable[Settings]:
        """See workloads/cases.py."""

    def variants(self, options: KernelOptionsT, defaults: Defaults, target: Target) -> Iterator[Variant]:
        for backend in self.backends(options, target):
            cases = self.cases(options, defaults, target)
            if reason := lacks_backend(backend, target):
                yield Variant({"backend": backend}, skip_reason=reason)
            else:
                yield from as_variants({"backend": backend}, cases, options.window_s, options, defaults)


def rate_metrics(things: str) -> tuple[Reported, ...]:
    per_nominal = "The rate for each GFLOP/s of the device's nominal fp32 peak."
    return (
        Reported("rate", f"G {things}/s", f"Billions of {things} in a second."),
        Reported("per_nominal", f"M {things}/s per GFLOP/s", per_nominal, is_judged=False),
    )


class SmallKernel(CasesWorkload[KernelOptionsT]):
    """One kernel of a physics code, whose metrics are `rate_metrics`."""

    category = "kernel"
    plots = ("rates", "per_nominal", "per_watt", "trace")
