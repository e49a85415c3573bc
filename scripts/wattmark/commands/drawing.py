"""`wattmark tables`, `figures`, `poster` and `report`, and the list of records that a run gives them."""

import argparse
import contextlib
import json
import pkgutil
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from wattmark import paths
from wattmark.commands import job
from wattmark.errors import UserError
from wattmark.files import write_by_rename
from wattmark.records.store import Store, load
from wattmark.runner.host_lock import host_lock
from wattmark.study.rereading import store_rereads
from wattmark.workflow import folder_lock, stamps
from wattmark.workflow.messages import Mailbox, Message
from wattmark.workflow.plan import Plan

# Each is imported only by its own command, since loading them all takes longer than some take to run.
WRITERS = {
    "tables": ("wattmark.tables.writing:write_tables", paths.RESULTS, "write results/*.csv"),
    "figures": ("wattmark.plots.files:write_figures", paths.FIGURES, "draw results/figures/"),
    "poster": ("wattmark.poster:write_poster", paths.RESULTS, "typeset results/poster.pdf"),
    "report": ("wattmark.report:write_report", paths.RESULTS, "write results/report.html"),
}


def list_records(options: argparse.Namespace, plan: Plan) -> int:
    Mailbox(plan.folder).send(Message(text="Drawing the results", is_stage=True))
    if plan.has_sweeps:  # or else Snakemake has kept its turn since it planned
        folder_lock.take_turn_for(plan.id)
    runs = list(map(str, Store(paths.RESULTS).all_run_folders()))
    write_by_rename(options.output, json.dumps(runs, indent=1).encode())
    return 0


def _listed_runs(file: Path) -> list[Path]:
    try:
        return TypeAdapter(list[Path]).validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        raise UserError(
            f"--records: {file} is no list of runs. Write one with `wattmark list-records`, or leave it out."
        ) from None


def draw(options: argparse.Namespace, plan: Plan) -> int:
    writer, folder, _ = WRITERS[options.command]
    turn = contextlib.nullcontext() if plan.is_of_snakemake else folder_lock.take_turn()
    with turn, host_lock(alone=False):
        from wattmark.results.results import Results

        if not (plan.is_of_snakemake or options.records):
            store_rereads(plan.study, paths.RESULTS, plan.id)
        runs = _listed_runs(options.records) if options.records else Store(paths.RESULTS).all_run_folders()
        with stamps.drawing(options.command, plan.study, runs):
            loaded = load(runs)
            pkgutil.resolve_name(writer)(Results(plan.study, loaded.runs, loaded.damaged), folder)
    return 0


def add_to(commands: job.Commands) -> None:
    listing = job.add(commands, "list-records", list_records, "list the runs that are stored, for --records")
    listing.add_argument("--output", type=Path, required=True, metavar="FILE")
    for name, (_, _, purpose) in WRITERS.items():
        parser = job.add(commands, name, draw, f"{purpose} from the records")
        parser.add_argument("--records", type=Path, nargs="?", metavar="FILE", help="use only these runs")
