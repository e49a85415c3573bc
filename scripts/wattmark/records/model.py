"""What a run leaves behind. A change here that old records do not fit needs a migration in store.py."""

from functools import cached_property
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, JsonValue

from wattmark.files import short_hash

FORMAT_VERSION = 1

Status = Literal["ok", "out_of_memory", "crashed", "timed_out", "check_failed", "no_metric", "skipped"]
Better = Literal["higher", "lower"]
Vendor = Literal["nvidia", "amd"]
# A `module` is a Grace CPU with its GPUs. A `node` meter covers the other sensors, and so is in no sum.
SensorKind = Literal["gpu", "package", "dram", "cpu_state", "module", "node"]
Scope = Literal["cpu+gpu", "gpu", "cpu"]
FabricKind = Literal["nvlink", "nvswitch", "xgmi", "xgmi_routed"]
PcieKind = Literal["switch", "switches", "host_bridge", "numa", "cross_numa", "unknown"]  # what lies between


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Gpu(Stored):
    index: int
    vendor: Vendor
    name: str
    uuid: str | None = None
    pci_address: str | None = None
    architecture: str | None = None  # sm_90, gfx906
    memory_bytes: int | None = None
    power_limit_w: float | None = None
    bandwidth_gb_s: float | None = None  # nominal, of its own memory
    serial: str | None = None
    firmware: str | None = None  # the video BIOS


class Device(Stored):
    """What a worker can be given: a GPU, or a slice of one."""

    gpu_index: int
    mask_entry: str
    name: str
    memory_bytes: int | None = None
    is_slice: bool = False


class OfCpus(Stored):
    cpus: str  # as Linux lists them: 0-15,32-47

    @property
    def cpu_set(self) -> set[int]:
        spans = (span.split("-") for span in self.cpus.split(",") if span)
        return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}


class NumaNode(OfCpus):
    index: int
    memory_bytes: int | None = None
    distances: dict[int, int] = {}  # the firmware's, by node; 10 is its own


class Attachment(Stored):
    """How a GPU is joined to the host."""

    gpu_index: int
    numa_node: int | None = None
    root: str | None = None  # the PCI host bridge
    switches: list[str] = []  # PCIe switches from there down, by address, without the card's own
    host_link: Literal["pcie", "nvlink", "xgmi"] = "pcie"
    pcie_width: int | None = None  # of the narrowest hop
    pcie_card_width: int | None = None  # what the card can do
    pcie_hop: str | None = None  # the switch whose uplink that is; None for the card's own link
    pcie_top_gt_s: float | None = None  # the most that the card's lanes can do; not the speed now
    nvlinks: int = 0  # that are up
    hive: str | None = None


class GpuPair(Stored):
    first: int
    second: int
    kind: FabricKind | PcieKind
    lanes: int | None = None  # NVLinks or xGMI links side by side
    peer_access: bool | None = None


class Topology(Stored):
    numa_nodes: list[NumaNode] = []  # those with CPUs
    attachments: list[Attachment] = []
    pairs: list[GpuPair] = []
    notes: list[str] = []  # what could not be read


class Binding(OfCpus):
    numa_nodes: list[int]


class Node(Stored):
    host: str
    cpu_model: str
    cpu_cores: int  # those that a worker may use
    memory_bytes: int
    kernel: str
    cpu_governor: str | None = None
    has_smt: bool | None = None
    driver: str | None = None
    gpus: list[Gpu] = []  # all of the node's, for power
    devices: list[Device] = []  # those that the masks leave, for work
    sysfs_root: str | None = None  # set when WATTMARK_SYSFS redirected the sensors
    topology: Topology | None = None


class Point(Stored):
    workload: str  # the name in the config
    kind: str  # the code that runs it
    revision: int
    settings: dict[str, JsonValue]
    # Where settings are hidden: from the hash of the point as it is shown, to the key of the whole point.
    whole_key: dict[str, str] = {}

    @cached_property
    def key(self) -> str:
        shown = short_hash([self.workload, self.kind, self.revision, self.settings])
        return self.whole_key.get(shown, shown)

    def shown_as(self, settings: dict[str, JsonValue]) -> "Point":
        """The same point, with the same key, whose secrets these settings hide."""
        fields = self.model_dump() | {"settings": settings, "whole_key": {}}
        return Point(**fields | {"whole_key": {Point(**fields).key: self.key}})


class Metric(Stored):
    name: str
    unit: str
    better: Better = "higher"
    value: float | None = None
    # The unit that a user's program printed. The value is in it if it cannot be converted to `unit`.
    printed_in: str | None = None
    is_judged: bool = True  # false where the user says that it only describes the run


class Check(Stored):
    passed: bool
    detail: str


class SensorEnergy(Stored):
    sensor: str
    kind: SensorKind
    energy_j: float | None = None
    method: Literal["counter", "instant", "averaged"] | None = None
    counter_j: float | None = None
    sampled_j: float | None = None
    reason: str | None = None  # why energy_j is null


class Power(Stored):
    node_w: float | None = None
    scope: Scope | None = None
    gpus_in_use_w: float | None = None
    # The sensors behind the two sums, so that a trace can be added up the same way.
    node_sensors: list[str] = []
    in_use_sensors: list[str] = []
    notes: list[str] = []  # what is missing and why, and what is normal but worth knowing
    all_gpus_w: float | None = None  # idle ones too
    whole_node_w: float | None = None  # by a meter of the whole node, which holds `node_w`
    whole_node_meter: str | None = None  # its sensor, if that answered, even where it gave no number


class NodeShare(Stored):
    """One node's part in a window of a job on several."""

    energy: list[SensorEnergy] = []
    power: Power = Power()
    flags: list[str] = []


class JobNode(Stored):
    """One of the nodes of a job on several."""

    node: Node
    binding: Binding | None = None
    idle: Power | None = None
    flags: list[str] = []
    clock_error_s: float | None = None  # how far its windows may lie from the first node's, at most


class Window(Stored):
    params: dict[str, JsonValue] = {}  # tell one run's windows apart, and settle `auto` settings
    start_s: float | None = None  # on the trace's clock; an imported log may have none
    end_s: float | None = None
    steps: int | None = None
    metrics: list[Metric]  # the first is the headline
    check: Check  # if it failed, the window gives no number, and is kept only for its times and power
    flags: list[str] = []
    notes: list[str] = []  # on its metrics
    energy: list[SensorEnergy] = []
    power: Power = Power()
    burst: bool = False  # one of a ladder's brief windows, for which no power is sought
    progress: list[
        tuple[float, float]
    ] = []  # endurance: seconds into the window, and the headline just before
    # From an imported table: by metric, the cells of summary.csv that stand for runs which we do not have.
    summarised: dict[str, dict[str, float | None]] = {}
    shares: list[NodeShare] = []  # of the record's `nodes`, in their order. `power` is then their sum


class Absence(Stored):
    """A case of a run that could not be measured, while the run's other cases were."""

    params: dict[str, JsonValue]
    status: Literal["skipped", "out_of_memory"]
    reason: str


class GpuHealth(Stored):
    """One card during one run. Its counters are read before and after. None is what could not be read."""

    gpu_index: int
    is_lost: bool = False  # it answered before the run, and not after
    has_ecc: bool | None = None
    uncorrected_errors: int | None = None  # since the driver was loaded
    pending_remaps: int | None = None  # rows or pages that wait for a reset to be taken out of use
    failed_remaps: int | None = None
    pcie_replays: int | None = None  # during the run
    links_up: int | None = None  # NVLink or xGMI: the fewer of before and after
    links_down: int | None = None
    link_errors: int | None = None  # during the run, on its worst link
    # The best that was seen during the run, since an idle link slows down. Then what it should reach.
    pcie_width: int | None = None
    pcie_generation: int | None = None
    pcie_full_width: int | None = None
    pcie_full_generation: int | None = None
    was_busy: bool = False  # when the link was read
    # Over the timed work, for a card that was in use. A share is of the readings.
    clock_mhz: float | None = None  # the mean
    temperature_c: float | None = None  # the highest
    thermal_share: float | None = None
    hardware_slowdown_share: float | None = None


class Hardware(Stored):
    """What another tool's output says of its machine, which is too little for a `Node`."""

    gpus: list[str] = []  # by name, one for each that the output lists
    vendor: Vendor | None = None
    cpu_model: str | None = None
    driver: str | None = None


class Imported(Stored):
    format: str
    file: str  # its name, without the folder
    identity: str  # a hash of what was read, so that another copy of the file is known
    is_dated: bool = False  # if not, `started_at` is the time of the import
    hardware: Hardware = Hardware()
    options: dict[str, JsonValue] = {}  # what the user said of it
    power_logs: list[str] = []  # the identities of those attached
    replaces: str | None = None  # the folder name of an earlier import of the same run


class Record(Stored):
    format_version: int = FORMAT_VERSION
    origin: Literal["measured", "imported"] = "measured"
    point: Point
    repeat: int
    status: Status
    reason: str | None = None
    headline: Metric  # without a value: names the table row of a run that gave no number
    labels: dict[str, str] = {}  # table columns that are no part of the point's identity
    effort: str | None = None
    invocation: str | None = None
    started_at: AwareDatetime
    duration_s: float = 0
    node: Node | None = None
    device_ids: str = ""
    binding: Binding | None = None  # the CPUs that the worker was held to
    conditions: dict[str, str] = {}  # what a series holds constant
    software: dict[str, str] = {}
    environment: dict[str, str] = {}  # inherited variables that steer performance
    command: list[str] = []
    inputs: dict[str, str] = {}  # digests of the files that a user's command names, by name
    outputs: list[str] = []  # those of the named files that the run itself wrote
    prepared: list[str] = []  # those of the inputs that are known only once `prepare` has run
    programs: list[str] = []  # those of the inputs that can be executed
    idle: Power | None = None
    artefacts: dict[str, str] = {}  # name to file, beside record.json
    flags: list[str] = []  # doubt about a run that has no window
    windows: list[Window] = []
    absent: list[Absence] = []
    imported: Imported | None = None
    replaces: str | None = None  # the folder name of this run as earlier patterns read it
    secrets_hidden: bool = False  # by the runner, which also knew those that `setup` read
    health: list[GpuHealth] = []
    nodes: list[JobNode] = []  # of a job on several. `node` is the first of them

    @property
    def every_node(self) -> list[Node]:
        return [member.node for member in self.nodes] or ([self.node] if self.node else [])
