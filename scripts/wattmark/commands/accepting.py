"""`wattmark accept`."""

import argparse
import json
from pathlib import Path

from wattmark import paths
from wattmark.errors import UserError
from wattmark.records.store import Store
from wattmark.runner.host_lock import host_lock
from wattmark.study.config import Study
from wattmark.study.loading import load_study, read_overrides
from wattmark.validation import suggest
from wattmark.workflow import config_arguments

# 1 is an error and 2 a mistake in the arguments, as for every command.
EXIT_STATUS = {"pass": 0, "fail": 3, "undecided": 5}
PDF, CSV, JUNIT = (paths.RESULTS / f"acceptance.{ending}" for ending in ("pdf", "csv", "xml"))


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "accept",
        help="judge each node against the contract and the fleet, and write a report for the vendor",
        epilog="Exit status: 0 every node passes, 3 a node fails, 5 not decided.",
    )
    add = parser.add_argument
    add("systems", nargs="*", metavar="SYSTEM", help="when absent: those with `each_node`, or the only one")
    add("--json", action="store_true", help="print JSON in place of text")
    add("--junit", type=Path, default=JUNIT, metavar="FILE", help=f"the JUnit XML file, in place of {JUNIT}")
    config_arguments.add_to(parser)
    parser.set_defaults(handler=run)


def _chosen(study: Study, store: Store, asked: list[str]) -> list[str]:
    configured = study.systems or {}
    if not (known := list(dict.fromkeys([*configured, *store.systems()]))):
        raise UserError(
            f"There are no records in {store.root}. Start with `wattmark run`, in the study's folder."
        )
    names = list(dict.fromkeys(name.rstrip("/") for name in asked))
    names = names or [name for name, system in configured.items() if system.each_node]
    if not names and known[1:]:
        raise UserError(f"Name the system to judge. {suggest('', known)}")
    for name in names:
        if name not in known:
            raise UserError(f"There is no system named {name!r}. {suggest(name, known)}")
    for limit in study.accept:  # the config's reader cannot check this where it names no systems
        if limit.system and limit.system not in known:
            raise UserError(
                f"accept.system: there is none named {limit.system!r}. {suggest(limit.system, known)}"
            )
    return names or known


def run(options: argparse.Namespace) -> int:
    # These are slow to load.
    from wattmark.acceptance import files, wording
    from wattmark.acceptance.judging import judge
    from wattmark.acceptance.model import result_of
    from wattmark.acceptance.pdf import write_pdf

    study, store = load_study(options.configfile, read_overrides(options.config)), Store(paths.RESULTS)
    with host_lock(alone=False):
        names = _chosen(study, store, options.systems)
        judged = [judge(study, store, name, options.configfile or (), options.config) for name in names]
        files.write_csv(judged, CSV)
        files.write_junit(judged, options.junit)
        write_pdf(judged, PDF)
    result = result_of(judged)
    if options.json:
        print(json.dumps(files.as_data(judged), indent=1))
    else:
        print("\n".join(line for each in judged for line in wording.terminal_lines(each)))
        print(f"{wording.HEADLINES[result]}. The report is in {PDF}, and every check in {CSV}.")
    return EXIT_STATUS[result]
