"""What Wattmark knows of `interconnect`: its options, its points and its metrics."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal, get_args

from pydantic import Field

from wattmark.options import Axis, Count
from wattmark.records.model import Record, Topology, Window
from wattmark.workloads.base import (
    Defaults,
    Launch,
    Place,
    Reported,
    Role,
    Settings,
    Target,
    Term,
    Variant,
)
from wattmark.workloads.cases import WINDOW_S
from wattmark.workloads.kernels import KernelOptions, KernelWorkload, lacks_backend

Method = Literal["explicit", "pageable", "mapped", "managed", "prefetch"]
METHODS = get_args(Method)
# 128 MiB is past any GPU's cache, and keeps the 600 and more transfers of eight GPUs to a minute or two.
SIZE_MIB = {"quick": 128, "full": 1024}
BURST_S = {"quick": 0.04, "full": 0.25}
MOST_SAMPLED_PAIRS = 4
NO_GPU = "There is no GPU, so there is no link to measure."


class InterconnectOptions(KernelOptions):
    """By default it runs on the system's largest count of GPUs. `duration_s` holds only the copy to the first
    GPU."""

    methods: Axis[Method] | None = None
    """The ways of moving data. When absent: all."""
    size_mib: Annotated[Count, Field(ge=16, le=4096)] | None = None
    """The size of the transfer on every link. When absent: 128; with full effort, 1024."""
    ladder: bool = True
    """Also measures latency, and sizes from 256 bytes up, on one link of each kind."""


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
    title = "Links"
    description = (
        "Moves data between the host and each GPU, and between GPUs, in each way that the device has."
    )
    metrics = (
        Reported("bandwidth", "GB/s", "The rate of large transfers."),
        Reported("latency", "us", "The time of the smallest transfer.", "lower"),
    )
    # These say what else a run timed.
    roles = KernelWorkload.roles | dict.fromkeys(
        ("methods", "detail", "burst_s", "size_bytes"), Role.PROTOCOL
    )
    vocabulary = (
        *("source", "target", "host", "transfer_bytes", "one_way", "both_ways", "none"),
        *("cpu_threads", "remote_read"),  # of TransferBench
    )
    limited_by = "links"
    category = "survey"
    terms = {
        "one_way": Term("one way", "Data moves in one direction at a time."),
        "both_ways": Term("both ways", "Both directions move data at once, and their rates are added up."),
        "explicit": Term(
            "explicit copy", "A copy engine moves the data, from or to pinned memory on the host."
        ),
        "pageable": Term("pageable copy", "The same, with ordinary memory on the host."),
        "mapped": Term(
            "mapped access",
            "A kernel reads or writes the far memory itself. Links are judged by this method.",
        ),
        "managed": Term("managed memory", "Pages move when they are touched."),
        "prefetch": Term("prefetched", "Managed memory is moved on request."),
    }
    rank = 50
    plots = ("link_classes", "link_map", "link_map_both_ways", "link_sizes", "link_latency", "trace")
    module = "wattmark.workloads.interconnect.benchmark"
    is_bound = False  # it visits every NUMA node itself
    plots_module = "wattmark.workloads.interconnect.plots"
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

    def is_judged(self, record: Record, window: Window) -> bool:
        """An imported link matrix is stored as bursts for want of power, and is all that there is."""
        is_matrix = record.imported and window.metrics[0].name == "bandwidth" and not window.summarised
        return not window.burst or bool(is_matrix)

    def portable_params(self, record: Record, params: Settings) -> Settings:
        """A link's ends are named by their part in the run, so that other GPU indices do the same work."""
        names = {f"gpu{index}": f"device {place}" for place, index in enumerate(record.device_ids.split(","))}
        topology = record.node.topology if record.node else None
        ends = {str(params.get("source")), str(params.get("target"))}
        if topology:
            names |= {
                f"numa{at.numa_node}": "host" for at in topology.attachments if f"gpu{at.gpu_index}" in ends
            }
            if len(topology.numa_nodes) == 1:
                names[f"numa{topology.numa_nodes[0].index}"] = "host"
        elif record.device_ids:  # a row of our own table, whose judged links are the nearest
            names |= {end: "host" for end in ends if end.startswith("numa")}
        return {
            k: names.get(value, value) if k in ("source", "target") else value for k, value in params.items()
        }

    def take_words(self, settings: Settings) -> list[str]:
        return [f"{settings.pop('source')} to {settings.pop('target', '')}"] if "source" in settings else []


WORKLOAD = Interconnect()
