"""A fleet's jobs under Slurm: one for each node, which makes all of the node's runs."""

from collections.abc import Collection
from functools import cached_property

from wattmark.errors import UserError
from wattmark.records.store import parts_of_name
from wattmark.study import fleets
from wattmark.study.config import Study, System
from wattmark.workflow import node_states, slurm

# In the place of a workload's name, which never begins so.
EVERY_WORKLOAD = "_all"


class Cluster:
    """Asks Slurm each question once, however many nodes there are."""

    def __init__(self) -> None:
        self._judged: set[tuple[str, str | None]] = set()

    @cached_property
    def _states(self) -> list[node_states.NodeState]:
        return node_states.all_states()

    def partitions(self, study: Study) -> dict[str, list[str]]:
        """The nodes of each system with `each_node: true`."""
        found = {}
        for name, system in (study.systems or {}).items():
            if system.slurm and system.each_node is True:
                found[name] = node_states.of_its_kind(system.slurm, self._states)
                if not found[name]:
                    raise UserError(
                        f"systems.{name}.each_node: Slurm lists no node that fits the system's `slurm` keys. "
                        "Check them against `sinfo --Node`."
                    )
        return found

    def gres(self, name: str, system: System) -> str | None:
        """What to ask of this node, once it is known that the node can take the job."""
        request, (fleet, node) = system.slurm, parts_of_name(name)
        assert request and node
        if not (state := node_states.in_partition(request, self._states).get(node)):
            where = f"the partition {request.partition}" if request.partition else "the default partition"
            raise UserError(f"Slurm lists no such node in {where}. Check `each_node` and `slurm.partition`.")
        if state.obstacle:
            raise UserError(state.obstacle)
        # Its own count, so that a node which lacks a card still gets its job, and then fails by name.
        count = state.gpus(request.gpu_type) if request.gpus_per_node is None else request.gpus_per_node
        gres = ":".join(filter(None, ["gpu", request.gpu_type, str(count)])) if count else None
        if (fleet, gres) not in self._judged:
            slurm.check_submission(request, gres, 1, f"--nodelist={node}")
            self._judged.add((fleet, gres))
        return gres


def obstacles(names: Collection[str]) -> dict[str, str]:
    """For those of these systems that are a fleet's node, and now out of service."""
    nodes = {name: node for name in names if (node := parts_of_name(name)[1])}
    try:
        known = {each.name: each.obstacle for each in node_states.all_states()} if nodes else {}
    except UserError:  # the next look tries again
        return {}
    return {name: why for name, node in nodes.items() if (why := known.get(node))}


def withdraw_stranded(waiting: dict[str, str]) -> dict[str, str]:
    """Cancels the queued jobs whose node has gone out of service, which would wait for ever.

    `waiting` has each job's system, by the job's number. Returns the cause for each that was cancelled.
    """
    found = obstacles(waiting.values())
    stranded = {job: found[name] for job, name in waiting.items() if name in found}
    try:
        if stranded:
            slurm.ask("scancel", *stranded)
    except UserError:
        return {}
    for job, why in stranded.items():
        fleets.note_obstacle(waiting[job], why)
    return stranded
