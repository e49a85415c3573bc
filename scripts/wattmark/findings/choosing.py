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


def _results(finding: Finding) -> list[Result]:
    """Those that it quotes of its own workload, without any limit that it sets them against."""
    first = finding.evidence[0].result
    return list(dict.fromkeys(each.result for each in finding.evidence if each.result.name == first.name))


def few(found: list[Finding]) -> list[Finding]:
    """Every warning, and the first of the others that add something. A topic's second waits for the rest."""
    told = {(e.result, what) for finding in found for e in finding.evidence for what in finding.also_tells}

    def is_told(finding: Finding) -> bool:
        if not finding.evidence or finding.also_tells:
            return False
        first = finding.evidence[0]
        is_lone = first.quantity != first.result.headline.name or len(_results(finding)) == 1
        return is_lone and (first.result, first.quantity) in told

    seen, turns = Counter[object](), {}
    for index, finding in enumerate(found):
        if not (finding.is_warning or is_told(finding)) and finding.importance < Importance.UNCLEAR:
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
    ours, *others = map(setting_words, _results(finding)[:2])
    shared = (words for key, words in ours.items() if all(each.get(key) == words for each in others))
    said = (finding.evidence[0].result.system.label, *shared)
    return f"{finding.claim}{bracketed(*(words for words in said if words not in finding.claim))}."
