"""Which runs of a point may share a median: those that were made from the same ingredients.

When an ingredient changes, the point goes on as its next edition. That is a point of its own, so no table,
comparison or archive can mix the two. Like a series, only the newest edition is ever resumed.

A family is one piece of work on any number or choice of GPUs. Its points change edition together, since
scaling curves and `each_gpu` set them against each other.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from wattmark import paths
from wattmark.files import canonical_json
from wattmark.records.model import Point, Record
from wattmark.records.recent import NEWEST_FINISHED
from wattmark.records.store import Run
from wattmark.study.points import NODES, OTHER_CARD, Planned, node_count, with_settings

# The setting that numbers a point's editions. The first has none, and so keeps the key of old records.
EDITION = "edition"
WORKER = "worker"  # in a record's `software`: the digest of Wattmark's own part in the run
_WITHIN_A_FAMILY = ("devices", "device_ids", "numa_binding", OTHER_CARD, EDITION)
# These say where something is, or which job this is. They differ between hosts that do the same work.
_OF_THE_HOST = re.compile(
    r".*(PATH|HOME|ROOT|DIR|DIRECTORY|_FILE|_VERSION|_ID|_HOSTID|_ADDR|_ADDRESS|_PORT|_RANK|_IFNAME|_HCA)"
)
_OF_A_SECRET = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|KEY$")


@dataclass(frozen=True)
class Ingredients:
    """What decides a run's result besides its settings and its series. What is unknown is left out."""

    inputs: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] | None = None
    worker: str | None = None

    @classmethod
    def of(cls, record: Record) -> "Ingredients":
        # Nobody knows what the program read from a file that changed while it ran.
        unknown = {
            name: str(record.started_at)
            for name in record.outputs
            if name in record.inputs and name[-1] != "/"
        }
        return cls(record.inputs | unknown, record.environment, record.software.get(WORKER))


def edition_of(point: Point) -> int:
    edition = point.settings.get(EDITION)
    return edition if isinstance(edition, int) else 1


def in_edition(point: Point, edition: int) -> Point:
    if edition == edition_of(point):
        return point
    settings = {key: value for key, value in point.settings.items() if key != EDITION}
    return with_settings(point, settings | ({EDITION: edition} if edition > 1 else {}))


def _family(point: Point) -> str:
    settings = {key: value for key, value in point.settings.items() if key not in _WITHIN_A_FAMILY}
    if node_count(point) > 1:
        del settings[NODES]
    return canonical_json([point.workload, point.kind, point.revision, settings])


def newest_editions(runs: list[Run]) -> list[Run]:
    """Without the runs whose family has a later edition among them."""
    points = sorted((run.record.point for run in runs), key=edition_of)
    newest = {_family(point): edition_of(point) for point in points}
    return [run for run in runs if edition_of(run.record.point) == newest[_family(run.record.point)]]


def _is_switch(name: str, values: Iterable[str], point: Point) -> bool:
    overridden = point.settings.get("env")
    return not (
        _OF_THE_HOST.fullmatch(name)
        or _OF_A_SECRET.search(name)
        or any(value.startswith("/") for value in values)
        or (isinstance(overridden, dict) and name in overridden)
    )


def _users_changes(record: Record, now: Ingredients, written: Collection[str]) -> list[str]:
    """How the files and variables differ from that run's. The files in `written` are no inputs."""
    then = Ingredients.of(record)
    found = [
        f"{name} changed"
        for name, digest in then.inputs.items()
        if name not in written and now.inputs.get(name, digest) != digest
    ]
    if then.environment is not None and now.environment is not None:
        for name in sorted(then.environment | now.environment):
            before, after = (each.get(name, "unset") for each in (then.environment, now.environment))
            if before != after and _is_switch(name, (before, after), record.point):
                found.append(f"{name} changed from {before} to {after}")
    return found


def _is_among_inputs(name: str, planned: Planned) -> bool:
    """Whether `inputs` lists this file or folder. A name with no slash is a program's on the PATH."""
    patterns = planned.program.inputs + planned.program.optional_inputs if planned.program else ()
    places = (os.path.normpath(paths.from_user(pattern).absolute()) for pattern in patterns)
    return "/" in name and any(fnmatchcase(str(Path(name).absolute()), place) for place in places)


def _has_measured(record: Record) -> bool:
    return record.status in ("ok", "out_of_memory")


def are_alike(first: Record, second: Record, written: Collection[str]) -> bool:
    other = Ingredients.of(second)
    return first.software.get(WORKER) == other.worker and not _users_changes(first, other, written)


def _is_to_grow(points: list[Planned], records: list[Record], is_due: Callable[[Planned], bool]) -> bool:
    """A point that has only ever failed is likely to fail again, and must not cost the others their runs."""
    failing = {record.point.key for record in records} - {r.point.key for r in records if _has_measured(r)}
    return any(is_due(planned) for planned in points if planned.point.key not in failing)


# What a run of a family's points would be made from now, given the family's newest run and whether
# the worker matters.
Look = Callable[[list[Planned], Record, bool], Ingredients]


class Editions:
    """What a system's records say of the editions of its points, which are given as `expand` makes them."""

    def __init__(self, points: Iterable[Planned], history: Iterable[Record]) -> None:
        """`history` is of every series, oldest first."""
        self._families: dict[str, list[Planned]] = defaultdict(list)
        for planned in points:
            self._families[_family(planned.point)].append(planned)
        self._family_by_key: dict[int, dict[str, str]] = {}  # for each edition
        self._newest: dict[str, int] = {}  # by family
        self._telling: dict[str, list[Record]] = defaultdict(list)  # by family
        self._last_inputs: dict[str, dict[str, str]] = defaultdict(dict)  # by workload
        self._prepared: dict[str, dict[str, str]] = defaultdict(dict)  # what `prepare` left, by family
        self._writes: Counter[str] | None = None
        self._ever_written: set[str] = set()
        self.unjudged: set[str] = set()  # files that may be outputs of points which are not in the study
        for record in history:
            self._add(record)

    def _family_of(self, point: Point) -> str | None:
        """None if the study has no such point. A stored point hides its secrets, so only its key can tell."""
        edition = edition_of(point)
        if edition not in self._family_by_key:
            self._family_by_key[edition] = {
                in_edition(planned.point, edition).key: family
                for family, points in self._families.items()
                for planned in points
            }
        return self._family_by_key[edition].get(point.key)

    def _add(self, record: Record) -> None:
        family = self._family_of(record.point)
        self._ever_written.update(record.outputs)
        if family is None or record.origin == "imported":
            self.unjudged |= {*record.outputs, *(record.inputs if record.origin == "imported" else ())}
        if family is None:
            return
        self._newest[family] = max(self._newest.get(family, 1), edition_of(record.point))
        if record.origin == "measured" and WORKER in record.software:
            self._telling[family].append(record)
            self._last_inputs[record.point.workload] |= record.inputs
            self._prepared[family] |= {name: record.inputs[name] for name in record.prepared}
            self._writes = None

    def including(self, point: Point) -> "Editions":
        """With the edition of a point that is about to run."""
        self._newest[_family(point)] = edition_of(point)
        return self

    def _by_edition(self, records: Iterable[Record]) -> dict[tuple[str | None, int], list[Record]]:
        found = defaultdict(list)
        for record in records:
            found[self._family_of(record.point), edition_of(record.point)].append(record)
        return found

    def edition_for(self, record: Record, records: Iterable[Record]) -> int:
        """Where a run that was just made belongs. `records` is the series' others.

        It may show that a file which seemed to be an output is an input, and was edited.
        """
        self._add(record)
        edition = edition_of(record.point)
        others = filter(_has_measured, self._by_edition(records)[self._family_of(record.point), edition])
        fits = not _has_measured(record) or all(are_alike(other, record, self.written) for other in others)
        return edition if fits else edition + 1

    @property
    def sure_outputs(self) -> set[str]:
        """These need no digest."""
        return {name for name, count in self.written.items() if count > 1}

    @property
    def written(self) -> Counter[str]:
        """The files that the study's programs write, each with the number of runs that show it.

        A file that changed during one run may have been edited by hand just then.
        One that changes during most of a family's newest runs is an output.
        """
        if self._writes is None:
            self._writes = Counter()
            for records in self._telling.values():
                runs = ([record for record in records if record.status == "ok"] or records)[-NEWEST_FINISHED:]
                counts = Counter(name for record in runs for name in record.outputs)
                self._writes |= {name: count for name, count in counts.items() if 2 * count > len(runs)}
        return self._writes

    def current(
        self,
        points: Iterable[Planned],
        records: Iterable[Record],
        look: Look = lambda points, last, with_worker: Ingredients(),
        is_due: Callable[[Planned], bool] = lambda planned: False,
    ) -> list[Planned]:
        """Each point in its newest edition, or else in the next, with the reason. `records` is the series'.

        The worker counts only where more runs are due, so that an upgrade measures nothing again.
        """
        by_edition, decided, found = self._by_edition(records), dict[str, tuple[int, str | None]](), []
        for planned in points:
            if (family := _family(planned.point)) not in decided:
                edition = self._newest.get(family, 1)
                members = [replace(p, point=in_edition(p.point, edition)) for p in self._families[family]]
                why = self._change(members, by_edition[family, edition], look, is_due)
                decided[family] = (edition + 1 if why else edition), why
            edition, why = decided[family]
            found.append(replace(planned, point=in_edition(planned.point, edition), why_afresh=why))
        return found

    def _new_inputs(self, points: list[Planned], records: list[Record], present: set[str]) -> list[str]:
        """These runs have no digest of such a file, so no later edit of it would ever show."""
        by_key, candidates = {planned.point.key: planned for planned in points}, present - self._ever_written
        return [
            f"{name} is a new input"
            for record in records
            for name in sorted(candidates - record.inputs.keys())
            if _is_among_inputs(name, by_key[record.point.key])
        ][:1]

    def _change(
        self, points: list[Planned], records: list[Record], look: Look, is_due: Callable[[Planned], bool]
    ) -> str | None:
        if not (made := list(filter(_has_measured, records))):
            return None
        now = look(points, made[-1], _is_to_grow(points, records, is_due))
        seen_here = now.inputs.keys()
        # A file that cannot be seen from here is taken to be as the workload's runs last saw it.
        inputs = self._last_inputs[points[0].point.workload] | now.inputs
        # Another point's `prepare` may have left its own build there. The run itself will show.
        prepared = {item for digests in self._prepared.values() for item in digests.items()}
        now = replace(now, inputs=dict(item for item in inputs.items() if item not in prepared))
        # The first release recorded fewer variables, and no worker.
        known = [record for record in made if WORKER in record.software]
        changes = [text for record in known for text in _users_changes(record, now, self.written)]
        if changes := changes or self._new_inputs(points, known, seen_here & now.inputs.keys()):
            return " and ".join(dict.fromkeys(changes))
        if now.worker and any(record.software.get(WORKER) != now.worker for record in made):
            return "another version of Wattmark made its earlier runs"
        return None
