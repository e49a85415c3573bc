"""Any program of the user's, with its metric and window taken from its output."""

import math
import re
from collections.abc import Iterator

from pydantic import field_validator

from wattmark.options import Axis, Pattern, Text, Value
from wattmark.records.model import Better, Check, Metric, Window
from wattmark.workloads.base import (
    Defaults,
    Launch,
    Options,
    Outcome,
    Place,
    Settings,
    Target,
    Tool,
    Variant,
    Workload,
)
from wattmark.workloads.endurance import held

# Printed by the command's own shell, so that `setup` and a container's start stay outside the window.
STARTED = "WATTMARK command started"
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")


class CommandOptions(Options):
    command: Axis[Text]
    """A shell command, run in the study's folder. {devices} becomes the device count."""
    metric: Pattern
    """A pattern whose last match in a line of output is the result."""
    start: Pattern | None = None
    """The first line that matches opens the power window."""
    stop: Pattern | None = None
    """The last line that matches closes it."""
    unit: Value = ""
    better: Better = "higher"

    @field_validator("metric")
    @classmethod
    def _captures_one_number(cls, pattern: str) -> str:
        if re.compile(pattern).groups > 1:
            raise ValueError("it has several groups. Capture only the number, and write the rest as (?:...)")
        return pattern


class CommandReader:
    def __init__(self, options: CommandOptions, headline: Metric, flags: list[str]) -> None:
        self._flags = flags
        self._options = options
        self._headline = headline
        self._metric = re.compile(options.metric)
        self._launched = False
        self._start_s: float | None = None
        self._stop_s: float | None = None
        self._last_match: str | None = None

    def feed(self, line: str, time_s: float) -> bool:
        start, stop = self._options.start, self._options.stop
        if not self._launched:
            self._launched = line == STARTED
            opens = self._launched and start is None
        else:
            if matches := self._metric.findall(line):
                self._last_match = matches[-1]
            opens = self._start_s is None and bool(start and re.search(start, line))
        if opens:
            self._start_s = time_s
            return True
        if self._start_s is not None and stop and re.search(stop, line):
            self._stop_s = time_s
            return True
        return False

    def finish(self, succeeded: bool, exited_s: float) -> Outcome:
        options = self._options
        if not succeeded or not self._launched:
            return Outcome("crashed")
        if self._last_match is None:
            return _never_seen("metric", options.metric)
        if self._start_s is None:
            return _never_seen("start", options.start)
        if options.stop and self._stop_s is None:
            return _never_seen("stop", options.stop)
        try:
            value = float(self._last_match.lower().replace("d", "e"))  # Fortran prints 1.5D+03
        except ValueError:
            return Outcome(
                "no_metric",
                f"`metric` matched {self._last_match[:80]!r}, which is not a number. "
                "Capture only the number, with a decimal point and no thousands separator.",
            )
        if not math.isfinite(value):
            return Outcome("check_failed", f"The program reported {value} as its result.")
        window = Window(
            start_s=self._start_s,
            end_s=self._stop_s or exited_s,
            metrics=[self._headline.model_copy(update={"value": value})],
            check=Check(passed=True, detail="exit status 0 and a finite metric"),
            flags=self._flags,
        )
        return Outcome("ok", windows=[window])


def _never_seen(key: str, pattern: str | None) -> Outcome:
    where = " after the window opened" if key == "stop" else ""
    return Outcome(
        "no_metric", f"No line of output{where} matched `{key}: {pattern}`. Compare it with the log."
    )


class Command(Workload[CommandOptions]):
    kind = "command"
    revision = 1
    options_model = CommandOptions

    def variants(self, options: CommandOptions, defaults: Defaults, target: Target) -> Iterator[Variant]:
        patterns = options.model_dump(include={"metric", "start", "stop"}, exclude_none=True)
        for command in options.command:
            labels = {"variant": command} if len(options.command) > 1 else {}
            yield Variant({"command": command, **patterns}, labels)

    def headline(self, options: CommandOptions) -> Metric:
        return Metric(name="result", unit=options.unit, better=options.better)

    def tool(self, options: CommandOptions, defaults: Defaults) -> Tool:
        return Tool("command")

    def launch(self, options: CommandOptions, settings: Settings, place: Place) -> Launch:
        return held(lambda: self._launch_once(options, settings, place), settings, place)

    def _launch_once(self, options: CommandOptions, settings: Settings, place: Place) -> Launch:
        command = settings["command"].replace("{devices}", str(settings["devices"]))
        # `| tee` must not hide a crash.
        script = f"(set -o pipefail) 2>/dev/null && set -o pipefail; printf '\\n{STARTED}\\n'; {command}"
        argv, flags = [place.shell, "-c", script], []
        if (options.start or options.stop) and _PIPE.search(_QUOTED.sub("", command)):
            # A pipe brings buffering back. stdbuf undoes that for C and C++, but not for every language.
            argv = [
                place.shell,
                "-c",
                'exec $(command -v stdbuf >/dev/null && echo stdbuf -oL) "$@"',
                "-",
                *argv,
            ]
            flags = ["piped_window"]
        return Launch(argv, CommandReader(options, self.headline(options), flags))
