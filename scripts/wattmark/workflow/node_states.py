"""What Slurm knows of a fleet's nodes: which there are, their GPUs, and which cannot take a job."""

import re
from dataclasses import dataclass

from wattmark.study.config import Slurm
from wattmark.workflow import slurm

# As `sinfo` begins them. A node that is busy, reserved or powered down will take its job in time.
_OUT_OF_SERVICE = ("down", "drain", "fail", "future", "inval", "unknown")


@dataclass(frozen=True)
class NodeState:
    name: str
    partition: str  # the default one ends in a star
    state: str  # ends in a star if the node does not respond
    gres: str
    features: str
    reason: str

    @property
    def obstacle(self) -> str | None:
        state = re.match(r"[a-z_+]*", self.state.lower())
        word = state[0] if state else ""
        if not word.startswith(_OUT_OF_SERVICE):
            if not self.state.endswith("*"):
                return None
            word = "not responding"
        reason = "" if self.reason in ("", "none") else f" ({self.reason})"
        return f"Slurm lists it as {word}{reason}."

    def gpus(self, gpu_type: str | None) -> int:
        return slurm.gpus_in(self.gres, gpu_type)


def all_states() -> list[NodeState]:
    """A node comes once for each of its partitions."""
    listed = slurm.ask("sinfo", "--noheader", "--all", "--Node", "--format=%N|%P|%T|%G|%f|%E")
    return [NodeState(*map(str.strip, line.split("|", 5))) for line in listed.splitlines()]


def in_partition(request: Slurm, states: list[NodeState]) -> dict[str, NodeState]:
    wanted = request.partition.split(",") if request.partition else None
    return {
        each.name: each
        for each in states
        if (each.partition.rstrip("*") in wanted if wanted else each.partition.endswith("*"))
    }


def of_its_kind(request: Slurm, states: list[NodeState]) -> list[str]:
    """The partition's nodes, without those that lack the GPU type or a plain `constraint`."""
    feature = request.constraint if re.fullmatch(r"[\w.-]+", request.constraint or "") else None
    return [
        name
        for name, each in in_partition(request, states).items()
        if not feature or feature in each.features.split(",")
        if not request.gpu_type or each.gpus(request.gpu_type)
    ]
