"""Every flag that a run or a point can carry, in plain words."""

FLAGS = {
    "thermal_throttling": "slowed by heat",
    "hardware_slowdown": "slowed by the GPU's hardware protection",
    "gpu_shared": "another process on the GPU",
    "node_shared": "another process on a GPU that counts towards node power",
    "cpu_load": "other load on the CPU",
    "short_window": "window too short for its power sensor",
    "piped_window": "a pipe may have delayed the window's lines",
    "sensors_disagree": "energy counter and sampled power disagree",
    "shared_sensor": "the power sensor also covers hardware not in use",
    "logical_devices": "logical CPU devices, not a scaling result",
    "above_nominal": "faster than the memory's nominal bandwidth, so a cache may have served it",
    "launch_bound": "limited by how fast the host launches kernels",
    "restarts": "power includes the pauses between restarts of the program",
    "wide_spread": "repeats differ by more than 5%",
    "few_repeats": "short of repeats",
    "partial_power": "power from only some repeats",
    "older_series": "from an older series",
    "out_of_memory": "does not fit in memory",
    "failed": "no run finished",
    "skipped": "not available on this device",
}
