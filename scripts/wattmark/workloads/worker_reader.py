"""Starting a built-in workload's worker, and reading its reports on the host."""

import json

from wattmark.records.model import Absence, Window
from wattmark.workloads.base import Launch, Outcome, Place, Settings
from wattmark.workloads.worker import PREFIX


class WorkerReader:
    def __init__(self) -> None:
        self._windows: list[Window] = []
        self._absent: list[Absence] = []
        self._software: dict[str, str] = {}
        self._failure: Outcome | None = None

    def feed(self, line: str, time_s: float) -> bool:
        if not line.startswith(PREFIX):
            return False
        content = json.loads(line.removeprefix(PREFIX))
        event = content.pop("event")
        if event == "window":
            self._windows.append(Window.model_validate(content))
        elif event == "software":
            self._software |= content["versions"]
        elif event == "failure":
            self._failure = Outcome(**content, software=self._software)
        elif event == "absent":
            self._absent.append(Absence.model_validate(content))
        return bool(event == "edge")

    def finish(self, succeeded: bool, exited_s: float) -> Outcome:
        if self._failure:
            return self._failure
        if not succeeded:
            return Outcome("crashed", software=self._software)
        if not self._windows and self._absent:
            gravest = min(self._absent, key=lambda case: case.status == "skipped")
            return Outcome(gravest.status, gravest.reason, software=self._software, absent=self._absent)
        if not self._windows:
            return Outcome("no_metric", "The worker ended without a result.", software=self._software)
        return Outcome("ok", windows=self._windows, software=self._software, absent=self._absent)


def launch_worker(module: str, settings: Settings, place: Place, env: dict[str, str]) -> Launch:
    arguments = ["wattmark.workloads.worker_main", module, json.dumps(settings)]
    return Launch([place.python or "python3", str(place.boot), *arguments], WorkerReader(), env)
