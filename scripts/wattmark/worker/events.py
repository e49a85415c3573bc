"""The lines in which a worker reports. workloads/worker_reader.py reads them."""

import json
import os
import sys
from typing import Any

from wattmark.worker.ranks import is_reporter

PREFIX = "WATTMARK event "


def report(event: str, **content: Any) -> None:
    if not is_reporter():
        return
    # One write, on a fresh line: a framework's threads log to the same terminal.
    os.write(sys.stdout.fileno(), f"\n{PREFIX}{json.dumps({'event': event, **content})}\n".encode())
