"""Which sweeps and pulls a system needs."""

from collections import defaultdict

from wattmark import paths
from wattmark.errors import UserError
from wattmark.records.store import parts_of_name
from wattmark.results.grouping import grouped
from wattmark.runner.images import image_name, ready_image
from wattmark.study import fleets
from wattmark.study.config import Study
from wattmark.study.points import Planned
from wattmark.workflow import slurm
from wattmark.workflow.fleet_planning import EVERY_WORKLOAD, Cluster
from wattmark.workflow.plan import Plan, SweepPlan, SystemPlan
from wattmark.workflow.survey import Survey


def add_systems(
    plan: Plan, surveys: list[Survey], cluster: Cluster, is_real: bool, every_sweep: bool
) -> None:
    for survey in surveys:
        add_system(plan, survey, is_real, every_sweep, cluster)
        if is_real and survey.where != "elsewhere":
            fleets.note_obstacle(survey.name, " ".join(plan.systems[survey.name].problems))


def add_system(
    plan: Plan, survey: Survey, is_real: bool, every_sweep: bool = False, cluster: Cluster | None = None
) -> None:
    """Unless `is_real`, nothing is asked of Slurm, and a problem holds back no sweep."""
    entry = plan.systems[survey.name] = SystemPlan(
        system=survey.system,
        where=survey.where,
        series=survey.series,
        series_reason=survey.opens_series or "first series",
        problems=[survey.problem] if survey.problem else [],
        builds=survey.engine_choice.builds if survey.where == "here" else {},
    )
    if not every_sweep:  # --dag and --lint know of no executor
        _check_slurm_for_nodes(survey)
    if survey.problem or survey.where == "elsewhere":
        return
    wanted = survey.runs if every_sweep or survey.has_unseen_image else survey.due
    problems = _problems(plan.study, survey, {run.planned.point.workload for run in wanted})
    entry.problems += problems.values()
    request = survey.system.slurm if survey.where == "slurm" else None
    # A job has as many nodes as each of its runs, so that none is held idle.
    with_srun = {
        (planned.point.workload, planned.nodes)
        for planned in (run.planned for run in survey.runs)
        if request and (planned.nodes > 1 or planned.starts_own_ranks)
    }
    sweeps: dict[str, list[Planned]] = defaultdict(list)
    for run in wanted:
        workload, nodes = run.planned.point.workload, run.planned.nodes
        if not (is_real and workload in problems):
            on = f"-on-{nodes}" if (workload, nodes) in with_srun else ""
            sweeps[f"{workload}/{run.repeat}{on}"].append(run.planned)

    node = parts_of_name(survey.name)[1]
    if request and node:
        sweeps = _jobs_of_a_node(plan, [point for points in sweeps.values() for point in points])
    if sweeps and request:
        try:
            if node and is_real:
                entry.gres = (cluster or Cluster()).gres(survey.name, survey.system)
            else:
                entry.gres = slurm.gres(survey.system, ask_slurm=is_real)
                if is_real:
                    slurm.check_submission(request, entry.gres)
        except UserError as error:
            entry.problems.append(str(error))
            return
        for nodes in sorted({points[0].nodes for points in sweeps.values()} - {1}) if is_real else ():
            try:
                slurm.check_submission(request, entry.gres, nodes)
            except UserError as error:
                entry.problems.append(f"for {nodes} nodes, {error}")
                for name in [name for name, points in sweeps.items() if points[0].nodes == nodes]:
                    del sweeps[name]

    durations = survey.durations
    references = {point.entry.container for points in sweeps.values() for point in points}
    to_pull = {reference for reference in references if reference and not ready_image(reference)}
    plan.pulls |= dict.fromkeys(map(image_name, to_pull), survey.name)
    for name, points in sweeps.items():
        # An allocation must not start while one of the system's images is still on its way.
        needed = to_pull if request else to_pull & {point.entry.container for point in points}
        sweep = SweepPlan(images=sorted(map(image_name, needed)), conda_env=_conda_env(plan.study, points))
        if request:
            minutes = slurm.minutes_to_ask(request, durations, points)
            sweep.resources = slurm.resources(request, entry.gres, minutes)
            if node:
                sweep.resources["slurm_extra"] = f"{sweep.resources['slurm_extra']} --nodelist={node}"
        entry.sweeps[name] = sweep


def _jobs_of_a_node(plan: Plan, points: list[Planned]) -> dict[str, list[Planned]]:
    """One, so that a fleet's node is waited for once. But a job has only one conda environment."""
    jobs = {}
    for own in grouped(points, lambda planned: plan.uses_conda and planned.point.workload):
        workload = own[0].point.workload if plan.uses_conda else EVERY_WORKLOAD
        on = "-on-1" if any(planned.starts_own_ranks for planned in own) else ""
        jobs[f"{workload}/{plan.study.repeats}{on}"] = own
    return jobs


def _check_slurm_for_nodes(survey: Survey) -> None:
    spread = next((run.planned for run in survey.runs if run.planned.nodes > 1), None)
    if spread and survey.where == "here":
        remedy = (
            "Run with `--profile slurm`"
            if survey.system.slurm
            else "Give the system `slurm:` and run with `--profile slurm`"
        )
        raise UserError(
            f"{survey.name}: `nodes` asks for {spread.point.workload} on {spread.nodes} nodes, and only "
            f"Slurm can provide those. {remedy}, or set `nodes` to 1."
        )


def _problems(study: Study, survey: Survey, workloads: set[str]) -> dict[str, str]:
    """Why some of these workloads cannot run."""
    due = {run.planned.point.workload for run in survey.due}
    found = {name: text for name, text in survey.engine_choice.refusals.items() if name in due}
    for entry in survey.entries:
        if entry.name in workloads and (text := entry.workload.tool(entry.options, study.defaults).problem):
            found[entry.name] = text
    return found


def _conda_env(study: Study, points: list[Planned]) -> str:
    """The name of a file in envs/."""
    for point in points:
        entry = point.entry
        tool = entry.workload.tool(entry.options, study.defaults)
        if not entry.container and tool.distributions:
            if (paths.WORKFLOW / "envs" / f"{tool.name}.yaml").exists():
                return tool.name
            return "rocm" if point.target.vendor == "amd" else "cuda" if point.target.is_gpu else "cpu"
    return "base"
