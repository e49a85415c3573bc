"""Reading a worker's reports, on the host."""

import json
from typing import Any

from wattmark.records.model import Absence, Window
from wattmark.worker.events import PREFIX
from wattmark.workloads.base import Outcome


class WorkerReader:
    needs_terminal = False  # a worker times its own windows, and writes each report at once

    def __init__(self) -> None:
        self._windows: list[Window] = []
        self._absent: list[Absence] = []
        self._software: dict[str, str] = {}
        self._failure: Outcome | None = None
        self._reported: Outcome | None = None

    def feed(self, text: str, time_s: float) -> list[bool]:
        edges = []
        for line in text.split("\n"):
            if line.startswith(PREFIX):
                try:
                    edges += self._take(json.loads(line.removeprefix(PREFIX)))
                except (ValueError, TypeError, KeyError, AttributeError):
                    reason = f'Other output got into a report of the worker: "{line}". See the log.'
                    self._failure = self._failure or Outcome("crashed", reason, software=self._software)
        return edges

    def _take(self, content: dict[str, Any]) -> list[bool]:
        event = content.pop("event")
        if event == "window":
            self._windows.append(Window.model_validate(content))
        elif event == "software":
            self._software |= content["versions"]
        elif event == "failure":
            # Of several nodes' failures the first is the cause. One that only lost its peer waits.
            self._reported = self._reported or Outcome(**content, software=self._software)
            self._failure = self._reported
        elif event == "absent":
            self._absent.append(Absence.model_validate(content))
        return [content["opens"]] if event == "edge" else []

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
