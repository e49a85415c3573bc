"""Where training scales badly: how much of the loss its all-reduce could explain."""

from collections.abc import Iterator

from wattmark.findings.finding import Evidence, Finding
from wattmark.findings.subjects import Subject
from wattmark.findings.wording import devices, doubts, settings, system, work
from wattmark.results.all_reduce import all_reduce_share
from wattmark.results.grouping import grouped
from wattmark.results.ratios import scaling_curves
from wattmark.results.results import Results
from wattmark.words import amount, bracketed, sentences

POOR_EFFICIENCY_PERCENT = 90


def all_reduce(results: Results, subject: Subject) -> Iterator[Finding]:
    """For each system: the widest curve that scales badly, and of those the fastest."""
    ends = (curve[-1] for curve in scaling_curves(subject.results))
    poor = [end for end in ends if end.value.high < POOR_EFFICIENCY_PERCENT]
    explained = [(end, found) for end in poor if (found := all_reduce_share(end, results.shown))]
    for own in grouped(explained, lambda pair: pair[0].result.system):
        end, found = max(own, key=lambda pair: (pair[0].result.devices, pair[0].result.merit))
        result, share = end.result, "all" if found.share == 1 else f"at most {found.share:.0%}"
        evidence = (
            Evidence(result, "efficiency", end.value, "%"),
            *map(Evidence.of, (result, end.base, found.measured)),
        )
        lost, added = (amount(1e3 * time_s, "ms") for time_s in (found.lost_s, found.all_reduce_s))
        text = sentences(
            f"On {devices(result)} of {system(result)}, a step of",
            f"{work(result)}{bracketed(settings(result))} takes {lost} longer than it ideally would.",
            f"At the measured rate, the all-reduce of its {amount(found.size_bytes / 1e6, 'MB')} of",
            f"gradients adds {added} if none of it overlaps with arithmetic.",
            f"So it could explain {share} of the loss.",
            doubts(*evidence[1:]),
        )
        headline = f"{share.capitalize()} of the loss"
        claim = f"The all-reduce could explain {share} of what {work(result)} loses on {devices(result)}"
        topic = "What the all-reduce could explain"
        yield Finding(topic, headline, text, False, subject.detail_importance, evidence, claim=claim)
