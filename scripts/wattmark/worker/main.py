"""A worker's entry: `main MODULE SETTINGS_JSON` calls MODULE.run(settings), and reports a failure.

A plugin's package follows as two more arguments, its name and its file, since this Python may not have it.
"""

import atexit
import importlib.util
import json
import os
import platform
import sys
import time
import traceback

from wattmark.backends.errors import CompileError, NoDeviceError, OutOfMemoryError, UnavailableError
from wattmark.worker import ranks
from wattmark.worker.engines import engines
from wattmark.worker.engines.base import Settings
from wattmark.worker.errors import CannotRunError, WrongAnswerError, is_of_host_memory, out_of_memory_line
from wattmark.worker.events import report
from wattmark.worker.libraries import loaded_versions


def _failure(error: Exception) -> tuple[str, str]:
    """The runner shortens the reason, once it has hidden the secrets in it."""
    if isinstance(error, WrongAnswerError):
        return "check_failed", str(error)
    if isinstance(error, CannotRunError | CompileError | NoDeviceError):
        return "crashed", str(error)
    if isinstance(error, UnavailableError):
        return "skipped", str(error)
    if isinstance(error, ImportError):
        return "crashed", (
            f"{sys.executable} cannot import {error.name} ({error}). "
            "Install it there (`wattmark doctor` says how), or name a `container` that has it."
        )
    if isinstance(error, OutOfMemoryError):
        return "out_of_memory", str(error)
    if line := out_of_memory_line(error):
        return "out_of_memory", line
    return "crashed", " ".join(f"{type(error).__name__}: {error}".split())


def _load_package(name: str, file: str) -> None:
    """Not through sys.path, which would also expose whatever is installed beside it on the host."""
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _end_rank() -> None:
    """Without tearing down the interpreter, which aborts if a thread of gloo is still freeing a tensor."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def _work(module: str, settings: Settings) -> ranks.Failure | None:
    engine = engines().get(settings.get("engine", ""))
    if engine and engine.has_ranks and ranks.rank_count(settings) > 1 and not ranks.own_rank():
        return ranks.run_ranks(settings)
    importlib.import_module(module).run(settings)
    if engine and settings["device_kind"] == "gpu":
        report("software", versions=loaded_versions())
    if engine and ranks.own_rank():
        engine.leave()
        _end_rank()
    return None


def main() -> int:
    module, settings, *package = sys.argv[1:]
    report("software", versions={"python": platform.python_version()})
    try:
        if package:
            _load_package(*package)
        failure = _work(module, json.loads(settings))
    except Exception as error:
        failed_s = time.monotonic()
        traceback.print_exc()
        status, reason = _failure(error)
        failure = {"status": status, "reason": reason, "of_host_memory": is_of_host_memory(error)}
        if rank := ranks.own_rank():
            ranks.leave_failure(rank, failure, failed_s)
            os._exit(1)  # an orderly exit would wait for the other ranks
    if failure:
        report("failure", **failure)
    return int(bool(failure))


if __name__ == "__main__":
    sys.exit(main())
