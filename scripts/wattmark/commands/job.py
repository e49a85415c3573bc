"""What the commands that the rules run have in common: the study, the log, and how they stop."""

import argparse
import logging
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeAlias

from wattmark.errors import UserError
from wattmark.runner.process import StoppedError
from wattmark.study.loading import load_study, read_overrides
from wattmark.workflow import config_arguments, stopping
from wattmark.workflow.messages import Mailbox, ToConsole
from wattmark.workflow.plan import Plan

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Work = Callable[[argparse.Namespace, Plan], int]

# Under nohup, one that is ignored stays so.
STOP_SIGNALS = [
    number
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    if signal.getsignal(number) != signal.SIG_IGN
]

log = logging.getLogger("wattmark")
_TO_STDERR = logging.StreamHandler()


def add(commands: Commands, name: str, work: Work, purpose: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose, description=purpose)
    config_arguments.add_to(parser)
    parser.add_argument("--log", type=Path, metavar="FILE", help="copy the messages to this file")
    parser.set_defaults(handler=partial(_main, work), is_on_slurm=False)
    return parser


def _handle_stop_signals(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)


def _stop(signal_number: int, frame: object) -> NoReturn:
    _handle_stop_signals(signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    raise StoppedError


def _stop_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser, and imports run many of those."""
    if lost.exc_type is StoppedError:
        signal.signal(signal.SIGALRM, _stop)
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    else:
        sys.__unraisablehook__(lost)


def _run(work: Work, options: argparse.Namespace) -> int:
    if options.log:
        options.log.parent.mkdir(parents=True, exist_ok=True)
        log.addHandler(logging.FileHandler(options.log, encoding="utf-8"))
    if (plan := Plan.of_this_job()) is None:
        return work(options, Plan(study=load_study(options.configfile, read_overrides(options.config))))
    plan.restore_users_variables()
    system = options.system if options.command == "measure" else None
    options.is_on_slurm = system is not None and plan.systems[system].where == "slurm"
    log.removeHandler(_TO_STDERR)
    log.addHandler(ToConsole(Mailbox(plan.folder), system, also_prints=options.is_on_slurm))
    if not options.is_on_slurm:
        stopping.stop_with(plan.main_pid)
    try:
        return work(options, plan)
    except UserError as error:
        plan.note_problem(str(error))
        raise


def _run_until_stopped(work: Work, options: argparse.Namespace) -> int:
    sys.unraisablehook = _stop_again
    try:
        _handle_stop_signals(_stop)
        return _run(work, options)
    except Exception as error:
        # An import that is interrupted may raise an error of its own instead.
        if any(signal.getsignal(number) == signal.SIG_IGN for number in STOP_SIGNALS):
            raise StoppedError from error
        raise
    finally:
        _handle_stop_signals(signal.SIG_IGN)  # the job is over


def _main(work: Work, options: argparse.Namespace) -> int:
    logging.raiseExceptions = False  # a full disk is reported once, below
    log.setLevel(logging.INFO)
    log.addHandler(_TO_STDERR)
    try:
        return _run_until_stopped(work, options)
    except StoppedError:
        # The workflow submits a Slurm job again by itself.
        log.info(
            "Stopped. Finished runs are saved%s.", "" if options.is_on_slurm else "; run again to carry on"
        )
    except UserError as error:
        log.error("Error: %s", error)
    except OSError as error:
        log.error("%s. Finished runs are saved; mend that and run again.", error)
    except Exception:
        log.exception("Wattmark failed:")  # Snakemake points the user at the log
    return 1
