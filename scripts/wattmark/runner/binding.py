"""Holding a worker to the CPUs beside its GPUs. Its memory follows, since Linux allocates where it runs."""

import os
from itertools import groupby

from wattmark.records.model import Binding, Device, Topology

LEAST_SHARE = 0.5  # of the CPUs that an even spread over the nodes would give


def _cpu_list(cpus: set[int]) -> str:
    runs = ([cpu for _, cpu in run] for _, run in groupby(enumerate(sorted(cpus)), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def binding_for(topology: Topology | None, devices: list[Device]) -> Binding | None:
    """None if there is nothing to choose, a GPU's node is unknown, or we may use few of that node's CPUs."""
    if not topology or not devices or len(topology.numa_nodes) < 2:
        return None
    node_of = {attachment.gpu_index: attachment.numa_node for attachment in topology.attachments}
    wanted = {node_of.get(device.gpu_index) for device in devices}
    allowed = os.sched_getaffinity(0)
    cpus = {node.index: node.cpu_set & allowed for node in topology.numa_nodes if node.index in wanted}
    if len(cpus) < len(wanted) or not all(cpus.values()):
        return None
    held = set[int]().union(*cpus.values())
    # An allocation that lies mostly on other nodes would leave the worker a core or two.
    if len(held) < LEAST_SHARE * len(allowed) * len(wanted) / len(topology.numa_nodes):
        return None
    return Binding(numa_nodes=sorted(cpus), cpus=_cpu_list(held))
