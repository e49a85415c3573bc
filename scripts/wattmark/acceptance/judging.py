"""Judging a system: reading each node's newest series, and putting it to every check."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from wattmark import host_lists
from wattmark.acceptance.cards import cards_of, changed_slots, node_of
from wattmark.acceptance.contract import held_work, limit_checks, matching
from wattmark.acceptance.health import health_checks
from wattmark.acceptance.model import Acceptance, Check, NodeReport, Outcome
from wattmark.acceptance.sameness import Differences, sameness_checks
from wattmark.acceptance.work import fleet_checks, runs_checks
from wattmark.errors import UserError
from wattmark.records.store import Loaded, Store, load, member_name
from wattmark.results.fleet import Fleet, Member
from wattmark.results.results import Results
from wattmark.results.systems import System
from wattmark.study import fleets
from wattmark.study.config import Study
from wattmark.words import clipped, sentences, some_of

NO_STANDARD = "Nothing holds it to a speed. Add a limit under `accept`, or measure another node."


def _newest(store: Store, name: str) -> Loaded:
    """Even if that series has no run yet: an older one would pass off the node as it was before a repair."""
    series = store.newest_series(name)
    return load(store.run_folders(name, series) if series else [])


def _nodes(study: Study, store: Store, name: str) -> tuple[dict[str, Loaded], bool]:
    """And whether the system is a fleet. Any other is judged as the one node that it was measured on."""
    system = fleets.config_of(study, name)
    if system.each_node or (store.nodes_of(name) and not store.newest_series(name)):
        nodes = fleets.nodes_of(name, system, store.root)
        return {node: _newest(store, member_name(name, node)) for node in nodes}, True
    loaded = _newest(store, name)
    hosts = list(dict.fromkeys(node.host for run in loaded.runs for node in run.record.every_node))
    if len(hosts) > 1:
        raise UserError(
            f"The runs of {name} were made on several hosts ({some_of(hosts, 4)}), and none has them all. "
            "Give the system `each_node`, and run again."
        )
    return dict.fromkeys(hosts, loaded), False


def _as_configured(member: Member) -> Member:
    """The contract is for today's config. Imported runs had a config of their own."""
    ours = [result for result in member.results if result.in_study or result.record.origin != "measured"]
    return replace(member, results=ours)


def _fleet(study: Study, name: str, nodes: dict[str, Loaded]) -> Fleet:
    runs = sorted((run for own in nodes.values() for run in own.runs), key=lambda run: run.record.started_at)
    results = Results(study, runs)
    system = results.system(name) if runs else System(name, fleets.config_of(study, name), [])
    if results.fleets:
        members = results.fleets[0].members
    else:
        members = [results.member(system, node, runs) for node in nodes if runs]
    return Fleet.of(study, system, list(map(_as_configured, members)))


def _speed_checks(fleet: Fleet) -> Iterator[Check]:
    contracted = set[object]()
    for limit in fleet.study.accept:
        if limit.system in (None, fleet.system.name):
            results = matching(fleet, limit)
            contracted.update(held_work(limit, results))
            yield from limit_checks(fleet, limit, results)
    yield from fleet_checks(fleet, contracted)


def _only_where(title: str, causes: dict[str, str], fleet: Fleet) -> list[Check]:
    """A check that is shown only if it holds some node back."""
    outcomes = {
        member.name: [Outcome("undecided", causes[member.name]) if member.name in causes else Outcome("pass")]
        for member in fleet.members
    }
    return [Check("runs", title, title, outcomes)] if causes else []


def _numbered(checks: list[Check]) -> list[Check]:
    """So that no two have one name."""
    totals, seen = Counter(check.name for check in checks), Counter[str]()
    numbered = []
    for check in checks:
        seen[check.name] += 1
        title = f"{check.title} ({seen[check.name]})" if totals[check.name] > 1 else check.title
        numbered.append(replace(check, title=title))
    return numbered


def _command(fleet: Fleet, name: str, has_runs: bool, files: Sequence[Path], overrides: Sequence[str]) -> str:
    profile = ["--profile", "slurm"] if fleet.system.config.slurm else []
    same_files = ["--configfile", *map(str, files)] if files else []
    settings = [each for each in overrides if not each.startswith(("only=", "rerun="))]
    settings += [f"only={name}", *([f"rerun={name}"] if has_runs else [])]
    return shlex.join(["wattmark", "run", *profile, *same_files, "--config", *settings])


def _was_retried(member: Member) -> bool:
    finished = {run.record.point.key for run in member.runs if run.record.status == "ok"}
    failed = (run.record for run in member.runs if run.record.status in ("crashed", "timed_out"))
    standing = {failure.point.key for failure in member.failures}
    return any(record.point.key in finished - standing for record in failed)


def _notes(fleet: Fleet, unlisted: list[str]) -> Iterator[str]:
    again = [member.name for member in fleet.members if member.series > 1]
    retried = [member.name for member in fleet.members if _was_retried(member)]
    for words, hosts in (
        ("No longer listed in the study, and so not judged", unlisted),
        ("Measured more than once, and judged by the last time", again),
        ("Had a run that failed, and that finished when it was tried again", retried),
    ):
        if hosts:
            yield f"{words}: {clipped(host_lists.fold(hosts), 300)}."
    if any((node := node_of(member)) and node.sysfs_root for member in fleet.members):
        yield "WATTMARK_SYSFS was set, so some sensors were not read from /sys."
    if any(run.record.origin == "imported" for member in fleet.members for run in member.runs):
        yield "These runs were imported from an archive, and not measured here."
    split = (each.finding for check in fleet.checks for each in check.verdicts if each.word == "differs")
    yield from list(dict.fromkeys(filter(None, split)))[:3]


def judge(
    study: Study, store: Store, name: str, files: Sequence[Path] = (), overrides: Sequence[str] = ()
) -> Acceptance:
    """`files` and `overrides` gave the config. The command that measures a node again repeats them."""
    nodes, is_fleet = _nodes(study, store, name)
    if not nodes:
        raise UserError(f"No node of {name} has been measured. Start with `wattmark run`.")
    fleet = _fleet(study, name, nodes)
    members = {member.name: member for member in fleet.members}
    cards = {member: list(cards_of(member)) for member in fleet.members}
    speed = list(_speed_checks(fleet))
    unheld = (node for node in members if all(c.gravest(node)[0].verdict == "not_checked" for c in speed))
    damaged = {node: own.damaged[0] for node, own in nodes.items() if own.damaged}
    checks = [
        *speed,
        *runs_checks(fleet),
        *_only_where("held to a speed", dict.fromkeys(unheld, NO_STANDARD), fleet),
    ]
    checks += _only_where("records are whole", damaged, fleet)
    changed = {
        node: f"The card at {slots[0]}, or its firmware, changed between runs. Measure the node again."
        for node, member in members.items()
        if (slots := changed_slots(member))
    }
    checks += _only_where("same cards throughout", changed, fleet)
    checks = _numbered([*checks, *health_checks(fleet, cards), *sameness_checks(fleet, cards)])

    differences, reports = Differences(fleet, cards, checks), []
    for node in nodes:
        obstacle, member = fleets.obstacle(store, name, node), members.get(node)
        for check in checks:
            if not member:
                cause = obstacle or damaged.get(node) or "No run has been made on it."
                check.outcomes[node] = [Outcome("not_measured", cause, limit=check.limit)]
            elif obstacle and check.kind == "runs":
                check.outcomes[node] = [
                    replace(each, detail=sentences(each.detail, obstacle))
                    if each.verdict == "not_measured"
                    else each
                    for each in check.outcomes[node]
                ]
        report = NodeReport(node, [(check, check.gravest(node)) for check in checks], bool(member), [], "")
        is_concerned = report.verdict in ("fail", "undecided")
        command = _command(
            fleet, member_name(name, node if is_fleet else None), is_concerned, files, overrides
        )
        reports.append(replace(report, differences=differences.of(member) if member else [], command=command))
    unlisted = [node for node in store.nodes_of(name) if node not in nodes] if is_fleet else []
    return Acceptance(fleet, checks, reports, list(_notes(fleet, unlisted)))
