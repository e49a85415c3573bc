"""`wattmark measure` and `wattmark pull`."""

import argparse
import itertools
import logging
import os
import socket
from dataclasses import replace
from functools import partial

from wattmark import host_lists, paths
from wattmark.commands import job
from wattmark.errors import UserError
from wattmark.files import is_running
from wattmark.records.model import Record
from wattmark.records.store import Store, parts_of_name
from wattmark.runner import images
from wattmark.runner.agents import LostNodeError
from wattmark.runner.host_lock import host_lock
from wattmark.runner.sweep import Assignment, OutOfTimeError, Sweep
from wattmark.sensors.machine import probe
from wattmark.study import fleets
from wattmark.study.config import Study, System
from wattmark.study.placement import systems_of
from wattmark.study.points import workload_entries
from wattmark.study.rereading import store_rereads
from wattmark.validation import suggest
from wattmark.workflow import folder_lock, slurm
from wattmark.workflow.fleet_planning import EVERY_WORKLOAD
from wattmark.workflow.plan import Plan

# sysexits.h's "try again": Snakemake's retry asks for the next allocation.
CONTINUE_LATER = 75

log = logging.getLogger(__name__)


def _system(name: str | None, plan: Plan) -> tuple[str, System]:
    if name in plan.systems:
        return name, plan.systems[name].system
    systems = systems_of(plan.study, probe().node)
    configured = plan.study.systems or systems
    name = next(iter(configured)) if name is None and len(configured) == 1 else name
    members = [each for each in systems if name in (each, parts_of_name(each)[0])]
    if not members:
        raise UserError(f"--system: name one of the study's systems. {suggest(name or '', configured)}")
    name = max(members, key=_is_this_host)
    return name, systems[name]


def _is_this_host(name: str) -> bool:
    """Of a fleet's node. Slurm's name for a host may not be its own."""
    ours = (socket.gethostname(), os.environ.get("SLURMD_NODENAME", ""))
    return any(host_lists.is_same_host(parts_of_name(name)[1] or "?", host) for host in ours)


def _sweep(job: Assignment) -> list[Record]:
    """A fleet's node has one job for all of its sweeps. A workload that cannot run holds up no other."""
    made, errors = list[Record](), dict[str, UserError]()
    if job.workload != EVERY_WORKLOAD:
        Sweep(job, made).run()
        return made
    entries = workload_entries(job.study, job.name, job.system)
    names = (
        each.name for each in entries if not each.workload.tool(each.options, job.study.defaults).problem
    )
    for repeat, name in itertools.product(range(1, job.repeat + 1), dict.fromkeys(names)):
        try:
            if name not in errors:
                Sweep(replace(job, workload=name, repeat=repeat), made).run()
        except UserError as error:
            errors[name] = error
    if errors:
        raise UserError(" ".join(dict.fromkeys(map(str, errors.values()))))
    return made


def _pull(references: set[str | None], system: System) -> None:
    for reference in sorted(filter(None, references)):
        with host_lock(alone=True):
            images.prepare(reference, system)


def pull(options: argparse.Namespace, plan: Plan) -> int:
    name, system = _system(options.system, plan)
    used = {entry.container for entry in workload_entries(plan.study, name, system)}
    known = {images.image_name(reference): reference for reference in used if reference}
    if options.image and options.image not in known:
        raise UserError(f"--image: {name} uses no image of that name. {suggest(options.image, known)}")
    _pull({known[options.image]} if options.image else used, system)
    return 0


def _hosts(nodes: int | None) -> tuple[str, ...]:
    hosts = slurm.allocated_hosts() if nodes is not None else ()
    if nodes not in (None, len(hosts) or 1):
        where = f"in an allocation of {len(hosts)}" if hosts else "on no node of an allocation"
        raise UserError(
            f"--nodes {nodes}: this command runs {where}. "
            f"Put it in a script given to `sbatch --exclusive --nodes={nodes}`."
        )
    return hosts


def measure(options: argparse.Namespace, plan: Plan) -> int:
    name, system = _system(options.system, plan)
    assignment = partial(Assignment, plan.study, name, system, options.workload, options.repeat, plan.id)
    assignment = partial(assignment, hosts=_hosts(options.nodes))
    if name not in plan.systems:
        _prepare_by_hand(plan.study, name, system, options.workload, options.repeat)
        with folder_lock.take_turn():
            store_rereads(plan.study, paths.RESULTS, plan.id)
        newest = Store(paths.RESULTS).newest_series(name)
        is_rerun = fleets.is_named(name, plan.study.rerun) and newest > 0
        series = (newest + 1, "rerun= asked for it") if is_rerun else (1, "first series")
        if options.workload != EVERY_WORKLOAD and not Sweep(assignment(*series)).has_points:
            raise UserError(
                f"--nodes: {options.workload} has no run on {options.nodes or 1} node(s) of {name}."
            )
        try:
            made = _sweep(assignment(*series))
        except LostNodeError as error:
            raise UserError(f"{error} Run it again in another allocation.") from None
        if not made:
            log.info("%s: repeat %d of %s is complete already.", name, options.repeat, options.workload)
        return int(any(record.status not in ("ok", "skipped") for record in made))

    planned = plan.systems[name]
    assignment = partial(assignment, planned.series, planned.series_reason)
    try:
        if planned.where == "slurm":
            slurm.use_every_cpu()
            _sweep(assignment(expects_gpus=bool(planned.gres), deadline_s=slurm.allocation_deadline_s()))
        else:
            _sweep(assignment(keep_going=partial(is_running, plan.main_pid), builds=planned.builds))
    except OutOfTimeError:
        log.info("This allocation is nearly over. The sweep continues in the next.")
        return CONTINUE_LATER
    except LostNodeError as error:
        log.info("%s The sweep continues in another allocation.", error)
        return CONTINUE_LATER
    except UserError as error:
        # The job succeeds: a retry would meet the same, and the figures are still to be drawn.
        log.error("%s: %s", name, error)
        plan.note_problem(f"{name}: {error}")
        fleets.note_obstacle(name, str(error))
    return 0


def _prepare_by_hand(study: Study, name: str, system: System, workload: str, repeat: int) -> None:
    """What planning and the rule `pull_image` do for a job."""
    if system.each_node and not _is_this_host(name):
        raise UserError(
            f"This host, {socket.gethostname()}, is not the node {name}. Run the command on that node, or "
            "add this host to `each_node`."
        )
    is_vouched_for = system.each_node or name in study.only or "SLURM_JOB_ID" in os.environ
    if system.slurm and not (is_vouched_for or (system.match and (system.match.gpu or system.match.host))):
        raise UserError(
            f"{name} is a Slurm system, and this host may be a login node. Run the command inside an "
            f"allocation, or add --config only={name} to measure this host as {name}."
        )
    entries = workload_entries(study, name, system)
    if not (ours := [entry for entry in entries if workload in (entry.name, EVERY_WORKLOAD)]):
        names = [entry.name for entry in entries]
        raise UserError(f"--workload: the study has none named {workload!r}. {suggest(workload, names)}")
    if not 1 <= repeat <= study.repeats:
        raise UserError(f"--repeat: give a number from 1 to {study.repeats}, or raise the study's `repeats`.")
    for entry in ours:
        if problem := entry.workload.tool(entry.options, study.defaults).problem:
            raise UserError(problem)
    _pull({entry.container for entry in ours}, system)


def add_to(commands: job.Commands) -> None:
    measuring = job.add(commands, "measure", measure, "make one repeat of one workload on this host")
    pulling = job.add(commands, "pull", pull, "pull a system's container images")
    for parser in (measuring, pulling):
        parser.add_argument("--system", help="its name in the config; a study's only one needs no naming")
    measuring.add_argument("--workload", required=True, help=f"its name in the config, or {EVERY_WORKLOAD}")
    measuring.add_argument("--repeat", type=int, default=1, help="missing earlier ones are made too")
    measuring.add_argument("--nodes", type=int, help="make the runs on this many nodes, inside an allocation")
    pulling.add_argument("--image", help="only this one, by its name in .wattmark/images/")
