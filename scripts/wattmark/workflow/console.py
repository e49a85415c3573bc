"""What the user reads: the plan, the state of each system, and what went wrong."""

from collections import Counter

from tabulate import tabulate

from wattmark.records.cases import case_text
from wattmark.records.store import parts_of_name
from wattmark.results.peers import concern_lines
from wattmark.results.results import Results
from wattmark.runner.run_text import result_text
from wattmark.study.points import describe
from wattmark.study.progress import PlannedRun, estimate_text
from wattmark.words import counted
from wattmark.workflow.fleet_lines import folded, folded_rows
from wattmark.workflow.other_hosts import measured_on, whose_results
from wattmark.workflow.plan import Plan, SystemPlan
from wattmark.workflow.survey import Survey

MOST_LINES = 12
PLACES = {"here": "on this host", "slurm": "through Slurm", "elsewhere": "elsewhere"}


def _table(rows: list[list[object]], headers: list[str]) -> str:
    return tabulate(rows, headers, disable_numparse=True)


def _first_few(lines: list[str], where_the_rest_is: str) -> list[str]:
    extra = len(lines) - MOST_LINES
    return lines if extra <= 0 else [*lines[:MOST_LINES], f"... and {extra} more in {where_the_rest_is}"]


def _time_needed(survey: Survey) -> str:
    return estimate_text(survey.time_needed) if survey.due else "-"


def _is_only_imported(survey: Survey) -> bool:
    """The config names it for a label or a price, so none of the study's runs is missing."""
    is_awaited = survey.system.match or survey.system.slurm
    origins = {run.record.origin for run in survey.history.runs}
    return survey.where == "elsewhere" and origins == {"imported"} and not is_awaited


def _idle_each_gpu(survey: Survey) -> list[str]:
    asked = [run.planned for run in survey.runs if run.planned.entry.each_gpu and run.planned.target.is_gpu]
    if asked and not any(planned.devices == 1 for planned in asked):
        return [f"{survey.name}: `each_gpu` does nothing, since no point is on one GPU. Add 1 to `gpus`."]
    return []


def _card_lines(results: Results, name: str) -> list[str]:
    """Of the newest series only, since a slow card may have been replaced."""
    if fleet := next((fleet for fleet in results.fleets if fleet.system.name == name), None):
        found = _first_few(concern_lines(fleet.checks), "results/nodes.csv and gpus.csv")
        return [f"{name}: {line}" for line in (*found, f"for the verdict, run `wattmark accept {name}`.")]
    checks = [check for check in results.cards if check.subject.result.system.name == name]
    newest = max((run.series for run in results.system(name).runs), default=0) if checks else 0
    checks = [check for check in checks if check.subject.result.series == newest]
    verdicts = [verdict for check in checks for verdict in check.verdicts]
    found = concern_lines(checks)
    if not found and any(verdict.others_median is not None for verdict in verdicts):
        count = len({verdict.peer for verdict in verdicts})
        found = [f"none of {count} cards is more than {results.study.tolerance:g}% behind the others."]
    return [f"{name}: {line}" for line in _first_few(found, "results/gpus.csv")]


def _notes(survey: Survey) -> list[str]:
    return [*whose_results(survey), *(f"{survey.name}: {note}" for note in survey.notes)]


def _system_plan(survey: Survey, planned: SystemPlan, with_points: bool) -> list[str]:
    name = survey.name
    if survey.where == "elsewhere":
        fate = "not measured" if _is_only_imported(survey) else "left for elsewhere"
        return [f"{name}: {fate}, since {survey.why_elsewhere}."]
    if planned.problems and not planned.sweeps:
        return []
    lines = _idle_each_gpu(survey) + _notes(survey)
    if survey.opens_series:
        lines.append(f"{name}: opening series {survey.series}, because {survey.opens_series}.")
    if not survey.due and planned.sweeps:
        return [*lines, f"{name}: complete, unless its image's digest turns out to be new."]
    if not survey.due:
        where = f", from runs on {hosts}" if (hosts := measured_on(survey)) else ""
        return [*lines, f"{name}: nothing to measure; series {survey.series} is complete{where}."]
    due = len(survey.due)
    count = f"{due} of {len(survey.runs)} runs" if survey.node else f"at least {counted(due, 'run')}"
    lines.append(f"{name}: {count} to make {PLACES[survey.where]}; estimated time: {_time_needed(survey)}.")
    points = {run.planned.point.key: run.planned for run in survey.due if survey.node and with_points}
    return lines + [f"    {line}" for line in _first_few(list(map(describe, points.values())), "the config")]


def plan_text(plan: Plan, surveys: list[Survey], with_points: bool = True) -> str:
    heading = f"Wattmark: effort {plan.study.effort}, {counted(plan.study.repeats, 'repeat')} of each point."
    blocks = ("\n".join(_system_plan(survey, plan.systems[survey.name], with_points)) for survey in surveys)
    return "\n".join([heading, *folded([*filter(None, blocks), *plan.problems()])])


def _imported_counts(survey: Survey) -> list[int]:
    """Its series, and its runs by outcome."""
    count = Counter(run.record.status for run in survey.history.runs)
    finished, too_big, skipped = count["ok"], count["out_of_memory"], count["skipped"]
    series = max(run.series for run in survey.history.runs)
    return [series, finished, count.total() - finished - too_big - skipped, too_big, skipped]


def is_plainly_complete(surveys: list[Survey]) -> bool:
    """The table of counts would then say nothing new."""
    are_finished = all(run.state == "finished" for survey in surveys for run in survey.runs)
    return are_finished and not any(map(measured_on, surveys))


def status_text(results: Results, surveys: list[Survey], with_counts: bool = True) -> str:
    rows: list[list[object]] = []
    for survey in surveys:
        if _is_only_imported(survey):
            rows.append([survey.name, "imported", *_imported_counts(survey), 0, "-"])
            continue
        count = Counter(run.state for run in survey.runs)
        missing = f"{count['missing']}{'' if survey.node else '+'}"  # an unprobed node may have more GPUs
        states = [count["finished"], count["failed"], count["out_of_memory"], count["skipped"], missing]
        place = f"on {hosts}" if (hosts := measured_on(survey)) else PLACES[survey.where]
        rows.append([survey.name, place, survey.series, *states, _time_needed(survey)])
    outcomes = ["finished", "failed", "out of memory", "skipped", "missing"]
    headers = ["system", "measured", "series", *outcomes, "estimate"]
    lines = [_table(folded_rows(rows), headers)] if with_counts else []

    configured = {parts_of_name(survey.name)[0]: survey for survey in surveys}  # a fleet's last node
    for system in (system for system in results.systems if system.name not in configured):
        finished = sum(run.record.status == "ok" for run in system.runs)
        lines.append(f"{system.name}: not in the config; its {finished} finished run(s) are in the tables.")
        lines += _card_lines(results, system.name)
    for survey in surveys:
        if survey.opens_series:
            lines.append(
                f"{survey.name}: the next run opens series {survey.series}, because {survey.opens_series}."
            )
        lines += _notes(survey)
        lines += _first_few(_without_a_number(survey), "results/runs.csv")
        if configured[system_name := parts_of_name(survey.name)[0]] is survey:
            lines += _card_lines(results, system_name)
    return "\n".join(folded(lines) + results.damaged)


def _without_a_number(survey: Survey) -> list[str]:
    """One line for each point that has a run with no number, with the newest reason; then cases too big."""
    stored = {id(run.record): run for run in survey.history.runs}
    unfinished = {run.planned.point.key: run for run in survey.runs if run.record and run.state != "finished"}
    too_big = (
        f"{survey.name}: {run.planned.point.workload}, {case_text(case.params)}: out of memory. {case.reason}"
        for run in survey.runs
        if run.record and run.state == "finished"
        for case in run.record.absent
        if case.status == "out_of_memory"
    )
    return [
        *(
            f"{survey.name}: {describe(run.planned)}: {result_text(stored[id(run.record)])}"
            for run in unfinished.values()
        ),
        *dict.fromkeys(too_big),
    ]


def _ran_out_of_memory(run: PlannedRun) -> bool:
    cases = run.record.absent if run.record and run.repeat == 1 else []
    return run.state == "out_of_memory" or any(case.status == "out_of_memory" for case in cases)


def complaints(plan: Plan, surveys: list[Survey]) -> list[str]:
    """Any of these makes the exit status non-zero."""
    problems = plan.problems()
    found = list(problems)
    for survey in surveys:
        if survey.where == "elsewhere":
            continue
        if survey.due and not any(problem.startswith(f"{survey.name}: ") for problem in problems):
            found.append(
                f"{survey.name}: {len(survey.due)} run(s) failed or are missing. Run again to retry them."
            )
        too_big = [
            run for run in survey.runs if _ran_out_of_memory(run) and not run.planned.variant.may_not_fit
        ]
        if new := [run for run in too_big if run.record and run.record.invocation == plan.id]:
            found.append(
                f"{survey.name}: {len(new)} point(s) do not fit in memory, or have cases that do not. "
                "They will not be retried."
            )
    return folded(found)
