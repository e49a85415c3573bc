"""The checks on a node's work: that its runs finished with right answers, and kept up with the fleet's."""

import re
from collections.abc import Collection, Iterator

from wattmark.acceptance.model import Check, Outcome, Verdict
from wattmark.findings import wording
from wattmark.records.flags import DID_NOT_TRAIN, in_words
from wattmark.records.store import Run
from wattmark.results.case import held_text
from wattmark.results.fleet import Fleet, Member
from wattmark.results.grouping import grouped
from wattmark.results.peers import Peer, PeerCheck, PeerVerdict
from wattmark.results.result import Measurement, Result
from wattmark.study.editions import in_edition
from wattmark.study.points import describe
from wattmark.study.progress import PlannedRun, planned_runs
from wattmark.words import FAILURES, clipped, counted, joined, sentences
from wattmark.workloads.base import AT_END

LONGEST_CAUSE = 300
_NAMED_CARD = re.compile(r"\bGPU ([0-9]+) gave")  # as a worker on several GPUs names the one at fault


def title_of(result: Result, metric: Measurement) -> str:
    """Without a program's command, which is long and may be private."""
    which = "" if metric is result.headline else "at its end" if metric.name == AT_END.name else metric.name
    on = "" if result.is_cpu else counted(result.devices, "GPU")
    mode = "" if "mode" in result.axes else result.get("mode")
    return joined(
        result.name,
        mode,
        on,
        wording.settings(result, but=("engine", "backend")),
        held_text(result.held_s),
        which,
    )


def doubt_about(metric: Measurement, repeats: int) -> str:
    """Why no verdict may rest on it yet, if none may."""
    assert metric.value and metric.undisturbed
    if doubt := metric.undisturbed.flags & DID_NOT_TRAIN:
        return f"The result is in doubt: {in_words(doubt)}."
    if "few_repeats" in metric.flags:
        return f"Only {metric.value.repeats} of {repeats} repeats have finished."
    return ""


def for_the_rest(
    fleet: Fleet, outcomes: dict[str, list[Outcome]], is_owed: bool = False, limit: float | None = None
) -> dict[str, list[Outcome]]:
    """Work that half of the nodes did is owed by all. Other work is an odd node's own, as on 7 GPUs of 8."""
    if is_owed or 2 * len(outcomes) >= len(fleet.members):
        lacking = Outcome("not_measured", "It has no result for this work.", limit=limit)
    else:
        lacking = Outcome("not_checked", "This work ran only on other nodes.")
    return {member.name: outcomes.get(member.name, [lacking]) for member in fleet.members}


def _against_the_fleet(fleet: Fleet, check: PeerCheck, own: PeerVerdict, is_split: bool) -> Outcome:
    card = None if own.peer.gpu is None else own.peer
    if not (score := own.score):
        return Outcome("not_measured", "None of its runs finished.", card=card)
    if own.others_median is None:
        detail = f"No other {own.peer.noun} has done this work."
        return Outcome("not_checked", detail, score.value.median, card=card, repeats=score.value)
    usual, tolerance = own.others_median, fleet.study.tolerance
    limit = usual - score.metric.unit.sign * abs(usual) * tolerance / 100
    behind = f"{abs(own.change_percent or 0):.1f}% behind the fleet's median"
    verdict: Verdict = "undecided"
    if own.state == "slow":
        verdict, detail = "fail", f"It is {behind}."
    elif own.state == "erratic":
        detail = "Its median is sound, but one of its runs was far slower than noise explains."
    elif own.state:
        detail = f"It is {behind}, but the result is {own.state}."
    elif own.word == "differs" and is_split:
        detail = sentences(own.finding, "A limit in `accept` for this work would settle it.")
    elif not (detail := doubt_about(score.metric, fleet.study.repeats)):
        verdict = "pass"
    return Outcome(verdict, detail, score.value.median, limit, card, score.value)


def fleet_checks(fleet: Fleet, contracted: Collection[object]) -> Iterator[Check]:
    """`contracted` is the work that has a limit on its result."""
    for check in fleet.checks:
        result, metric = check.subject.result, check.subject.metric
        # If the median is in a slower group it shows nothing. One fast node alone is no standard.
        is_split = (
            result.work() not in contracted and sum(each.group == "faster" for each in check.verdicts) > 1
        )
        outcomes = {
            own[0].peer.host or "": [_against_the_fleet(fleet, check, each, is_split) for each in own]
            for own in grouped(check.verdicts, lambda each: each.peer.host)
        }
        yield Check(
            "fleet",
            title_of(result, metric),
            f"{result.name}: speed",
            for_the_rest(fleet, outcomes),
            "min" if metric.unit.better == "higher" else "max",
            metric.unit.text,
        )


def _cards_at_fault(run: Run) -> list[Peer | None]:
    record = run.record
    named = _NAMED_CARD.findall(record.reason or "") if record.status == "check_failed" else []
    indices = [index for index in dict.fromkeys(named) if index in record.device_ids.split(",")]
    indices = indices or ([record.device_ids] if record.device_ids.isdigit() else [])
    return [Peer.card(run, int(index)) for index in indices] or [None]


def _wrong_answers(member: Member, workload: str) -> Iterator[Outcome]:
    """One stands although a retry was right. A program's own check may have been mended since."""
    wrong = (
        each
        for each in member.samples
        if (each.series, each.name, each.status) == (member.series, workload, "check_failed")
        and (each.in_study or not each.workload.is_users_program)
    )
    by_card = {card: each for each in wrong for card in _cards_at_fault(each.run)}
    for card, sample in by_card.items():
        detail = f"It gave a wrong answer: {clipped(sample.notes, LONGEST_CAUSE)}"
        yield Outcome("fail", detail, "wrong answer", "right answers", card)


def _planned(fleet: Fleet, member: Member) -> list[PlannedRun]:
    """A node from an archive was planned by another config, so only the runs that it has can be asked for."""
    records = [run.record for run in member.runs]
    points = member.points if all(record.origin == "measured" for record in records) else []
    return planned_runs(points, fleet.study.repeats, records)


def _unfinished(member: Member, run: PlannedRun, run_elsewhere: Collection[str]) -> Iterator[Outcome]:
    what, record = describe(run.planned), run.record
    if record is None or record.status in ("check_failed", "skipped"):
        return
    stored = next(each for each in member.runs if each.record is record)
    fate = FAILURES.get(record.status, "ran out of memory")
    cause = clipped(record.reason or "", LONGEST_CAUSE)
    if in_edition(run.planned.point, 1).key in run_elsewhere:
        for card in _cards_at_fault(stored):
            yield Outcome("fail", f"{what} {fate}, and other nodes ran it. {cause}", fate, "finishes", card)
    elif not (record.status == "out_of_memory" and run.planned.variant.may_not_fit):
        detail = f"{what} {fate}. No other node has run it, so the study may be at fault. {cause}"
        yield Outcome("undecided", detail, fate, "finishes")


def _runs_outcomes(
    member: Member, workload: str, runs: list[PlannedRun], sound: Collection[str]
) -> list[Outcome]:
    unfinished = {run.planned.point.key: run for run in runs if run.state != "finished" and run.record}
    found = [*_wrong_answers(member, workload)]
    found += (each for run in unfinished.values() for each in _unfinished(member, run, sound))
    due = [run for run in runs if run.state not in ("skipped", "out_of_memory")]
    finished = sum(run.state == "finished" for run in due)
    if finished < len(due):
        detail = f"Only {finished} of {len(due)} runs have finished."
        return [*found, Outcome("not_measured", detail, finished, len(due))]
    if not finished:
        detail = next((run.record.reason for run in runs if run.record and run.record.reason), "")
        return [*found, Outcome("not_checked", detail or "Today's config planned none of its runs.")]
    return [*found, Outcome("pass", "", finished, len(due))]


def runs_checks(fleet: Fleet) -> Iterator[Check]:
    """One for each workload."""
    planned = {member: _planned(fleet, member) for member in fleet.members}
    # The points that some node has run with no failure at all.
    sound = {
        in_edition(own[0].planned.point, 1).key
        for runs in planned.values()
        for own in grouped(runs, lambda run: run.planned.point.key)
        if all(run.state == "finished" for run in own)
    }
    names = [run.planned.point.workload for runs in planned.values() for run in runs]
    names += (
        each.name for member in fleet.members for each in member.samples if each.status == "check_failed"
    )
    for name in dict.fromkeys(names):
        outcomes = {
            member.name: _runs_outcomes(
                member, name, [r for r in runs if r.planned.point.workload == name], sound
            )
            for member, runs in planned.items()
        }
        yield Check("runs", name, f"{name}: runs", outcomes, "min")
