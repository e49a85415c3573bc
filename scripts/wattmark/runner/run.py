"""One run of one point, from its settings to its record."""

import time
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wattmark import __version__
from wattmark.errors import UserError
from wattmark.records.model import Binding, Record, Window
from wattmark.records.store import LOG_FILE
from wattmark.records.trace import TRACE_FILE
from wattmark.runner.attempt import Bench, attempt
from wattmark.runner.binding import binding_for
from wattmark.runner.images import ready_image
from wattmark.runner.job_launch import job_argv
from wattmark.runner.launch import ContainerLauncher, HostLauncher, Launcher
from wattmark.runner.shell import for_tool
from wattmark.runner.window_length import run_long_enough, wanted_window_s
from wattmark.study.config import Study, System
from wattmark.study.points import Planned
from wattmark.study.series import Conditions
from wattmark.workloads.base import Launch, Outcome, OutputReader, Settings, Step
from wattmark.workloads.endurance import with_drop


@dataclass
class Runner:
    study: Study
    system: System
    planned: Planned
    bench: Bench
    cache: Path
    timeout_s: float
    software: dict[str, str] = field(default_factory=dict)  # for the record, beside what the worker reports
    named_files: tuple[str, ...] = ()
    failure: Outcome | None = None  # of what had to come before the run
    _command: list[str] = field(default_factory=list)
    _binding: Binding | None = None
    _flags: set[str] = field(default_factory=set)

    def measure(
        self, earlier: list[Record], hardware: Conditions, software: Conditions, **provenance: Any
    ) -> Record:
        """`earlier` is this point's records in the series; `provenance` is more fields for the record."""
        planned, entry = self.planned, self.planned.entry
        started_at, started_s = datetime.now(UTC), time.monotonic()
        if reason := planned.variant.skip_reason:
            outcome = Outcome("skipped", reason)
        elif self.failure:
            outcome = self.failure
        else:
            windows = [window for record in earlier if record.status == "ok" for window in record.windows]
            wanted_s = wanted_window_s(planned, self.bench.machine, provenance.get("idle"), self.timeout_s)
            outcome = run_long_enough(dict(planned.point.settings), wanted_s, windows, self._settle)

        is_logical = entry.workload.are_logical(not planned.target.is_gpu, planned.devices_per_node)
        extra_flags = ["logical_devices"] if is_logical else []
        artefacts = {"log": LOG_FILE, "trace": TRACE_FILE, **entry.workload.artefacts}
        return Record(
            point=planned.point,
            status=outcome.status,
            # A run that failed has not used its framework or image, so mending those opens no series.
            conditions=hardware | (software if outcome.status in ("ok", "out_of_memory") else {}),
            reason=outcome.reason,
            headline=entry.workload.headline(entry.options),
            labels=planned.variant.labels,
            effort=self.study.effort,
            started_at=started_at,
            duration_s=time.monotonic() - started_s,
            node=self.bench.machine.node,
            device_ids=",".join(str(device.gpu_index) for device in self.bench.devices) or "cpu",
            binding=self._binding,
            nodes=self.bench.nodes.members if self.bench.nodes and planned.nodes > 1 else [],
            software={
                "wattmark": __version__,
                **self.bench.secrets.hide_in_data(outcome.software),
                **self._container(),
                **self.software,
            },
            command=self._command,
            artefacts={name: file for name, file in artefacts.items() if (self.bench.folder / file).exists()},
            flags=[] if outcome.windows else sorted([*self._flags, *extra_flags]),
            windows=[
                with_drop(window).model_copy(update={"flags": window.flags + extra_flags})
                for window in outcome.windows
            ],
            absent=outcome.absent,
            **provenance,
        )

    def _settle(self, settings: Settings, earlier: list[Window]) -> Outcome:
        return self.planned.entry.workload.settle(settings, self.planned.target, earlier, self._attempt)

    def _container(self) -> dict[str, str]:
        reference = self.planned.entry.container
        image = ready_image(reference) if reference else None
        return {"container": str(reference), "container_digest": image.digest} if image else {}

    def _launcher(self) -> Launcher:
        entry = self.planned.entry
        shared = self.cache, self.planned.target.vendor, self.bench.devices, self._binding
        if not (container := entry.container):
            tool = entry.workload.tool(entry.options, self.study.defaults)
            return HostLauncher(for_tool(self.system, tool.name), *shared)
        if (image := ready_image(container)) is None:
            raise UserError(f"The image {container} has gone or changed since it was pulled. Run again.")
        return ContainerLauncher(self.system, *shared, image.file)

    def run_step(self, step: Step, reader: OutputReader) -> Outcome:
        """Its output goes to the run's log, and no sensor is read."""
        self.cache.mkdir(parents=True, exist_ok=True)
        launcher, program = self._launcher(), self.planned.program
        launch = Launch(step.argv(launcher.place.shell), reader, program.env if program else {})
        bench = replace(self.bench, machine=replace(self.bench.machine, sensors=[]), nodes=None)
        return attempt(bench, launcher.argv(launch), reader, self.timeout_s)[0]

    def _attempt(self, settings: Settings) -> Outcome:
        self.cache.mkdir(parents=True, exist_ok=True)
        if self.planned.is_bound:
            self._binding = binding_for(self.bench.machine.node.topology, self.bench.devices)
        entry, launcher = self.planned.entry, self._launcher()
        into_container: tuple[str, ...] = ()
        if self.planned.starts_own_ranks and isinstance(launcher, ContainerLauncher):
            into_container, launcher = launcher.words_for_a_rank, launcher.on_the_host()
        place = replace(
            launcher.place,
            folder=self.bench.folder.absolute(),
            gpu_indices=tuple(device.gpu_index for device in self.bench.devices),
            topology=self.bench.machine.node.topology,
            named_files=self.named_files,
            secrets=self.bench.secrets,
            container=into_container,
        )
        launch = entry.workload.launch(entry.options, settings, place)
        self._command = launch.argv
        job = self.bench.nodes
        argv = job_argv(job, self.planned, launcher, launch) if job else launcher.argv(launch)
        with launch.around():
            outcome, flags = attempt(self.bench, argv, launch.reader, self.timeout_s, launch.is_lost)
        self._flags |= flags
        if outcome.status == "timed_out" and self.timeout_s < entry.options.time_limit_s:
            return Outcome("timed_out", "It does not fit in one allocation. Raise `slurm.max_minutes`.")
        return outcome
