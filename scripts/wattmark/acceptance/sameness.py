"""How a node differs from the rest: in what must be the same, and in what may explain a slow result."""

import statistics
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

from wattmark.acceptance.cards import Card, commonest, node_of
from wattmark.acceptance.model import Check, Outcome
from wattmark.acceptance.wording import gpus_text
from wattmark.records.model import Node
from wattmark.results.fleet import Fleet, Member
from wattmark.results.grouping import grouped
from wattmark.results.peers import Peer
from wattmark.results.systems import cpu_settings
from wattmark.words import clipped

# The kernel keeps a little for itself, which varies. One module of 32 is 3%.
SAME_MEMORY_SHARE = 0.02
LOW_CLOCK_SHARE = 0.03
HOTTER_C = 8

Fact = tuple[str, Peer | None, str | None]  # a node, its card if the fact is a card's, and the fact


def _gibibytes(size_bytes: float | None) -> str | None:
    return f"{size_bytes / 2**30:,.0f} GiB" if size_bytes else None


def _gpus(node: Node) -> str:
    return ", ".join(f"{n} x {name}" for name, n in Counter(gpu.name for gpu in node.gpus).items()) or "none"


def _same(title: str, facts: list[Fact], fleet: Fleet, have_more: Collection[str] = ()) -> Check:
    """No fault adds a part to a node, so of those that `have_more` it may be the others that lack one."""
    usual, known_count = commonest(fact for *_, fact in facts), sum(fact is not None for *_, fact in facts)
    outcomes: dict[str, list[Outcome]] = {}
    for node, card, fact in facts:
        if fact is None or known_count == 1:
            detail = "It could not be read." if fact is None else "There is nothing to compare it with."
            outcome = Outcome("not_checked", detail, fact, card=card)
        elif [fact] == usual:
            outcome = Outcome("pass", "", fact, fact, card)
        else:
            others = " or ".join([each for each in usual if each != fact][:3])
            where = "as many others have" if fact in usual else "most have"
            detail = f"Its {title} is {fact}, and {where} {others}."
            detail += " The other nodes may be missing a part." if node in have_more else ""
            is_open = fact in usual or node in have_more
            outcome = Outcome("undecided" if is_open else "fail", detail, fact, others, card)
        outcomes.setdefault(node, []).append(outcome)
    lacking = [Outcome("not_checked", "The node has no GPU.")]
    return Check(
        "same", title, title, {each.name: outcomes.get(each.name, lacking) for each in fleet.members}
    )


def sameness_checks(fleet: Fleet, cards: dict[Member, list[Card]]) -> Iterator[Check]:
    nodes = {member.name: node_of(member) for member in fleet.members}
    usual_bytes = statistics.median_high([node.memory_bytes for node in nodes.values() if node] or [0])

    def host_memory(node: Node) -> str | None:
        is_usual = abs(node.memory_bytes - usual_bytes) <= SAME_MEMORY_SHARE * usual_bytes
        return _gibibytes(usual_bytes if is_usual else node.memory_bytes)

    of_nodes: dict[str, Callable[[Node], str | None]] = {
        "set of GPUs": _gpus,
        "driver": lambda node: node.driver,
        "host memory": host_memory,
    }
    of_cards: dict[str, Callable[[Card], str | None]] = {
        "firmware": lambda card: card.gpu.firmware,
        "power limit": lambda card: f"{card.gpu.power_limit_w:.0f} W" if card.gpu.power_limit_w else None,
        "GPU memory": lambda card: _gibibytes(card.gpu.memory_bytes),
    }
    known = {name: node for name, node in nodes.items() if node}
    usual_count = max(commonest(len(node.gpus) for node in known.values()), default=0)
    have_more = {
        "set of GPUs": {name for name, node in known.items() if len(node.gpus) > usual_count},
        "host memory": {name for name, node in known.items() if node.memory_bytes > usual_bytes},
    }
    for title, of_node in of_nodes.items():
        facts: list[Fact] = [(name, None, of_node(node) if node else None) for name, node in nodes.items()]
        yield _same(title, facts, fleet, have_more.get(title, ()))
    for title, read in of_cards.items():
        yield _same(title, [(m.name, card.peer, read(card)) for m in cards for card in cards[m]], fleet)


def _on(gpus: Iterable[int | None]) -> str:
    return f" on {cards}" if (cards := gpus_text(gpus)) else ""


def _surroundings(member: Member) -> dict[str, str]:
    """What may differ between sound nodes, and yet be the cause."""
    facts = {}
    if node := node_of(member):
        facts = {"CPU": node.cpu_model, "CPU cores": str(node.cpu_cores), "kernel": node.kernel}
        facts["CPU settings"] = cpu_settings(node) or "unknown"
    for record in (run.record for run in member.runs):
        facts |= {name: version for name, version in record.conditions.items() if " of " in name}
        unchanged = (name for name in record.inputs if name not in record.outputs and name[-1:] != "/")
        facts |= {f"checksum of {name}": record.inputs[name] for name in unchanged}
    return facts


class Differences:
    def __init__(self, fleet: Fleet, cards: dict[Member, list[Card]], checks: list[Check]) -> None:
        self._fleet, self._cards = fleet, cards
        self._checks = [each for each in checks if each.kind == "same" or each.title.startswith("PCIe link")]

    @cached_property
    def _facts(self) -> dict[Member, dict[str, str]]:
        return {member: _surroundings(member) for member in self._fleet.members}

    @cached_property
    def _usual_facts(self) -> dict[str, list[str]]:
        pairs = (pair for facts in self._facts.values() for pair in facts.items())
        return {own[0][0]: commonest(fact for _, fact in own) for own in grouped(pairs, lambda pair: pair[0])}

    @cached_property
    def _loads(self) -> dict[Card, dict[tuple[str, str, object], float]]:
        """Each card's median clock and temperature, by quantity, workload and work."""
        works = {result.point.key: result.work() for result in self._fleet.results if result.value}
        loads = {}
        for card in (card for own in self._cards.values() for card in own):
            values = (
                ((field, record.point.workload, works[record.point.key]), value)
                for record, health in card.history
                for field, value in (("clock", health.clock_mhz), ("temperature", health.temperature_c))
                if value and record.point.key in works
            )
            by_key = grouped(values, lambda pair: pair[0])
            loads[card] = {own[0][0]: statistics.median(value for _, value in own) for own in by_key}
        return loads

    @cached_property
    def _usual_loads(self) -> dict[tuple[str, str, object], float]:
        pairs = (pair for loads in self._loads.values() for pair in loads.items())
        return {
            own[0][0]: statistics.median(v for _, v in own) for own in grouped(pairs, lambda pair: pair[0])
        }

    def _under_load(self, member: Member) -> Iterator[str]:
        """The card and the work on which each is furthest out."""
        loads = [
            (*key[:2], card.gpu.index, value, self._usual_loads[key])
            for card in self._cards[member]
            for key, value in self._loads[card].items()
        ]
        slow = [each for each in loads if each[0] == "clock" and each[3] < (1 - LOW_CLOCK_SHARE) * each[4]]
        hot = [each for each in loads if each[0] == "temperature" and each[3] >= each[4] + HOTTER_C]
        for odd, unit in ((slow, "MHz"), (hot, "\N{DEGREE SIGN}C")):
            if odd:
                what, workload, _, value, usual = max(odd, key=lambda each: abs(each[3] - each[4]))
                gpus = _on(each[2] for each in odd)
                yield f"{what} {value:,.0f} {unit}{gpus} in {workload}, against {usual:,.0f} {unit}"

    def of(self, member: Member) -> list[str]:
        found = []
        for check in self._checks:
            odd = (each for each in check.outcomes[member.name] if each.verdict in ("fail", "undecided"))
            for own in grouped(odd, lambda each: each.value):
                gpus = _on(each.card.gpu for each in own if each.card)
                found.append(f"{check.title} {own[0].value}{gpus}, against {own[0].limit}")
        found += self._under_load(member)
        for name, fact in self._facts[member].items():
            if others := [each for each in self._usual_facts[name] if each != fact]:
                found.append(f"{clipped(name)} {clipped(fact)}, against {clipped(others[0])}")
        return found
