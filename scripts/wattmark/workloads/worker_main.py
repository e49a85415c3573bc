"""A worker's entry: `worker_main MODULE SETTINGS_JSON` calls MODULE.run(settings), and reports a failure."""

import importlib
import json
import platform
import sys
import traceback

from wattmark.workloads.worker import OUT_OF_MEMORY, CannotRunError, WrongAnswerError, report


def _failure(error: Exception) -> tuple[str, str]:
    if isinstance(error, WrongAnswerError):
        return "check_failed", str(error)
    if isinstance(error, CannotRunError):
        return "crashed", str(error)
    if isinstance(error, ImportError):
        return "crashed", (
            f"{sys.executable} cannot import {error.name} ({str(error)[:150]}). "
            "Install it there (`make setup`), or name a `container` that has it."
        )
    text = f"{type(error).__name__}: {error}"
    for line in text.splitlines():
        if OUT_OF_MEMORY.search(line):
            return "out_of_memory", line.strip()[:300]
    return "crashed", " ".join(text.split())[:300]


def main() -> int:
    module, settings = sys.argv[1], json.loads(sys.argv[2])
    report("software", versions={"python": platform.python_version()})
    try:
        importlib.import_module(module).run(settings)
    except Exception as error:
        traceback.print_exc()
        status, reason = _failure(error)
        report("failure", status=status, reason=reason)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
