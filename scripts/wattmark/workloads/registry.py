"""Finding the workloads: each folder here that has a declaration.py, and those that other packages add."""

import functools
import importlib
from pathlib import Path
from typing import Any

from wattmark.errors import UserError
from wattmark.plugins import plugged_in
from wattmark.workloads.base import Workload

_DECLARED = ("revision", "title", "description", "metrics", "options_model")


@functools.cache
def _shipped() -> list[Workload[Any]]:
    folders = sorted(file.parent.name for file in Path(__file__).parent.glob("*/declaration.py"))
    found = [importlib.import_module(f"{__package__}.{name}.declaration").WORKLOAD for name in folders]
    return sorted(found, key=lambda workload: workload.rank)


def built_in() -> dict[str, Workload[Any]]:
    """In reading order."""
    return {workload.kind: workload for workload in _shipped() if not workload.is_users_program}


def users_program() -> Workload[Any]:
    """The kind of any workload that the config describes by a `command`."""
    return next(workload for workload in _shipped() if workload.is_users_program)


@functools.cache
def named_workloads() -> dict[str, Workload[Any]]:
    """Those that a config can ask for by name."""
    workloads = built_in()
    for name, workload in plugged_in("workloads").items():
        if not isinstance(workload, Workload) or workload.kind != name:
            raise UserError(f"The entry point `{name}` must name a Workload whose `kind` is {name!r}.")
        if lacking := [member for member in _DECLARED if not getattr(workload, member, None)]:
            raise UserError(
                f"The workload `{name}` must declare {', '.join(lacking)}. Add each to its class."
            )
        if name in workloads or name == users_program().kind:
            raise UserError(
                f"An installed package adds a workload `{name}`, and Wattmark has one. Rename it."
            )
        workloads[name] = workload
    return workloads


def workload_of(kind: str) -> Workload[Any]:
    """For a stored point. One whose package is not installed here is presented as a user's program is."""
    return named_workloads().get(kind) or users_program()
