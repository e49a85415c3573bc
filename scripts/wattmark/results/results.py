"""A study's results, read from its records."""

import re
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from wattmark.files import canonical_json
from wattmark.records.flags import SHARED_CARD
from wattmark.records.model import Metric, Point
from wattmark.records.store import IMPORTED_SERIES, Run, Store, load
from wattmark.results.cards import card_checks
from wattmark.results.case import Case
from wattmark.results.cost import Cost, costs
from wattmark.results.current import counted_runs, current_results
from wattmark.results.failures import standing_failures
from wattmark.results.fleet import Fleet, Member, Pooled
from wattmark.results.grouping import grouped
from wattmark.results.links import Link, links_of
from wattmark.results.peers import PeerCheck
from wattmark.results.references import reference_systems
from wattmark.results.result import Result, results_of
from wattmark.results.sample import Sample, samples_of
from wattmark.results.systems import Source, System, source_kind, sources_of
from wattmark.results.traces import Traced, endurance_traces, hardest_traces
from wattmark.study import config
from wattmark.study.editions import Editions
from wattmark.study.fleets import listed_nodes
from wattmark.study.points import Entry, Planned, expand_as_last_measured, workload_entries
from wattmark.workloads.base import AxisRole, Workload
from wattmark.workloads.registry import workload_of

ROLES_IN_ORDER: tuple[AxisRole, ...] = ("problem", "choice", "parallel")
_DIGITS = re.compile(r"[0-9]+")


@dataclass(frozen=True)
class _Configured:
    """What today's config says of one system."""

    entries: list[Entry]
    point_keys: Collection[str]
    written_files: Collection[str]
    points: list[Planned]

    @classmethod
    def of(cls, study: config.Study, system: System) -> "_Configured":
        records = [run.record for run in system.runs]
        _, points = expand_as_last_measured(study, system.name, system.config, records)
        editions = Editions(points, records)
        points = editions.current(points, (run.record for run in system.runs_in(system.newest_series)))
        entries = workload_entries(study, system.name, system.config)
        keys = {each.point.key for each in points}
        return cls(entries, keys, {*editions.written, *editions.unjudged}, points)

    def places(self) -> dict[Hashable, int]:
        """Of each value of a user's axis, by workload, axis and value."""
        return {
            (entry.name, axis, value): place
            for entry in self.entries
            for axis, values in entry.workload.axis_values(entry.options).items()
            for place, value in enumerate(values)
        }

    def headline(self, point: Point) -> Metric | None:
        """A unit that was mended in the config holds for the stored runs too."""
        ours = (
            entry
            for entry in self.entries
            if (entry.name, entry.workload.kind) == (point.workload, point.kind)
        )
        return next(
            filter(None, (entry.workload.configured_headline(entry.options, point) for entry in ours)), None
        )


class Results:
    """Lists are in reading order: by system, then by workload, then by setting."""

    def __init__(
        self,
        study: config.Study,
        runs: Iterable[Run],
        damaged: Iterable[str] = (),
        judged_axes: Collection[str] = (),
    ) -> None:
        """`runs` is oldest first."""
        self.study = study
        self.damaged = list(damaged)  # a message for each record that was passed over
        by_name = {own[0].system: own for own in grouped(runs, lambda run: run.system)}
        configs = dict(study.systems or {})
        configs |= {name: config.System() for name in sorted(by_name) if name not in configs}
        self.systems = [
            System(name, each, by_name.get(name, []), judged_axes=judged_axes)
            for name, each in configs.items()
        ]
        self._sources = sources_of(self.systems)
        self.samples: list[Sample] = []  # of every run
        self.all: list[Result] = []  # of every point, current or not
        self.fleets: list[Fleet] = []
        for system in (system for system in self.systems if system.runs):
            self._add(system)

    @classmethod
    def load(cls, study: config.Study, folder: Path) -> "Results":
        loaded = load(Store(folder).all_run_folders())
        return cls(study, loaded.runs, loaded.damaged)

    def _add(self, system: System) -> None:
        """A fleet is one system, whose results pool the runs of its nodes."""
        configured, samples, results = self._read(system, [run for run in system.runs if not run.node])
        members = [self.member(system, node, runs) for node, runs in system.by_node.items()]
        samples += (sample for member in members for sample in member.samples)
        listed = listed_nodes(system.config)
        if members := [member for member in members if listed is None or member.name in listed]:
            fleet = Fleet.of(self.study, system, members)
            self.fleets += [fleet] if system.is_fleet else []
            results += fleet.pooled
        places = configured.places()
        self.samples += sorted(samples, key=lambda case: _reading_order(case, places))
        self.all += sorted(results, key=lambda case: _reading_order(case, places))

    def member(self, system: System, node: str, runs: list[Run]) -> Member:
        """One node of a system, from these runs alone."""
        configured, samples, results = self._read(system, runs)
        places = configured.places()
        results.sort(key=lambda case: _reading_order(case, places))
        return Member.of(node, samples, results, configured.points)

    def _read(self, system: System, its_runs: list[Run]) -> tuple[_Configured, list[Sample], list[Result]]:
        part = replace(system, runs=its_runs)
        configured, samples, results = _Configured.of(self.study, part), list[Sample](), list[Result]()
        for runs in grouped(its_runs, lambda run: run.record.point.key):
            point = runs[0].record.point
            known = workload_of(point.kind), point.key in configured.point_keys, configured.headline(point)
            by_run = {
                run.folder: list(samples_of(run, self._sources[system.name, source_kind(run)], *known))
                for run in runs
            }
            counted = counted_runs(runs, self.study.repeats, configured.written_files)
            is_older = IMPORTED_SERIES < counted[0].series < (part.newest_series or 0)
            samples += (sample for own in by_run.values() for sample in own)
            results += results_of(
                (s for run in counted for s in by_run[run.folder]), self.study.repeats, is_older
            )
        return configured, samples, results

    def system(self, name: str) -> System:
        return next(system for system in self.systems if system.name == name)

    @cached_property
    def current(self) -> list[Result]:
        """Without the results that newer ones have replaced. Those with no number are here too."""
        # A fleet's own results take the place of any that were measured before it was one.
        alone = (r for r in self.all if not (r.run.node or (r.system.is_fleet and r.source.kind != "log")))
        current = current_results(list(alone)).union(*(fleet.pooled for fleet in self.fleets))
        return [result for result in self.all if result in current]

    @cached_property
    def shown(self) -> list[Result]:
        """What figures and findings rest on: the current results of real devices, on a node's first card."""
        real = (
            each for each in self.current if not (each.is_on_logical_devices or SHARED_CARD in each.flags)
        )
        return [result for result in real if result.card is None]

    @cached_property
    def references(self) -> list[Result]:
        """Kept apart, so that nothing counts them without asking."""
        found = []
        first_colour = len(self.systems) + len(self._sources)
        for index, system in enumerate(reference_systems(self.study.references)):
            source = Source(system, "reference", first_colour + index, " (reference)")
            for run in system.runs:
                samples = samples_of(run, source, workload_of(run.record.point.kind), False, None)
                found += results_of(samples, wanted_repeats=1, is_older=False)
        return found

    @cached_property
    def workloads(self) -> list[tuple[str, Workload[Any]]]:
        """The names and declarations of those that have records, by rank and then in the config's order."""
        found = {(result.name, result.point.kind): result.workload for result in self.all}
        places = {name: place for place, name in enumerate(self.study.workloads or ())}
        order = sorted(found, key=lambda key: (found[key].rank, places.get(key[0], len(places)), key))
        return [(name, found[name, kind]) for name, kind in order]

    @cached_property
    def links(self) -> list[Link]:
        return links_of(self.shown)

    @cached_property
    def cards(self) -> list[PeerCheck]:
        alone = [result for result in self.current if not isinstance(result, Pooled)]
        of_fleets = (check for fleet in self.fleets for check in fleet.checks if check.is_of_cards)
        return [*card_checks(self.study, alone, self.samples), *of_fleets]

    @cached_property
    def nodes(self) -> list[PeerCheck]:
        return [check for fleet in self.fleets for check in fleet.checks if not check.is_of_cards]

    @cached_property
    def costs(self) -> list[Cost]:
        return list(costs(self.study, self.shown))

    @cached_property
    def traces(self) -> list[Traced]:
        """Of each system's hardest point of each workload."""
        return list(hardest_traces(self.shown))

    @cached_property
    def endurance(self) -> list[Traced]:
        return list(endurance_traces(self.shown))

    @cached_property
    def failures(self) -> list[Sample]:
        """The samples with no number that stand. A failure is past once its repeat has been made good."""
        return [
            failure
            for samples in grouped(self.samples, lambda s: (s.system.name, s.run.node, s.series, s.point.key))
            for failure in standing_failures(samples)
        ]


def _natural(text: str) -> str:
    """To sort by: 64 comes before 128."""
    return _DIGITS.sub(lambda number: number[0].zfill(20), text)


def _place(case: Case, axis: str, places: dict[Hashable, int]) -> tuple[float, float, str]:
    """Numbers by size, then named values in the config's order, and then those that it no longer has."""
    if (position := case.position(axis)) is not None:
        return -1, position, ""
    value = case.get(axis)
    return places.get((case.name, axis, str(value)), len(places)), 0, _natural(str(value))


def _reading_order(case: Case, places: dict[Hashable, int]) -> tuple[object, ...]:
    """A ladder's named rungs stay in the order in which they were printed."""
    words = [str(case.get(key) or "") for key in ("engine", "mode", "precision", "xla", "variant")]
    left_out = ("devices", "device_ids", *case.ladder, *(["nodes"] if case.nodes > 1 else []))
    sizes = _natural(
        canonical_json({key: value for key, value in case.settings.items() if key not in left_out})
    )
    swept = (axis for role in ROLES_IN_ORDER for axis in case.axes_of(role) if axis not in case.ladder)
    batch = case.get("batch_size")
    return (
        case.name,
        [_place(case, axis, places) for axis in swept],
        *words,
        batch if isinstance(batch, int) else 0,
        case.backend or "",
        sizes,
        case.devices,
        case.nodes,
        case.series,
        [case.position(axis) or 0 for axis in case.ladder],
    )
