"""What Wattmark knows of `collectives`: its options, its points and its metrics."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal, get_args

from pydantic import Field

from wattmark.options import Axis, Count
from wattmark.records.model import Window
from wattmark.worker.ranks import rank_count
from wattmark.workloads.base import Defaults, Outcome, Reported, Role, Settings, Target, Variant
from wattmark.workloads.cases import WINDOW_S
from wattmark.workloads.collectives.definition import SMALLEST_BYTES, Collective, title_of
from wattmark.workloads.frameworks import FrameworkOptions, FrameworkWorkload, processes

COLLECTIVES = get_args(Collective)
# Eight GPUs on NVLink come near their top rate only at a gibibyte.
GPU_SIZE_MIB = {"quick": 1024, "full": 4096}
CPU_SIZE_MIB = {"quick": 16, "full": 256}
BURST_S = {"quick": 0.1, "full": 0.5}
LADDER = tuple(SMALLEST_BYTES << shift for shift in range(2, 27, 2))
ONE_RANK = "A collective needs two ranks or more. Use several GPUs or `nodes`, or on a CPU `cpu_devices: 2`."


class CollectivesOptions(FrameworkOptions):
    """By default it runs on the system's largest count of GPUs, after 5 warm-up steps. It needs two ranks or
    more."""

    engine: Literal["pytorch"] | None = None
    """It always runs on PyTorch. When absent: `pytorch`."""
    collective: Axis[Collective] | None = None
    """The operations to measure. When absent: all."""
    size_mib: Annotated[Count, Field(le=65_536)] | None = None
    """The largest message, which gives the headline. When absent: 1024, or with full effort 4096; on a CPU
    16, or 256."""
    ladder: bool = True
    """Also measures latency, and smaller messages down to 1 KiB."""
    ranks_per_gpu: Annotated[Count, Field(le=8)] = 1
    """2 tries NCCL on a machine with one GPU. Such a run is flagged, and is in no figure."""


class Collectives(FrameworkWorkload[CollectivesOptions]):
    kind = "collectives"
    revision = 1
    title = "Collectives"
    description = "Sums and exchanges arrays between all of the GPUs at once, as distributed training does."
    metrics = (
        Reported("bus_bandwidth", "GB/s", "The rate through the busiest link, as nccl-tests defines it."),
        Reported("algorithm_bandwidth", "GB/s", "The whole array's size over the time.", is_judged=False),
        Reported("latency", "us", "The time of one collective on the smallest message.", "lower"),
    )
    roles = FrameworkWorkload.roles | {"burst_s": Role.PROTOCOL}
    vocabulary = ("message_bytes",)
    limited_by = "links"
    category = "survey"
    has_cases = True
    rank = 55
    plots = ("scaling", "sizes", "latency", "trace")
    plots_module = "wattmark.workloads.collectives.plots"
    options_model = CollectivesOptions
    module = "wattmark.workloads.collectives.benchmark"

    def joins_default_study(self, gpus: int | None) -> bool:
        return gpus is None or gpus >= 2

    def engine_of(self, options: CollectivesOptions, defaults: Defaults) -> str:
        return "pytorch"

    def check_options(self, options: CollectivesOptions, defaults: Defaults) -> None:
        if options.xla and any(options.xla):
            raise ValueError("xla: PyTorch does not use XLA. Remove the key")
        super().check_options(options, defaults)

    def device_counts(self, options: CollectivesOptions, defaults: Defaults, offered: list[int]) -> list[int]:
        return offered if options.gpus else [max(offered)]

    def spans_nodes(self, options: CollectivesOptions, settings: Settings) -> bool:
        return True

    def all_reduced_bytes(self, settings: Settings) -> int | None:
        return settings.get("message_bytes") if settings.get("collective") == "all_reduce" else None

    def engine_variants(
        self, engine: str, options: CollectivesOptions, defaults: Defaults, target: Target
    ) -> Iterator[Variant]:
        effort = defaults.effort
        top_bytes = (options.size_mib or (GPU_SIZE_MIB if target.is_gpu else CPU_SIZE_MIB)[effort]) << 20
        sizes: list[Settings] = [{"message_bytes": top_bytes}]
        if options.ladder and not options.duration_s:
            rungs = (size for size in reversed(LADDER) if size < top_bytes)
            sizes += [
                *({"message_bytes": size, "burst": True} for size in rungs),
                {"message_bytes": SMALLEST_BYTES},
            ]
        chosen = (name for name in COLLECTIVES if name in (options.collective or COLLECTIVES))
        cases = ({"collective": name, **size} for name in chosen for size in sizes)
        shared: Settings = {
            "engine": engine,
            "warmup_steps": options.warmup_steps or 5,
            "burst_s": BURST_S[effort],
        }
        shared |= {"ranks_per_gpu": options.ranks_per_gpu} if options.ranks_per_gpu > 1 else {}
        # The rungs stay bursts at any effort, since whole windows would hold many nodes for ten minutes.
        timed = options.model_copy(update={"window_s": options.window_s or WINDOW_S[effort]})
        for variant in processes(shared, cases, timed, replace(defaults, effort="quick")):
            yield replace(variant, may_not_fit=not options.size_mib)

    def settle(
        self, settings: Settings, target: Target, earlier: list[Window], run: Callable[[Settings], Outcome]
    ) -> Outcome:
        return run(settings) if rank_count(settings) > 1 else Outcome("skipped", ONE_RANK)

    def take_words(self, settings: Settings) -> list[str]:
        name, size = settings.pop("collective", None), settings.pop("message_bytes", None)
        return [title_of(str(name or "")), size_text(size) if isinstance(size, int) else ""]


def size_text(size_bytes: float) -> str:
    units = ((1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB"))
    size, unit = next(((size, unit) for size, unit in units if size_bytes >= size), (1, "B"))
    return f"{size_bytes / size:.4g} {unit}"


WORKLOAD = Collectives()
