"""The host's side of `interconnect`: its options, and the names and layout that the worker is given."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal, get_args

from pydantic import Field

from wattmark.options import Axis, Count
from wattmark.records.model import Metric, Topology
from wattmark.workloads.base import Defaults, Launch, Place, Settings, Target, Variant
from wattmark.workloads.cases import WINDOW_S
from wattmark.workloads.kernels.spec import KernelOptions, KernelWorkload, lacks_backend

Method = Literal["explicit", "pageable", "mapped", "managed", "prefetch"]
METHODS = get_args(Method)
# 128 MiB is past any GPU's cache, and keeps the 600 and more transfers of eight GPUs to a minute or two.
SIZE_MIB = {"quick": 128, "full": 1024}
BURST_S = {"quick": 0.04, "full": 0.25}
MOST_SAMPLED_PAIRS = 4
NO_GPU = "There is no GPU, so there is no link to measure."


class InterconnectOptions(KernelOptions):
    methods: Axis[Method] | None = None
    """The ways of moving data. When absent: all."""
    size_mib: Annotated[Count, Field(ge=16, le=4096)] | None = None
    """The size of the transfer that every link gets, and the top of the ladder."""
    ladder: bool = True
    """Also measure smaller sizes, and latency."""


def layout(gpu_indices: tuple[int, ...], topology: Topology) -> Settings:
    """The ends by name, each GPU's nearest host end, and the links that get the ladder: one of each kind."""
    nodes = [node for node in topology.numa_nodes if node.memory_bytes != 0]
    hosts: Settings = {
        f"numa{node.index}": {"node": node.index, "cpus": sorted(node.cpu_set)} for node in nodes
    }
    if len(hosts) < 2:  # nothing to choose, and so nothing to confirm
        hosts = {next(iter(hosts), "host"): {"node": None, "cpus": []}}
    own = {attachment.gpu_index: f"numa{attachment.numa_node}" for attachment in topology.attachments}
    gpus = {
        f"gpu{index}": own[index] if own.get(index) in hosts else next(iter(hosts)) for index in gpu_indices
    }

    kinds = {frozenset((pair.first, pair.second)): (pair.kind, pair.lanes) for pair in topology.pairs}
    of_kind: dict[object, list[str]] = {}
    for pair in combinations(gpu_indices, 2):
        of_kind.setdefault(kinds.get(frozenset(pair)), [f"gpu{index}" for index in pair])
    first = next(iter(gpus))
    samples = [[gpus[first], first], *list(of_kind.values())[:MOST_SAMPLED_PAIRS]]
    return {"hosts": hosts, "gpus": gpus, "samples": samples}


class Interconnect(KernelWorkload[InterconnectOptions]):
    kind = "interconnect"
    revision = 1
    module = "wattmark.workloads.interconnect.benchmark"
    figures = ("link_map", "link_map_both_ways", "link_classes", "link_sizes", "link_latency", "trace")
    is_bound = False  # it visits every NUMA node itself
    options_model = InterconnectOptions

    def check_options(self, options: InterconnectOptions, defaults: Defaults) -> None:
        if "openmp" in (options.backend or []):
            raise ValueError("backend: openmp has no links to measure. Choose from cuda, hip and opencl")
        if options.duration_s and options.methods not in (None, ["explicit"]):
            raise ValueError("methods: `duration_s` holds an explicit copy. Remove one of the keys")
        super().check_options(options, defaults)

    def device_counts(
        self, options: InterconnectOptions, defaults: Defaults, offered: list[int]
    ) -> list[int]:
        return offered if options.gpus else [max(offered)]

    def headline(self, options: InterconnectOptions) -> Metric:
        return Metric(name="bandwidth", unit="GB/s")

    def variants(self, options: InterconnectOptions, defaults: Defaults, target: Target) -> Iterator[Variant]:
        if not target.is_gpu:
            yield Variant({}, skip_reason=NO_GPU)
            return
        effort = defaults.effort
        settings: Settings = {"size_bytes": (options.size_mib or SIZE_MIB[effort]) << 20}
        if not options.duration_s:
            settings |= {
                "methods": [method for method in METHODS if method in (options.methods or METHODS)],
                "detail": effort if options.ladder else "none",
                "window_s": options.window_s or WINDOW_S[effort],
                "burst_s": BURST_S[effort],
            }
        for backend in self.backends(options, target):
            reason = lacks_backend(backend, target)
            yield Variant(
                {"backend": backend, **settings}, skip_reason=reason, may_not_fit=not options.size_mib
            )

    def launch(self, options: InterconnectOptions, settings: Settings, place: Place) -> Launch:
        return super().launch(
            options, settings | layout(place.gpu_indices, place.topology or Topology()), place
        )
