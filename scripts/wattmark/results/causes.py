"""The limit that most likely explains how two systems differ on one piece of work."""

from collections.abc import Sequence
from dataclasses import dataclass

from wattmark.records.flags import DISTURBED
from wattmark.results.shares import PAST_ITS_LIMIT_PERCENT, Limit, Share, limits_for, share_of
from wattmark.results.versus import Versus, versus

NEAR = 1.05  # two ratios within this factor of each other agree
AT_ITS_LIMIT_PERCENT = 80
LAUNCH_BOUND = "launch_bound"


@dataclass(frozen=True)
class LimitRatio:
    base: Limit
    other: Limit
    versus: Versus

    @property
    def median(self) -> float:
        return self.versus.speed.value.median


@dataclass(frozen=True)
class Cause:
    kind: str  # arithmetic, memory or launches. Empty where the work only lies between two limits
    ratios: tuple[LimitRatio, ...] = ()  # the limit that it follows, or the two that it lies between
    shares: tuple[Share, ...] = ()  # or else: how near each system is to that limit


def limit_ratios(
    ours: Sequence[Limit], theirs: Sequence[Limit], tolerance_percent: float
) -> list[LimitRatio]:
    known = {each.key: each for each in theirs}
    return [
        LimitRatio(base, other, versus(base.result, other.result, tolerance_percent, base.metric))
        for base in ours
        if (other := known.get(base.key)) and base.value.low > 0 and other.value.low > 0
    ]


def _arithmetic_for(pair: Versus, ratios: list[LimitRatio]) -> list[LimitRatio]:
    """In its own precision, since two devices may differ in their matrix units alone."""
    precision = pair.base.get("precision")
    others = [r for r in ratios if r.base.kind == "arithmetic" and r.base.result.name != pair.base.name]
    own = [each for each in others if each.base.precision == precision]
    declared = pair.base.workload.limited_by
    if own or (precision and declared != "arithmetic"):
        return own
    # Work that says nothing of itself, such as a user's program, may run on the matrix units.
    return [each for each in others if not (declared and each.base.is_a_workload)]


def _by_ratios(pair: Versus, ratios: list[LimitRatio]) -> Cause | None:
    """It must follow one limit and not the other. Anything may stay level, so that needs a declared limit."""
    speed, declared = pair.speed.value.median, pair.base.workload.limited_by
    arithmetic, memory = _arithmetic_for(pair, ratios), [r for r in ratios if r.base.kind == "memory"]
    if not (arithmetic and memory) or pair.speed.word == "unclear":
        return None

    def followed(own: list[LimitRatio]) -> list[LimitRatio]:
        return [each for each in own if 1 / NEAR <= speed / each.median <= NEAR]

    candidates = followed([*arithmetic, *memory])
    if not candidates:
        low, high = sorted([arithmetic[0], memory[0]], key=lambda each: each.median)
        return Cause("", (low, high)) if low.median < speed < high.median else None
    first, links = candidates[0], followed([each for each in ratios if each.base.kind == "links"])
    is_alone = all(each.base.kind == first.base.kind for each in candidates)
    is_telling = declared is None and first.versus.speed.is_clear and pair.speed.is_clear and not links
    return (
        Cause(first.base.kind, (first,)) if is_alone and (declared == first.base.kind or is_telling) else None
    )


def cause_of(pair: Versus, limits: Sequence[Limit], tolerance_percent: float) -> Cause | None:
    """None unless this study's own measurements support one."""
    base, other = pair.base, pair.other
    if LAUNCH_BOUND in base.flags & other.flags:
        return Cause("launches")
    if base.devices > 1 or base.source is other.source or not base.unit.is_speed:
        return None
    limits = [each for each in limits if not each.value.flags & DISTURBED]
    found = _by_ratios(
        pair, limit_ratios(limits_for(base, limits), limits_for(other, limits), tolerance_percent)
    )
    if found and found.kind:
        return found
    shares = [share for each in (base, other) if (share := share_of(each, limits))]
    near = [each for each in shares if AT_ITS_LIMIT_PERCENT <= each.percent.median <= PAST_ITS_LIMIT_PERCENT]
    return Cause(near[0].kind, shares=tuple(near)) if near[1:] and near[0].kind == near[1].kind else found
