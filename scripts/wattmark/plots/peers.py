"""The same work on every card or node, with the slow ones marked."""

import statistics

from wattmark.plots.looks import look_of, short
from wattmark.plots.model import Axis, Bar, Bars, Plot
from wattmark.plots.panels import MOST_PROBLEMS, each_system_first, left_out, names
from wattmark.plots.subject import Subject
from wattmark.results.peers import PeerCheck, PeerVerdict
from wattmark.results.spread import Spread
from wattmark.tables.peers import peer_rows
from wattmark.words import counted, joined, number
from wattmark.workloads.base import AT_END

MOST_FINDINGS = 4
MOST_BARS = 16  # of more peers, only the outliers have bars of their own
MOST_OUTLIERS = 6


def _text(card: PeerVerdict) -> str:
    if card.word == "failed" or card.score is None:
        return "failed"
    value = number(card.score.value.median)
    if card.word == "differs":  # it is like the median card, so a percentage would only reassure
        return f"{value}, slower group"
    change = "" if card.change_percent is None else f" ({card.change_percent:+.1f}%)"
    return joined(value + change, "slow" if card.word == "slower" else "unclear" if card.finding else "")


def _severity(card: PeerVerdict) -> tuple[bool, bool, bool]:
    return card.word == "failed", card.is_fault, bool(card.finding)


def _worst_first(each: PeerVerdict) -> tuple[object, ...]:
    return *_severity(each), abs(each.change_percent or 0) if each.state else 0


def _bars(check: PeerCheck) -> list[Bar]:
    peers, look = check.verdicts, look_of(check.subject.result.source)
    has_hosts, named = len({each.peer.host for each in peers}) > 1, peers
    if len(peers) > MOST_BARS:
        outliers = (each for each in peers if each.state or each.word == "failed")
        named = sorted(outliers, key=_worst_first, reverse=True)[:MOST_OUTLIERS]
    bars = [
        Bar(
            joined(
                "" if each.peer.gpu is None else f"GPU {each.peer.gpu}", each.peer.host if has_hosts else ""
            ),
            each.score.value if each.score else None,
            _text(each),
            look,
            is_alarm=each.is_fault,
        )
        for each in named
    ]
    shown = {each.peer for each in named}
    if rest := Spread.of(each.score.value.median for each in peers if each.score and each.peer not in shown):
        name = counted(rest.repeats or 0, f"{'other ' if named else ''}{peers[0].peer.noun}")
        bars.insert(
            0, Bar(name, rest, f"{number(rest.median)} ({number(rest.low)} to {number(rest.high)})", look)
        )
    return bars


def _panel(check: PeerCheck) -> Bars:
    result, metric, cards = check.subject.result, check.subject.metric, check.verdicts
    scores = [each.score for each in cards if each.score]
    amiss = sorted((each for each in cards if each.finding), key=_worst_first, reverse=True)
    findings = list({each.finding or "": each.is_fault for each in amiss}.items())[:MOST_FINDINGS]
    which = "" if metric is result.headline else "at its end" if metric.name == AT_END.name else metric.name
    return Bars(
        title=f"{short(result.label)}\n{joined(names([[result]], 'devices')[0], which)}".strip(),
        results=[score.result for score in scores],
        rows=[row | {"label": result.label} for row in peer_rows(check)],
        alarms=[finding for finding, is_fault in findings if is_fault],
        remarks=[finding for finding, is_fault in findings if not is_fault],
        axis=Axis(f"{metric.unit.text or 'result'} ({metric.unit.better} is better)"),
        bars=_bars(check),
        rule=statistics.median(score.value.median for score in scores),
    )


def _plot(subject: Subject, checks: list[PeerCheck], table: str, title: str, caption: str) -> Plot:
    checks = [each for each in checks if subject.has(each.subject.result) and len(each.verdicts) > 1]
    checks.sort(key=lambda check: max(map(_severity, check.verdicts)), reverse=True)
    shown = each_system_first(checks, lambda check: check.subject.result, MOST_PROBLEMS)
    noun = checks[0].verdicts[0].peer.noun if checks else ""
    is_of_a_fleet = any(check.subject.result.system.is_fleet for check in checks)
    whose = "the fleet's" if is_of_a_fleet else "the other cards'"
    notes = [f"Dashed: the median {noun}. Percentages are against {whose} median."]
    return Plot(
        title, caption, list(map(_panel, shown)), [*notes, left_out(len(checks) - len(shown), "point", table)]
    )


def each_gpu(subject: Subject) -> Plot:
    caption = "The same work on every card of a node in turn, to show a slow one."
    return _plot(subject, subject.study.cards, "gpus.csv", "each GPU in turn", caption)


def each_node(subject: Subject) -> Plot:
    caption = "The same work on every node of a fleet, to show their spread and the slow ones."
    return _plot(subject, subject.study.nodes, "nodes.csv", "each node", caption)
