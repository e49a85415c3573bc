"""Every flag that a run or a point can carry, in plain words."""

from collections.abc import Iterable

WHOLE_COMMAND = "whole_command"
SHARED_CARD = "shared_card"
COVERS_COMMAND = "Power and energy cover the whole command, its start-up included."
DISTURBED = frozenset({"gpu_shared", "cpu_load"})  # they can only slow a run, and are not the node's fault
THROTTLED = frozenset({"thermal_throttling", "hardware_slowdown"})  # the node's own, so they excuse nothing
DID_NOT_TRAIN = frozenset({"loss_not_finite"})  # may be faster or slower than real training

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
    "loose_clock": "window too short to be placed exactly on another node's clock",
    SHARED_CARD: "several ranks on one card, not a measure of any link",
    "above_nominal": "faster than the memory's nominal bandwidth, so a cache may have served it",
    "launch_bound": "limited by how fast the host launches kernels",
    "sharded": "sharded over the GPUs to fit, so it also exchanges weights",
    "staged": "copied through the host, for want of peer access",
    "numa_unconfirmed": "the host memory's NUMA node could not be confirmed",
    "restarts": "power includes the pauses between restarts of the program",
    WHOLE_COMMAND: "power covers the whole command, start-up included",
    "loss_not_finite": "the loss went to NaN, so it did not train",
    "no_shared_clock": "its power log shares no clock with it",
    "wide_spread": "repeats differ by more than 5%",
    "few_repeats": "short of repeats",
    "partial_power": "power from only some repeats",
    "older_series": "from an older series",
    "out_of_memory": "does not fit in memory",
    "failed": "no run finished",
    "skipped": "not available on this device",
}


def in_words(flags: Iterable[str], joint: str = " and ") -> str:
    return joint.join(FLAGS.get(flag, flag) for flag in sorted(flags))
