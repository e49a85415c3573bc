"""Which findings lead, and which one says what to see in a figure."""

from collections import Counter
from collections.abc import Collection

from wattmark.findings.finding import JOULES, Finding, Importance
from wattmark.findings.wording import setting_words
from wattmark.results.result import Result
from wattmark.words import bracketed

FEW, FEWEST = 6, 3  # a minor finding is told only to make up the fewest
# A figure, by its name in a workload's `plots`, and the quantities or topics that it draws.
_DRAWS = {
    "efficiency": ("efficiency",),
    "per_watt": ("per_watt",),
    "energy": (JOULES,),
    "cost": ("per_price", "bill"),
    "precision": ("Precision", "XLA"),
    "endurance": ("Endurance",),
}
_OF_ONE_FIGURE = {each for own in _DRAWS.values() for each in own}


def few(found: list[Finding]) -> list[Finding]:
    """Every warning, and the first of the others that add something. A topic's second waits for the rest."""
    told: set[tuple[Result, str]] = set()
    for finding in (each for each in found if each.also_tells):
        told |= {(each.result, what) for each in finding.evidence for what in finding.also_tells}

    def adds_something(finding: Finding) -> bool:
        is_told = finding.evidence and all(
            (each.result, each.quantity) in told for each in finding.evidence[:1]
        )
        is_new = finding.also_tells or finding.importance == Importance.EXPLANATION or not is_told
        return finding.importance < Importance.UNCLEAR and bool(is_new)

    seen, turns = Counter[object](), {}
    for index, finding in enumerate(found):
        if not finding.is_warning and adds_something(finding):
            subject = finding.topic, finding.evidence[0].result.work_title if finding.also_tells else ""
            turns[index] = (finding.importance >= Importance.MINOR, seen[subject] > 0)
            seen[subject] += 1
    ranked = sorted(turns, key=turns.__getitem__)
    chosen = {index for place, index in enumerate(ranked[:FEW]) if place < FEWEST or not turns[index][0]}
    return [finding for index, finding in enumerate(found) if finding.is_warning or index in chosen]


def about_figure(found: list[Finding], name: str, drawn: Collection[Result], is_main: bool) -> Finding | None:
    """The first whose numbers are in the figure. A workload's main figure is the one with its results."""
    shown = set(drawn)

    def fits(finding: Finding) -> bool:
        kinds = {finding.topic, finding.evidence[0].quantity}
        if not all(each.result in shown for each in finding.evidence[:2]):
            return False
        if name in _DRAWS:
            return bool(kinds & set(_DRAWS[name]))
        return is_main and not kinds & {*_OF_ONE_FIGURE, "share_of_bound"}

    fitting = [each for each in found if each.evidence and each.claim and fits(each)]
    return min(fitting, key=lambda each: len({e.result.system for e in each.evidence}) < 2, default=None)


def caption_of(finding: Finding, panel_count: int) -> str:
    """Beside several panels, it says which of them it is about."""
    if panel_count == 1 or (finding.importance == Importance.EXPLANATION and not finding.ratio):
        return f"{finding.claim}."
    ours, theirs = (setting_words(each.result) for each in (finding.evidence[0], finding.evidence[:2][-1]))
    shared = (
        words for key, words in ours.items() if theirs.get(key) == words and key not in ("engine", "backend")
    )
    return f"{finding.claim}{bracketed(*shared)}."
