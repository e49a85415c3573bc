"""The nodes of a job during one run: what they are, that they are alike, and their recording as one."""

import math
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from wattmark.errors import UserError
from wattmark.records.model import JobNode, Node, NodeShare, Power, Record, Stored, Window
from wattmark.records.trace import TRACE_FILE
from wattmark.runner.agents import Agents, LostNodeError, agents_on
from wattmark.runner.binding import binding_for
from wattmark.runner.clocks import Clock
from wattmark.runner.idle import idle_power
from wattmark.runner.job_processes import JobProcesses
from wattmark.runner.node_sums import join_traces, label_trace, node_trace_file, share_of, summed, with_shares
from wattmark.runner.recording import Recording
from wattmark.runner.sampler import EDGES_APART_S
from wattmark.runner.vanished import known_zones
from wattmark.sensors.machine import Machine
from wattmark.study.config import System
from wattmark.study.points import Planned, devices_of
from wattmark.study.series import hardware_conditions
from wattmark.words import some_of
from wattmark.workloads.base import Outcome

# A node's power may be taken over a window that is shifted by this share of its length.
LOOSEST_CLOCK_SHARE = 0.02


def _traits(node: Node, uses_gpus: bool) -> dict[str, str]:
    memory = {f"{device.memory_bytes / 2**30:.0f} GiB" for device in node.devices if device.memory_bytes}
    of_gpus = {"usable GPUs": str(len(node.devices)), "GPU memory": ", ".join(sorted(memory))}
    return hardware_conditions(node, uses_gpus) | (of_gpus if uses_gpus else {})


def check_alike(nodes: list[Node], uses_gpus: bool) -> None:
    first, ours = nodes[0], _traits(nodes[0], uses_gpus)
    for node in nodes[1:]:
        theirs = _traits(node, uses_gpus)
        # A sensor that cannot be read gives no limit or size, which is no difference in the hardware.
        differing = [key for key in ours if ours[key] and theirs.get(key) and ours[key] != theirs[key]]
        if differing:
            listing = "; ".join(f"{key}: {ours[key]} against {theirs[key]}" for key in differing)
            raise UserError(
                f"{first.host} and {node.host} are unlike ({listing}), so a job on both measures no one "
                "system. Ask Slurm for alike nodes, with `partition`, `constraint` or `gpu_type`."
            )


class JobNodes:
    """Hosts are Slurm's names, and the first is the one that this process runs on."""

    def __init__(self, hosts: list[str], nodes: list[Node], planned: Planned, agents: Agents | None) -> None:
        self.hosts, self.agents = hosts, agents
        self.devices = [devices_of(planned, node) for node in nodes]
        self.members = [
            JobNode(node=node, binding=binding_for(node.topology, devices) if planned.is_bound else None)
            for node, devices in zip(nodes, self.devices, strict=True)
        ]
        self.mark = uuid.uuid4().hex
        self.lost: str | None = None  # why the allocation is of no more use

    def idle_power(self, machine: Machine, earlier: Record | None) -> Power | None:
        """Their sum. `earlier` is a run on these nodes that has measured it already."""
        assert self.agents
        if earlier:
            powers = [member.idle for member in earlier.nodes]
        else:
            with ThreadPoolExecutor(1) as pool:
                own = pool.submit(idle_power, machine, machine.node.devices if self.devices[0] else [])
                others = [said and Power.model_validate(said) for said in self.agents.ask("idle").values()]
            powers = [own.result(), *others]
        self.members = [
            each.model_copy(update={"idle": p}) for each, p in zip(self.members, powers, strict=True)
        ]
        known = {host: power or Power() for host, power in zip(self.hosts, powers, strict=True)}
        return summed(known) if any(powers) else None

    def recording(self, machine: Machine, folder: Path) -> Recording:
        if self.agents:
            return _JobRecording(self, self.agents, machine, folder)
        return Recording(machine, self.devices[0], folder / TRACE_FILE, JobProcesses(self.mark))


@contextmanager
def job_nodes(
    hosts: list[str], name: str, system: System, first: Node, planned: Planned, series_records: list[Record]
) -> Iterator[JobNodes]:
    if len(hosts) == 1:
        yield JobNodes(hosts, [first], planned, None)
        return
    with agents_on(hosts[1:]) as agents:
        uses_gpus = planned.target.is_gpu
        said = agents.ask("probe", name=name, system=system.model_dump(mode="json"), expects_gpus=uses_gpus)
        nodes = [first, *map(Node.model_validate, said.values())]
        check_alike(nodes, uses_gpus)
        job = JobNodes(hosts, nodes, planned, agents)
        zones = (known_zones(node.host, series_records) for node in nodes)
        agents.ask("prepare", devices=_by_host(hosts, job.devices), zones=_by_host(hosts, list(zones)))
        yield job


def _by_host(hosts: list[str], lists: Sequence[Sequence[Stored]]) -> dict[str, list[object]]:
    return {host: [each.model_dump() for each in own] for host, own in zip(hosts, lists, strict=True)}


class _JobRecording(Recording):
    """The first node's own, in step with the agents'."""

    def __init__(self, job: JobNodes, agents: Agents, machine: Machine, folder: Path) -> None:
        super().__init__(machine, job.devices[0], folder / TRACE_FILE, JobProcesses(job.mark))
        self._nodes, self._agents, self._folder = job, agents, folder
        self._marked_s = dict.fromkeys((True, False), -math.inf)
        self._unused: list[str] = []

    @contextmanager
    def running(self, opens_late: bool = False) -> Iterator[None]:
        agents, numbers = self._agents, {host: number for number, host in enumerate(self._nodes.hosts, 1)}
        before = agents.sight_clocks()
        agents.ask("start", mark=self._nodes.mark, folder=str(self._folder.absolute()), numbers=numbers)
        with super().running(opens_late):
            yield
            with self._noting_a_loss():
                self._unused = [host for host, has_worked in agents.ask("stop").items() if not has_worked]
                self._sightings = {
                    host: [before[host], after] for host, after in agents.sight_clocks().items()
                }

    @contextmanager
    def _noting_a_loss(self) -> Iterator[None]:
        try:
            yield
        except LostNodeError as error:
            self._lose(str(error))

    def _lose(self, why: str) -> None:
        self._nodes.lost = why
        self.failure = Outcome("crashed", f"{why} Check that node with `sinfo --list-reasons`.")

    def mark_edge(self, opens: bool) -> None:
        super().mark_edge(opens)
        if (now_s := time.monotonic()) - self._marked_s[opens] >= EDGES_APART_S:
            self._marked_s[opens] = now_s
            self._agents.tell("edge", opens=opens)

    def look(self) -> None:
        super().look()
        if lost := self._agents.lost:
            self._lose(lost)

    def metered(self, windows: list[Window], exited_s: float) -> tuple[list[Window], set[str]]:
        own, flags = super().metered(windows, exited_s)
        label_trace(self._folder / TRACE_FILE, 1)
        if not self.failure:
            with self._noting_a_loss():
                own, flags = self._with_other_nodes(windows, own, flags, exited_s)
        for number in range(2, len(self._nodes.hosts) + 1):  # a lost node's times cannot be placed
            node_trace_file(self._folder, number).unlink(missing_ok=True)
        if self._unused and any(window.check.passed for window in own) and not self.failure:
            self.failure = Outcome(
                "check_failed",
                f"Nothing ran on {some_of(self._unused)}, so this is no result of all of the nodes. "
                "Tell the launcher to use each node, as in `srun --nodes={nodes}` or `mpirun --map-by node`.",
            )
        return own, flags

    def _with_other_nodes(
        self, windows: list[Window], own: list[Window], flags: set[str], exited_s: float
    ) -> tuple[list[Window], set[str]]:
        job = self._nodes
        answers = self._agents.ask(
            "meter",
            windows=[window.model_dump(exclude_defaults=True) for window in windows],
            origin_s=self.origin_s,
            exited_s=exited_s,
            clocks=self._sightings,
        )
        join_traces(self._folder, len(job.hosts))
        shares = {job.hosts[0]: list(map(share_of, own))}
        seen, errors_s = [flags], [0.0]
        for host, answer in answers.items():
            errors_s.append(Clock(self._sightings[host]).error_s)
            theirs = zip(own, map(NodeShare.model_validate, answer["shares"]), strict=True)
            shares[host] = [_doubted(share, window, errors_s[-1]) for window, share in theirs]
            seen.append(set(answer["flags"]))
        job.members = [
            member.model_copy(
                update={"flags": sorted(whole.union(*(s.flags for s in parts))), "clock_error_s": error_s}
            )
            for member, whole, parts, error_s in zip(
                job.members, seen, shares.values(), errors_s, strict=True
            )
        ]
        joined = [
            with_shares(window, {host: parts[index] for host, parts in shares.items()})
            for index, window in enumerate(own)
        ]
        return joined, set[str]().union(*seen)


def _doubted(share: NodeShare, window: Window, clock_error_s: float) -> NodeShare:
    length_s = (window.end_s or 0) - (window.start_s or 0)
    has_power = share.power.node_w or share.power.whole_node_w
    is_loose = has_power and clock_error_s > LOOSEST_CLOCK_SHARE * length_s
    return share.model_copy(update={"flags": sorted([*share.flags, "loose_clock"])}) if is_loose else share
