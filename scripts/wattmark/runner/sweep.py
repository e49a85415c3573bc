"""One sweep on this node: run the points that have no record, and save each as it finishes."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from wattmark import paths
from wattmark.errors import UserError
from wattmark.files import claim, flush_to_disk, short_hash
from wattmark.records.model import Power, Record
from wattmark.records.secrets import Secrets
from wattmark.records.store import Run, Store
from wattmark.runner.agents import LostNodeError
from wattmark.runner.attempt import Bench
from wattmark.runner.engine_choice import Builds, choose_engine, stand_in_point
from wattmark.runner.health import with_health
from wattmark.runner.history import History
from wattmark.runner.host_lock import host_lock
from wattmark.runner.idle import idle_power
from wattmark.runner.ingredients import Inspector
from wattmark.runner.job_nodes import JobNodes, job_nodes
from wattmark.runner.machine_check import checked_machine
from wattmark.runner.process import StoppedError, SuspendedError
from wattmark.runner.run import Runner
from wattmark.runner.run_text import afresh_text, result_text
from wattmark.runner.secrets import secrets_in_program, secrets_of
from wattmark.runner.shared_folder import checked_for_sharing
from wattmark.runner.software import software_conditions
from wattmark.runner.tracking import tracked
from wattmark.runner.vanished import known_zones, with_vanished_zones
from wattmark.sensors.machine import Machine
from wattmark.study import progress, series
from wattmark.study.config import Study, System
from wattmark.study.editions import Editions, in_edition
from wattmark.study.points import REASON_KEY, Planned, describe, devices_of, expand, workload_entries
from wattmark.workloads.base import Variant

MOST_PASSES = 4  # over a sweep's points. Runs that are still due then are reported as missing
MOST_SUSPENSIONS = 5

log = logging.getLogger(__name__)


class OutOfTimeError(Exception):
    """The allocation cannot hold the next run."""


@dataclass(frozen=True)
class Assignment:
    study: Study
    name: str
    system: System
    workload: str
    repeat: int
    invocation: str
    series: int  # the lowest that may be used
    series_reason: str
    keep_going: Callable[[], bool] = lambda: True
    expects_gpus: bool = False  # the scheduler was asked for some
    deadline_s: float | None = None  # the allocation's end, on the monotonic clock
    hosts: tuple[str, ...] = ()  # those of an allocation in which `srun` can be called, with this one first
    builds: Builds = field(default_factory=dict)  # of the engines, if the plan has asked this host already


def _left_out(first: Planned, why: str) -> Planned:
    point = stand_in_point(first.entry, str(first.point.settings["engine"]))
    return replace(first, point=point, variant=Variant(point.settings, skip_reason=why), devices=1)


class Sweep:
    def __init__(self, job: Assignment, made: list[Record] | None = None) -> None:
        """`made` is the runs of this job's earlier sweeps, and is added to."""
        self._store = Store(paths.RESULTS)
        self._job = job
        node = self._probe().node
        self._history = History(self._store, job.name, job.repeat)
        history = self._history.of_every_series
        # A node of a cluster is first seen here, inside its job.
        self._engines = choose_engine(job.study, job.name, job.system, node, history, known_builds=job.builds)
        # What is left out now was planned by a host that could not know. Its records say why it was skipped.
        if job.workload not in self._engines.left_out:
            self._job = job = replace(job, study=self._engines.study)
        self._points = expand(job.study, job.name, job.system, node)
        wanted = job.workload, len(job.hosts) or 1
        self._ours = [each for each in self._points if (each.point.workload, each.nodes) == wanted]
        if why := self._engines.left_out.get(job.workload):
            self._points = self._ours = [_left_out(first, why) for first in self._ours[:1]]
        self._lost: str | None = None  # a node of the allocation
        self._durations = progress.Durations(history)
        # Any workload's new image opens the series, so that the first sweep already lands in it.
        self._images: series.Conditions = {}
        for entry in workload_entries(job.study, job.name, job.system):
            self._images |= software_conditions(job.study, job.system, entry, ask_interpreter=False)
        self.made = [] if made is None else made

    @property
    def has_points(self) -> bool:
        return bool(self._ours)

    def run(self) -> None:
        if not self._ours:  # a workload of the default study, which does not suit this node after all
            return
        # The first of these joins a series. If this node needs a new one, earlier repeats are missing too.
        self._visit(self._ours[0], 1)
        # An input that is edited meanwhile makes the runs before it due again.
        for _ in range(MOST_PASSES):
            with host_lock(alone=False):  # reading a large input must not disturb another's window
                points = self._look_at(self._ours, Inspector(self._job.system))
            firsts = {now.point.key: first for now, first in zip(points, self._ours, strict=True)}
            due = [(repeat, now) for now in points for repeat in self._due(now, self._job.repeat)]
            if not due:
                return
            for repeat, now in sorted(due, key=lambda run: run[0]):
                self._visit(firsts[now.point.key], repeat)

    @property
    def _editions(self) -> Editions:
        return Editions(self._points, self._history.of_every_series)

    def _probe(self) -> Machine:
        return checked_machine(self._job.name, self._job.system, self._job.expects_gpus)

    def _due(self, planned: Planned, repeats: int) -> list[int]:
        """A repeat that was not read is left to its own sweep, which the plan has if it failed."""
        recent = self._history.of_point(planned.point)
        return [
            repeat
            for repeat in range(1, repeats + 1)
            if repeat not in recent.unread
            and progress.is_due(*progress.state_of(recent.records, repeat), self._job.invocation)
        ]

    def _look_at(self, firsts: list[Planned], inspector: Inspector) -> list[Planned]:
        """These points, each in the edition that a run would now belong to."""
        editions, repeats = self._editions, max(self._job.study.repeats, self._job.repeat)
        return editions.current(
            firsts,
            self._history.of_this_series,
            look=lambda points, last, with_worker: inspector.look(points, editions.sure_outputs, with_worker),
            is_due=lambda planned: bool(self._due(planned, repeats)),
        )

    def _second_look(self, first: Planned, repeat: int, inspector: Inspector) -> Planned:
        """Now that the lock is held: another invocation may have made runs of this point."""
        while True:
            [planned] = self._look_at([first], inspector)
            if not self._history.read_again(planned.point, repeat):
                return planned

    def _visit(self, first: Planned, repeat: int) -> None:
        for _ in range(MOST_SUSPENSIONS):
            try:
                return self._measure_if_due(first, repeat)
            except SuspendedError:
                log.info("    The run was suspended, so its power and time are unknown. It is made again.")
        raise UserError(
            f"This run was suspended {MOST_SUSPENSIONS} times in a row, so it cannot be measured. Run it "
            "where jobs are not suspended, such as a partition without gang scheduling or preemption."
        )

    def _measure_if_due(self, first: Planned, repeat: int) -> None:
        job = self._job
        with host_lock(alone=True) as lock_descriptor, ExitStack() as stack:
            if not job.keep_going():
                raise StoppedError
            # Asked again for each run, since a power limit or a package can change during a long sweep.
            machine = self._probe()
            devices = devices_of(first, machine.node)
            if first.target.is_gpu and len(devices) < first.devices_per_node:
                raise UserError(f"{machine.node.host} lost a GPU during the sweep. Check its driver's log.")
            hardware = series.hardware_conditions(machine.node, first.target.is_gpu)
            software = software_conditions(job.study, job.system, first.entry)
            self._history.join_series(hardware | self._images | software, job.series, job.series_reason)
            inspector = Inspector(job.system)
            planned = self._second_look(first, repeat, inspector)
            earlier = self._history.of_point(planned.point).records
            if not progress.is_due(*progress.state_of(earlier, repeat), job.invocation):
                return
            if refusal := self._engines.refusals.get(job.workload):
                raise UserError(refusal)
            planned = replace(planned, is_bound=planned.is_bound and not self._stays_unbound(planned))
            timeout_s = self._time_allowed_s(planned)
            secrets = secrets_of(job.system, inspector.setup) | Secrets.in_settings(planned.point.settings)
            secrets |= secrets_in_program(planned.program)
            news, due = self._announce(planned, repeat, secrets)
            machine = with_vanished_zones(
                machine, known_zones(machine.node.host, self._history.of_this_series)
            )
            nodes = stack.enter_context(self._job_nodes(machine, planned))
            idle = self._idle_power(machine, planned, nodes)
            # A compiler's own cache key need not cover the flags that `env` and `setup` can give it.
            cache_name = f"series-{self._history.series}-{short_hash([job.system.env, job.system.setup])}"
            cache = (paths.COMPILE_CACHE / job.name / cache_name).absolute()
            with self._store.draft(job.name, self._history.series, planned.point) as folder, claim(folder):
                bench = Bench(machine, devices, folder, lock_descriptor, job.keep_going, secrets, nodes)
                runner = Runner(job.study, job.system, planned, bench, cache, timeout_s)
                provenance = {"repeat": repeat, "invocation": job.invocation, "idle": idle}
                measure = partial(runner.measure, earlier, hardware, software, **provenance)
                measure = partial(with_health, measure, machine, folder)
                if reason := self._engines.reasons.get(job.workload):
                    runner.software[REASON_KEY] = reason
                whose = job.invocation, job.name
                record = tracked(runner, measure, inspector, self._editions, lambda: self._named_files, whose)
                record = checked_for_sharing(record) if job.system.each_node and planned.program else record
                edition = self._editions.edition_for(secrets.hidden_in(record), self._history.of_this_series)
                record = record.model_copy(update={"point": in_edition(planned.point, edition)})
                run = self._publish(folder, secrets.hidden_in(record))
            self._history.read_again(record.point, repeat)
        self.made.append(record)
        self._lost = nodes.lost if nodes else None
        self._durations.add(record)
        news = news._replace(
            status=record.status, runs_left=len(due), time_left=self._durations.estimate(due)
        )
        log.info("    %s", result_text(run), extra={"run": news})

    def _job_nodes(self, machine: Machine, planned: Planned) -> AbstractContextManager[JobNodes | None]:
        job = self._job
        if self._lost:
            raise LostNodeError(self._lost)
        if not (job.hosts and (planned.nodes > 1 or planned.starts_own_ranks)):
            return nullcontext()
        records = self._history.of_this_series
        return job_nodes(list(job.hosts), job.name, job.system, machine.node, planned, records)

    @cached_property
    def _named_files(self) -> dict[str, str]:
        return Inspector(self._job.system).files(self._points)

    def _publish(self, folder: Path, record: Record) -> Run:
        flush_to_disk(folder)
        if folder.parent.name == record.point.key:
            return self._store.publish(folder, record)
        log.info("    Its files or its worker differ from the earlier runs', so those are made again.")
        with self._store.draft(self._job.name, self._history.series, record.point) as moved:
            return self._store.publish(folder.replace(moved), record)

    def _stays_unbound(self, planned: Planned) -> bool:
        """A series whose records have no topology began with free workers, and must not mix the two."""
        is_asked_for = planned.point.settings.keys() & {"numa_binding", "device_ids"}
        return not is_asked_for and any(
            record.node and not record.node.topology for record in self._history.of_this_series
        )

    def _time_allowed_s(self, planned: Planned) -> float:
        timeout_s = planned.entry.options.time_limit_s
        if self._job.deadline_s is None:
            return timeout_s
        left_s = self._job.deadline_s - time.monotonic()
        # An allocation's first run always starts and leaves a record, so every allocation gets somewhere.
        if not self.made:
            return min(timeout_s, max(left_s, 1))
        if 1.2 * (self._durations.needed_s([planned]) or 0) >= left_s:
            raise OutOfTimeError
        return timeout_s

    def _idle_power(self, machine: Machine, planned: Planned, nodes: JobNodes | None) -> Power | None:
        """Measured once, before the invocation's first run warms the node."""
        hosts = [member.node.host for member in nodes.members] if nodes else [machine.node.host]
        ours = (
            record for record in self._history.of_this_series if record.invocation == self._job.invocation
        )
        earlier = next((record for record in ours if [n.host for n in record.every_node] == hosts), None)
        if nodes and planned.nodes > 1:
            return nodes.idle_power(machine, earlier)
        if earlier:
            return earlier.idle
        return idle_power(machine, machine.node.devices if planned.target.is_gpu else [])

    def _announce(
        self, planned: Planned, repeat: int, secrets: Secrets
    ) -> tuple[progress.RunNews, list[Planned]]:
        """Also gives the system's runs that are due after this one."""
        job = self._job
        if not self.made and (note := self._engines.told.get(job.workload)):
            log.info("%s: %s", job.name, note)
        if planned.why_afresh:
            log.info("%s: %s", job.name, secrets.hide(afresh_text(planned)))
        points = self._editions.including(planned.point).current(self._points, self._history.of_this_series)
        this_run = planned.point.key, repeat
        due = [
            each
            for each in points
            for number in self._due(each, job.study.repeats)
            if (each.point.key, number) != this_run
        ]
        what = f"{secrets.hide(describe(planned))}, repeat {repeat}"
        expected, left = self._durations.estimate([planned]), self._durations.estimate([planned, *due])
        news = progress.RunNews(what, None, expected.seconds, len(due) + 1, left)
        total = len(self._points) * job.study.repeats
        count = f"{job.name} {total - len(due)}/{total}, estimated time left: {progress.estimate_text(left)}"
        log.info("[%s] %s", count, what, extra={"run": news})
        return news, due
