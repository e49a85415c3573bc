"""The `wattmark` command. The slow imports wait until `main` can take a Ctrl-C."""

import argparse
import importlib
import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from wattmark import __version__, paths
from wattmark.errors import UserError
from wattmark.workflow import config_arguments, stopping

STUDIES = paths.WORKFLOW / "studies"
DEFAULT_CORES = "8"
RUN_HELP = """\
usage: wattmark run [figures] [-n] [-p] [--profile slurm] [--configfile FILE]
                    [--config KEY=VALUE ...]

Measures what the study still lacks, then writes the tables, the figures, the
poster and the report into results/. Run it again to carry on after a stop.

  figures                 measure nothing, and only draw the results so far
  -n, --dry-run           show the plan and the estimated time, and stop
  --profile slurm         submit the measurements to Slurm
  --configfile FILE       read this study in place of config.yaml
  --config KEY=VALUE ...  set keys of the config for this call, such as
      only=h100,h200        measure only these systems
      rerun=h100            measure this system again, and keep its old results
      repeats=5             make five runs of each point
  -p                      show Snakemake's own output, with each job's command.
                          Otherwise that goes only to .snakemake/log/

Any other argument goes to Snakemake: see `snakemake --help`.
"""
# The modules of commands/, each with its commands. Only the one that is needed is imported.
MODULES = {
    "importing": ("inspect", "import"),
    "comparing": ("compare",),
    "accepting": ("accept",),
    "exporting": ("export",),
    "measuring": ("measure", "pull"),
    "drawing": ("list-records", "tables", "figures", "poster", "report"),
}


def init(study: str | None) -> int:
    if paths.CONFIG.exists():
        raise UserError(
            f"{paths.CONFIG} exists already, and was left as it is. Move it away to start afresh."
        )
    shutil.copyfile(STUDIES / f"{study}.yaml" if study else paths.WORKFLOW / paths.CONFIG, paths.CONFIG)
    print(f"Wrote {paths.CONFIG}. Edit it, check with `wattmark doctor`, and start with `wattmark run`.")
    return 0


def status(config_files: list[Path], settings: list[str]) -> int:
    from wattmark.results.results import Results
    from wattmark.study.loading import load_study, read_overrides
    from wattmark.workflow.console import status_text
    from wattmark.workflow.survey import survey_study

    study = load_study(config_files, read_overrides(settings))
    surveys = survey_study(study, with_slurm=bool(shutil.which("sbatch")))
    print(status_text(Results.load(study, paths.RESULTS), surveys))
    return 0


def snakemake_arguments(arguments: list[str]) -> list[str]:
    """Ours go last, so that none of them can swallow a target; `--profile slurm` names the shipped one."""
    shipped = str(paths.WORKFLOW / "profiles" / "slurm")
    arguments = [
        word
        for argument in arguments
        for word in (argument.split("=", 1) if argument.startswith("--profile=") else [argument])
    ]
    for index, argument in enumerate(arguments[1:], start=1):
        if (
            arguments[index - 1] == "--profile"
            and argument in ("slurm", "profiles/slurm")
            and not Path(argument).exists()
        ):
            arguments[index] = shipped
    is_remote = any(
        argument.startswith(("--profile", "--executor")) or argument == "-e" for argument in arguments
    )
    has_cores = any(argument.startswith(("--cores", "-c", "--jobs", "-j")) for argument in arguments)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    ours = [
        "--snakefile",
        str(paths.WORKFLOW / "Snakefile"),
        *([] if has_cores or is_remote else ["--cores", DEFAULT_CORES]),
    ]
    return [*arguments[:end], *ours, *arguments[end:]]


def run(arguments: list[str]) -> NoReturn:
    if {"-h", "--help"} & set(arguments):
        print(RUN_HELP, end="")
        sys.exit(0)
    with config_arguments.handed_over(arguments) as others:
        stopping.hold_ctrl_c()  # until the Snakefile is read
        os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(others)])


def _parser(command: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="wattmark", description="How fast is this GPU node, and at what power?"
    )
    parser.add_argument("--version", action="version", version=f"wattmark {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    starting = commands.add_parser("init", help="write a config.yaml in this folder")
    starting.add_argument(
        "--study", choices=sorted(path.stem for path in STUDIES.glob("*.yaml")), help="a ready-made study"
    )
    commands.add_parser("doctor", help="list devices, frameworks, sensors and the container runtime")
    asking = commands.add_parser("status", help="count each system's finished, failed and missing runs")
    config_arguments.add_to(asking)
    commands.add_parser("run", help="measure what the study lacks, and draw its results")
    for module in [module for module, own in MODULES.items() if command in own] or MODULES:
        importlib.import_module(f"wattmark.commands.{module}").add_to(commands)
    return parser


def _dispatch() -> int:
    if sys.argv[1:2] == ["run"]:
        run(sys.argv[2:])
    options = _parser(sys.argv[1] if sys.argv[1:] else None).parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if "handler" in options:
        return int(options.handler(options))
    if options.command == "init":
        return init(options.study)
    if options.command == "status":
        return status(options.configfile, options.config)
    from wattmark.doctor import examine

    return examine()


def main() -> int:
    stopping.take_ctrl_c_quietly()
    try:
        return _dispatch()
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
