"""The names of workloads and figures, and what each figure shows. Both are in reading order."""

SYSTEMS = "Systems"
WORKLOAD_TITLES = {
    "resnet50": "ResNet-50",
    "detonation": "Detonation",
    "command": "",  # a program of the user's goes by its own name
    "roofline": "Roofline",
    "interconnect": "Links",
    "matmul": "Matrix multiplication",
    "cifar10": "CIFAR-10",
    "kde": "Kernel density",
    "histogram": "Histogram",
    "rayleigh": "Rayleigh test",
    "binning": "Particle binning",
}
CAPTIONS = {
    "topology": (
        "Topology",
        "The node's CPUs, PCIe switches and GPUs, and the links between them. Faults are in red.",
    ),
    "scaling": (
        "Result by number of devices",
        "The result on each number of devices. Dashed lines, where there are several, are ideal scaling.",
    ),
    "roofline": (
        "Roofline",
        "Rate against arithmetic intensity, with the measured roofs and, dotted, the nominal ones.",
    ),
    "size": (
        "Rate by matrix size",
        "Lines are brief bursts, and stars the rate that was sustained for a whole power window.",
    ),
    "rates": ("Rates", "The kernel's rate in each of its variants. A panel holds one size of problem."),
    "link_map": ("Bandwidth, one way", "The bandwidth of each link, by each method of moving data."),
    "efficiency": (
        "Scaling efficiency",
        "The result on N GPUs as a share of N times that of one GPU, within one series.",
    ),
    "precision": (
        "Precision and XLA",
        "One device in each precision, with and without XLA. Speed-ups are against each panel's top bar.",
    ),
    "per_watt": (
        "Per watt",
        "The rate for each watt over the same timed steps, on the fewest GPUs and on the most; "
        "or the power, if the result is no rate.",
    ),
    "cost": ("Cost", "What the work costs, at the prices that the config gives."),
    "each_gpu": ("Each GPU", "The same work on every card of a node in turn, to show a slow one."),
    "batch_size": ("Batch size", "Throughput against the batch size of each device."),
    "temperature": ("The detonation wave", "The temperature of the steady wave, as the solver computed it."),
    "on_roofline": (
        "The solver on the roofline",
        "The solver on one device, under the roofs that were measured on its system.",
    ),
    "time_to_solution": (
        "Time to solution",
        "How long the simulation would take at the pace of the timed window. Lower is better.",
    ),
    "kernel_times": ("Time by kernel", "Where the time of one step goes."),
    "per_nominal": (
        "Rate for each nominal GFLOP/s",
        "The rate over the device's nominal fp32 peak, which compares architectures whatever their size.",
    ),
    "link_map_both_ways": (
        "Bandwidth, both ways",
        "The bandwidth of each link while data moves in both directions at once.",
    ),
    "link_classes": (
        "Link classes",
        "Links grouped by their measured bandwidth. One that is slow for its kind is marked.",
    ),
    "link_sizes": ("Bandwidth by size", "Bandwidth against the size of a transfer."),
    "link_latency": ("Latency", "The time of the smallest transfer. Lower is better."),
    "endurance": (
        "Endurance",
        "Result, power, temperature and clock while the work is held, with the drop from start to end.",
    ),
    "trace": (
        "Power trace",
        "Power, temperature and clock during each system's hardest point. The timed window is shaded.",
    ),
}
DOCUMENTS = {
    "poster": ("Poster", "The study on one A0 sheet."),
    "report": (
        "Report",
        "The study as one offline page: findings, figures, tables, failures and provenance.",
    ),
}


def figure_words(name: str) -> tuple[str, str]:
    """Its title and caption. A figure that a user has registered need have neither."""
    return CAPTIONS.get(name, (name, ""))


def workload_title(workload: str, kind: str) -> str:
    return (WORKLOAD_TITLES.get(kind) if workload == kind else None) or workload


def workload_order(workload: str, kind: str) -> tuple[int, str]:
    return [*WORKLOAD_TITLES, kind].index(kind), workload
