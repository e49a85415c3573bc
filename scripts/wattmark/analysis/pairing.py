"""Which results of two sides did the same work, and which have no counterpart."""

from dataclasses import dataclass, field

from wattmark.analysis.lacks import Lack
from wattmark.analysis.samples import Sample
from wattmark.analysis.sides import Side, Slot, slot_of
from wattmark.analysis.verdict import THROTTLED

_EACH_VENDORS_OWN = {"cuda", "hip"}


@dataclass(frozen=True)
class Pair:
    a: Sample
    b: Sample | None
    failure: Lack | None  # of B, on work that A always finished
    card: int | None  # B's, if not its first

    @property
    def is_throttled(self) -> bool:
        return bool(self.b and self.b.flags & THROTTLED)


@dataclass(frozen=True)
class Single:
    sample: Sample
    why: str | None  # the other side has no number, if it tried


@dataclass
class Pairing:
    pairs: list[Pair] = field(default_factory=list)
    only_a: list[Single] = field(default_factory=list)
    only_b: list[Single] = field(default_factory=list)
    other_failures: list[Lack] = field(default_factory=list)  # of B, on work that A has no number for


def _lacks_for(side: Side, sample: Sample) -> dict[Slot, Lack]:
    """The newest in each slot. One of an older `env` or `setup` is past, if a newer point has a number."""
    lacks = {}
    for lack in sorted(side.lacks, key=lambda lack: lack.run.record.started_at):
        if lack.would_have_given(sample):
            record = lack.run.record
            own = side.samples.get(sample.work, {}).get(slot_of(record.point))
            if (
                not own
                or own.point.key == record.point.key
                or own.newest.record.started_at < record.started_at
            ):
                lacks[slot_of(record.point)] = lack
    return lacks


def _backends(
    ours: set[str | None], theirs: set[str | None], vendors_differ: bool
) -> dict[str | None, str | None]:
    """Like with like. The rest stand in for each other only between vendors, native ones first."""

    def native_first(names: set[str | None]) -> list[str | None]:
        return sorted(names, key=lambda name: (name == "opencl", name or ""))

    matched = {name: name for name in ours & theirs}
    for a, b in zip(native_first(ours - theirs), native_first(theirs - ours), strict=False):
        if vendors_differ or None in (a, b) or {a, b} == _EACH_VENDORS_OWN:
            matched[a] = b
    return matched


def pair_up(a: Side, b: Side) -> Pairing:
    pairing, used = Pairing(), set[int]()
    vendors_differ = bool(a.vendors and b.vendors and a.vendors != b.vendors)
    for work, ours in a.samples.items():
        theirs = b.samples.get(work, {})
        lacks = {slot: lack for sample in ours.values() for slot, lack in _lacks_for(b, sample).items()}
        failures = {slot: lack for slot, lack in lacks.items() if lack.status != "skipped"}
        tried = dict.fromkeys([*theirs, *failures])
        backends = _backends({name for name, _ in ours}, {name for name, _ in tried}, vendors_differ)
        for name, their_name in backends.items():
            for slot in (slot for slot in tried if slot[0] == their_name):
                # A card that A did not measure is held to A's first.
                if base := ours.get((name, slot[1])) or ours.get((name, None)):
                    own_lack = _lacks_for(a, base).get(slot_of(base.point))
                    fails_too = slot in theirs and own_lack and own_lack.status != "skipped"
                    pairing.pairs.append(
                        Pair(base, theirs.get(slot), None if fails_too else failures.get(slot), slot[1])
                    )
                    used |= {id(base), id(theirs.get(slot))}
        for slot, sample in ours.items():
            if id(sample) not in used:
                pairing.only_a.append(Single(sample, lacks[slot].text if slot in lacks else None))
    for sample in (sample for samples in b.samples.values() for sample in samples.values()):
        if id(sample) not in used:
            lack = _lacks_for(a, sample).get(slot_of(sample.point))
            pairing.only_b.append(Single(sample, lack.text if lack else None))
    known = [sample for side in (a, b) for samples in side.samples.values() for sample in samples.values()]
    others = [lack for lack in b.lacks if not any(map(lack.would_have_given, known))]
    others += [lack for single in pairing.only_b for lack in _lacks_for(b, single.sample).values()]
    judged = [pair.failure for pair in pairing.pairs]
    unmatched = {
        (lack.run.record.point.key, str(lack.case), lack.status): lack
        for lack in others
        if lack.status != "skipped" and not any(lack is failure for failure in judged)
    }
    pairing.other_failures += unmatched.values()
    return pairing
