"""The health checks, on what each run read from the driver. docs/verdicts.md gives each rule."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal

from wattmark.acceptance.cards import Card, commonest
from wattmark.acceptance.model import Check, Outcome
from wattmark.results.fleet import Fleet, Member
from wattmark.results.grouping import grouped
from wattmark.words import counted
from wattmark.workloads.registry import workload_of

MOST_REPLAYS = 80  # in a run, as DCGM allows in a test
MOST_LINK_ERRORS_PER_S = 100
# A sound H100 has shown the flag for heat at full speed, and a change of clock may show as a slowdown.
MOST_SLOWED_PERCENT = 5
UNREAD = Outcome("not_checked", "The driver does not report it.")
NO_PCIE = Outcome("not_checked", "The card does not reach its host over PCIe.")


def _at_most(value: float | None, limit: float, detail: str) -> Outcome:
    """`detail` has a place for the value."""
    if value is None:
        return replace(UNREAD, limit=limit)
    return (
        Outcome("pass", "", value, limit)
        if value <= limit
        else Outcome("fail", detail.format(value), value, limit)
    )


def _answers(card: Card) -> Outcome:
    if any(card.known("is_lost")):
        return Outcome("fail", "The card stopped answering the driver during a run.", "no", "yes")
    is_read = any(map(card.known, ("has_ecc", "pcie_replays", "uncorrected_errors")))
    return Outcome("pass", "", "yes", "yes") if is_read else UNREAD


def _ecc(card: Card) -> Outcome:
    if not (states := card.known("has_ecc")):
        return UNREAD
    return Outcome("pass", "", "on", "on") if all(states) else Outcome("fail", "ECC is off.", "off", "on")


def _uncorrected(card: Card) -> Outcome:
    count = max(card.known("uncorrected_errors"), default=None)
    return _at_most(count, 0, "It has had {:,} uncorrected error(s) since the driver was loaded.")


def _remaps(card: Card) -> Outcome:
    if failed := max(card.known("failed_remaps"), default=0):
        return Outcome("fail", "It failed to take bad memory out of use.", failed, 0)
    pending = max(card.known("pending_remaps"), default=None)
    return _at_most(pending, 0, "It has bad memory that stays in use until the card is reset.")


def _replays(card: Card) -> Outcome:
    count = max(card.known("pcie_replays"), default=None)
    return _at_most(count, MOST_REPLAYS, "PCIe sent {:,} packets again in one run.")


def _link_errors(card: Card) -> Outcome:
    rates = (
        round(health.link_errors / max(record.duration_s, 1), 1)
        for record, health in card.history
        if health.link_errors is not None
    )
    return _at_most(max(rates, default=None), MOST_LINK_ERRORS_PER_S, "A link had {:,} errors a second.")


def _throttling(field: str, cause: str, card: Card) -> Outcome:
    if not card.at_work:
        return Outcome("not_checked", "No timed work was watched on this card.", limit=MOST_SLOWED_PERCENT)
    share = max(card.known(field), default=None)
    return _at_most(
        share and 100 * share, MOST_SLOWED_PERCENT, f"It was slowed by {cause} for {{:.3g}}% of a run."
    )


def _width(card: Card) -> int | None:
    """Under load, since some cards drop lanes at idle. A user's program may leave its GPUs idle."""
    loaded = [
        health.pcie_width
        for record, health in card.at_work
        if health.pcie_width
        if health.was_busy or not workload_of(record.point.kind).is_users_program
    ]
    own = min(loaded, default=None) or max(card.known("pcie_width"), default=None)
    probed = card.attachment.pcie_width
    return min(own, probed) if own and probed and card.attachment.pcie_hop else own or probed


def _generation(card: Card) -> tuple[int | None, bool]:
    """And whether the card was seen to be busy at it."""
    busy = [each.pcie_generation for _, each in card.history if each.was_busy and each.pcie_generation]
    return min(busy, default=None) or max(card.known("pcie_generation"), default=None), bool(busy)


def _links_up(card: Card) -> int:
    """Without amdsmi, the kernel's topology still shows which xGMI links came up."""
    if counts := card.known("links_up"):
        return int(min(counts))
    ours = (pair for pair in card.topology.pairs if card.gpu.index in (pair.first, pair.second))
    return card.attachment.nvlinks or sum(pair.lanes or 1 for pair in ours if pair.kind == "xgmi")


class _Links:
    """A link is held to what its card can do, and to what the same place has on most nodes."""

    def __init__(self, cards: dict[Member, list[Card]]) -> None:
        self._cards = [card for own in cards.values() for card in own]
        self._beside = {card: own for own in cards.values() for card in own}
        self._has_peers = sum(map(bool, cards.values())) > 1

    def _usual(self, read: Callable[[Card], int | None]) -> dict[int, int]:
        places = grouped(self._cards, lambda card: card.gpu.index)
        return {own[0].gpu.index: max(commonest(map(read, own)), default=0) for own in places}

    @cached_property
    def _widths(self) -> dict[int, int]:
        return self._usual(_width)

    @cached_property
    def _generations(self) -> dict[int, int]:
        return self._usual(lambda card: _generation(card)[0])

    @cached_property
    def _counts(self) -> dict[Card, int]:
        return {card: _links_up(card) for card in self._cards}

    @cached_property
    def _usual_counts(self) -> dict[int, int]:
        return self._usual(self._counts.get)

    def width(self, card: Card) -> Outcome:
        if card.attachment.host_link != "pcie":
            return NO_PCIE
        own_full = max([card.attachment.pcie_card_width or 0, *card.known("pcie_full_width")])
        if not ((width := _width(card)) and own_full):
            return UNREAD
        if width >= (full := max(own_full, self._widths[card.gpu.index])):
            return Outcome("pass", "", width, full)
        where = f" above the switch {card.attachment.pcie_hop}" if card.attachment.pcie_hop else ""
        return Outcome("fail", f"The PCIe link is narrow: x{width}{where}, in place of x{full}.", width, full)

    def generation(self, card: Card) -> Outcome:
        if card.attachment.host_link != "pcie":
            return NO_PCIE
        (own, was_busy), usual = _generation(card), self._generations[card.gpu.index]
        if not (own and card.known("pcie_full_generation")):
            return UNREAD
        if own >= (full := max(usual, *card.known("pcie_full_generation"))):
            return Outcome("pass", "", own, full)
        if was_busy or (own < usual and card.at_work):
            return Outcome("fail", f"PCIe runs at generation {own}, in place of {full}.", own, full)
        return Outcome(
            "not_checked", "The card was not seen under load, and an idle link slows down.", own, full
        )

    def up(self, card: Card) -> Outcome:
        count, beside = self._counts[card], [self._counts[other] for other in self._beside[card]]
        # An MI250X's lanes differ by design.
        is_counted = bool(card.known("links_up") or card.gpu.vendor == "nvidia")
        # A card may lack a bridge by design, but not behind an NVSwitch, or as the only one of many.
        is_switched = any(pair.kind == "nvswitch" for pair in card.topology.pairs)
        is_like_them = is_counted and (count or is_switched or (beside.count(0) == 1 and len(beside) >= 4))
        if not (full := max(self._usual_counts[card.gpu.index], *(beside if is_like_them else [0]))):
            return Outcome("not_checked", "No NVLink or xGMI link was found.")
        if count < full:
            return Outcome("fail", f"Only {count} of {full} links to other GPUs are up.", count, full)
        if down := max(card.known("links_down"), default=0):
            detail = f"{down} more links are down, on its peers too, which may be by design."
            return Outcome("not_checked", detail, count, full)
        return Outcome("pass", "", count, full) if is_counted or self._has_peers else UNREAD


def _flagged_heat(member: Member, cards: list[Card]) -> list[Outcome]:
    """The flag that no card accounts for is the CPU's."""
    hot = sum(any("thermal_throttling" in each.flags for each in run.record.windows) for run in member.runs)
    if hot and not any(any(card.known("thermal_share")) for card in cards):
        detail = f"The node was slowed by heat in {counted(hot, 'run')}."
        return [Outcome("fail" if hot > 1 else "undecided", detail)]
    return []


def health_checks(fleet: Fleet, cards: dict[Member, list[Card]]) -> Iterator[Check]:
    links = _Links(cards)
    hot = partial(_throttling, "thermal_share", "heat")
    braked = partial(_throttling, "hardware_slowdown_share", "its hardware protection or the power brake")
    rules: list[tuple[str, Literal["min", "max", "equal"], str, Callable[[Card], Outcome]]] = [
        ("card answers", "equal", "", _answers),
        ("ECC", "equal", "", _ecc),
        ("uncorrected errors", "max", "", _uncorrected),
        ("memory remaps", "max", "", _remaps),
        ("PCIe link width", "min", "lanes", links.width),
        ("PCIe generation", "min", "", links.generation),
        ("PCIe replays", "max", "", _replays),
        ("GPU links up", "min", "", links.up),
        ("GPU link errors", "max", "errors/s", _link_errors),
        ("thermal throttling", "max", "%", hot),
        ("hardware slowdown", "max", "%", braked),
    ]
    no_gpu = [Outcome("not_checked", "The node has no GPU.")]
    for title, bound, unit, rule in rules:
        outcomes = {
            member.name: ([replace(rule(card), card=card.peer) for card in cards[member]] or no_gpu)
            + (_flagged_heat(member, cards[member]) if rule is hot else [])
            for member in fleet.members
        }
        yield Check("health", title, title, outcomes, bound, unit)
