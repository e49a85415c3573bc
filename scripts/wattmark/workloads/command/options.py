"""The config keys of a user's program. A recipe is written in the same keys."""

import re
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, model_validator

from wattmark.files import short_hash
from wattmark.options import Axis, Lines, OneOrMore, Section, Text, Value, Variables
from wattmark.records.model import Better
from wattmark.workloads.base import ENERGY, OF_ENDURANCE, AxisRole, Options, Reported
from wattmark.workloads.command import placeholders
from wattmark.workloads.command.axes import Sweep, SweptAxis, axis_name, swept_axes
from wattmark.workloads.command.patterns import Pattern
from wattmark.workloads.command.recipes import with_recipe

RESULT = Reported("result", "", "The number that `metric` finds in the program's output.")
WALL_TIME = Reported("wall_time", "s", "From the command's start to its end.", "lower", is_judged=False)
WINDOW_TIME = Reported("window_time", "s", "From the `start` line to the `stop` line.", "lower")
SECONDS_GROUP = "seconds"  # of `stop`: how long the timed phase lasted
OF_A_JOB = ("nodes", "devices_per_node", "container")  # placeholders of a program that spans nodes
_TAKEN = {each.name for each in (WALL_TIME, WINDOW_TIME, ENERGY, *OF_ENDURANCE)}
_MASKS = re.compile(r"\w+_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL")
_OF_PATHS = re.compile(r"\w*(PATH|DIR|HOME|ROOT|PRELOAD|FILE)")
_FOR_A_SHELL = re.compile(r"(?:^|:)(~/|\$(?!\{?ORIGIN)\{?[A-Za-z_]\w*\}?)")
_OF_A_COMPILER = re.compile(r"(\w+_)?(CC|CXX|FC|F77|F90)|MPI(CC|CXX|FC)|(C|CXX|CPP|F|FC|LD|NVCC)FLAGS")


def value_group(regex: re.Pattern[str]) -> int:
    """The group that holds the number: the only one, the one named `value`, or the one with no name."""
    if regex.groups < 2:
        return regex.groups
    unnamed = [index for index in range(1, regex.groups + 1) if index not in regex.groupindex.values()]
    if "value" not in regex.groupindex and len(unnamed) != 1:
        raise ValueError(
            "it has several groups, and nothing says which is the number. Capture only the number, and write "
            r"the rest as (?:...). A ladder's size takes a name, as in (?P<bytes>\d+) +(\S+)"
        )
    return regex.groupindex.get("value") or unnamed[0]


def ladder_groups(regex: re.Pattern[str]) -> list[str]:
    """The named groups that tell one rung of a ladder from the next."""
    value = value_group(regex)
    return [name for name, index in regex.groupindex.items() if index != value and name != "unit"]


def _one_number(pattern: str) -> str:
    if re.compile(pattern).groups > 1:
        raise ValueError("it has several groups. Capture only the number, and write the rest as (?:...)")
    return pattern


def _names_its_groups(pattern: str) -> str:
    for name in ladder_groups(re.compile(pattern)):
        axis_name(name)
    return pattern


def _more_than_one_letter(pattern: str) -> str:
    if word := re.fullmatch(r"\[([ \w]+)\]", pattern):
        raise ValueError(
            f"as a pattern, {pattern} matches any one of its letters, and so nearly any line. "
            f"Write '\\[{word[1]}\\]' for the text with its brackets"
        )
    return pattern


def _metric_name(name: str) -> str:
    if name in ("pattern", "unit"):
        raise ValueError("the metric needs a name first, as in `metrics: {speed: {pattern: ..., unit: ...}}`")
    if not re.fullmatch(r"[A-Za-z][\w.-]{0,39}", name):
        raise ValueError(f"{name!r} is no name for a metric. Use up to 40 letters, digits, '_', '-' and '.'")
    if name in _TAKEN:
        raise ValueError(f"Wattmark reports `{name}` by itself. Give yours another name, such as own_{name}")
    return name


def _inside_the_folder(path: str) -> str:
    if path.startswith(("/", "~")) or ".." in path.split("/"):
        raise ValueError(f"{path!r} lies outside the folder that the program runs in. Give a path inside it")
    return path


class MetricOptions(Section):
    model_config = ConfigDict(json_schema_extra={"type": ["object", "string", "array", "null"]})

    pattern: Axis[Annotated[Pattern, AfterValidator(_names_its_groups)]]
    """A pattern with a group round the number. A list gives other layouts of the same output."""
    unit: Value = ""
    """The metric's unit. A number that is printed in another unit is converted. When absent: the printed one,
    if it is known."""
    better: Better | None = None
    """Which way is better. When absent: `lower` for a time or an energy, and otherwise `higher`."""
    file: Text | None = None
    """A file that the run wrote, to read the number from. It may have `*` and placeholders. When absent: the
    output."""
    take: Literal["last", "first", "max", "min", "mean", "sum", "count", "only", "at_headline"] = "last"
    """What to do with several matches. `only` refuses different ones, and `at_headline` takes the last up to
    the headline's line."""
    unit_pattern: Annotated[Pattern, AfterValidator(_one_number)] | None = None
    """A pattern for the unit, where it is printed on an earlier line."""
    headings: dict[Text, Pattern] = {}
    """For each unit, the pattern of a table's heading, as in `{us: 'Size +Latency'}`. Lines before any
    heading are not read."""
    equals: Annotated[Pattern, AfterValidator(_one_number)] | None = None
    """Where this pattern finds a number, the metric must be that number, or the run has failed."""
    optional: bool = False
    """A run in which nothing matches keeps its other numbers. A ladder of one size is left out."""
    judged: bool = True
    """`false` is for a number that only describes the run, so that `compare` gives it no verdict."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_pattern(cls, data: Any) -> Any:
        return {"pattern": data} if isinstance(data, str | list) else data

    @model_validator(mode="after")
    def _one_ladder(self) -> "MetricOptions":
        if any(set(ladder_groups(re.compile(pattern))) != set(self.ladder) for pattern in self.pattern):
            raise ValueError("its patterns name different groups. Give each the same names")
        if self.ladder and (self.take == "at_headline" or self.equals):
            raise ValueError("a ladder can have neither `equals` nor `take: at_headline`. Remove the key")
        return self

    @property
    def ladder(self) -> list[str]:
        return ladder_groups(re.compile(self.pattern[0]))


class Version(Section):
    model_config = ConfigDict(json_schema_extra={"type": ["object", "string"]})

    command: Text | None = None
    """The command that prints the version. When absent: the run's own output is searched."""
    pattern: Annotated[Pattern, AfterValidator(_one_number)] | None = None
    """A pattern for the version. When absent: the first line that has a digit."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_command(cls, data: Any) -> Any:
        return {"command": data} if isinstance(data, str) else data


class Sign(Section):
    """In place of a pattern, `expect` and `reject` take a section that also gives a reason."""

    model_config = ConfigDict(json_schema_extra={"type": ["object", "string"]})

    pattern: Annotated[Pattern, AfterValidator(_more_than_one_letter)]
    """The pattern to look for in each line."""
    reason: Text | None = None
    """The sentence that explains a run which fails this check."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_pattern(cls, data: Any) -> Any:
        return data if isinstance(data, dict | Sign) else {"pattern": data}


class Reading(Section):
    """The keys that say how to read a program's output. None of them changes how it is run."""

    metrics: dict[Annotated[str, AfterValidator(_metric_name)], MetricOptions] = {}
    """The numbers to read from each run, by name. `speed: PATTERN` is short for a metric with only a
    pattern."""
    headline: Text | None = None
    """The metric that figures and findings lead with. When absent: the first that is not a ladder."""
    expect: OneOrMore[Sign] = []
    """Patterns that must each match a line, or the run has failed."""
    reject: OneOrMore[Sign] = []
    """Patterns that must not match any line."""
    log_files: OneOrMore[Text] = []
    """Files that the run may write. `expect` and `reject` cover them, and a metric that the output lacks is
    read there."""

    @property
    def files(self) -> list[str]:
        """All that are read besides the output."""
        return list(
            dict.fromkeys([*(each.file for each in self.metrics.values() if each.file), *self.log_files])
        )


class CommandOptions(Reading, Options):
    """A workload with a `command` is a program of yours, whatever its name."""

    command: Axis[Text]
    """The shell command, which runs in the study's folder. `{devices}` becomes the count of GPUs, and
    `{NAME}` the value of an axis."""
    recipe: Text | None = None
    """The name of a recipe, or the path of your own. It gives defaults for the other keys."""
    sweep: Sweep = {}
    """The axes, by name, each with a list of values or with named values. Every combination is measured."""
    roles: dict[str, AxisRole] = {}
    """Says whether an axis is `parallel`, a `problem` or a `choice`. When absent: guessed from its name and
    values."""
    env: Variables = {}
    """Variables for the program, on top of the system's. `~` and `$HOME` are not expanded."""
    metric: Annotated[Pattern, AfterValidator(_one_number)] | None = None
    """A short form for one metric, named `result`: a pattern whose last match is the number."""
    unit: Value = ""
    """The unit of `metric`."""
    better: Better | None = None
    """Which way `metric` is better. When absent: `lower` for a time or an energy, and otherwise `higher`."""
    start: Pattern | None = None
    """A pattern whose first match opens the power window. When absent: the command's start."""
    stop: Pattern | None = None
    """A pattern whose last match closes the power window. A group named `seconds` gives the window's length.
    When absent: the command's end."""
    optional_window: bool = False
    """If `start` and `stop` give no window, the run keeps its number and power covers the whole command."""
    inputs: OneOrMore[Text] = []
    """Files and folders that decide the result, beside those that the command names."""
    optional_inputs: OneOrMore[Text] = []
    """The same as `inputs`, but they need not exist."""
    prepare: Lines | None = None
    """A shell command that runs before measuring, outside any window."""
    version: Version | None = None
    """A command that prints the program's version, or a section with `command` and `pattern`."""
    own_folder: bool | None = None
    """Starts each run in a new folder that holds only its inputs. When absent: on a fleet, or if an old
    output is in the way."""
    keep: OneOrMore[Annotated[Text, AfterValidator(_inside_the_folder)]] = []
    """Files that the run writes, to store beside its record. They may have `*` and placeholders."""

    @model_validator(mode="wrap")
    @classmethod
    def _on_top_of_its_recipe(cls, data: Any, validate: Any) -> Any:
        return validate(with_recipe(data) if isinstance(data, dict) and data.get("recipe") else data)

    @cached_property
    def axes(self) -> list[SweptAxis]:
        return swept_axes(self.sweep, self.roles)

    @cached_property
    def reading(self) -> Reading:
        """With the short form as the metric `result`."""
        metrics = dict(self.metrics)
        if self.metric:
            short = MetricOptions(pattern=[self.metric], unit=self.unit, better=self.better)
            metrics = {RESULT.name: short} | metrics
        return Reading(**{key: getattr(self, key) for key in Reading.model_fields} | {"metrics": metrics})

    @cached_property
    def reading_settings(self) -> dict[str, Any]:
        """The part of a point that a run's kept output can be read again for."""
        stated = self.model_dump(include=set(Reading.model_fields), exclude_defaults=True)
        found = {
            "metric": self.metric,
            # The order counts, since the first metric is the headline.
            "reading": stated and short_hash([stated, list(self.metrics)]),
            "axes": {axis.name: axis.role for axis in self.axes},
        }
        return {key: value for key, value in found.items() if value}

    @property
    def stop_tells_length(self) -> bool:
        return bool(self.stop and SECONDS_GROUP in re.compile(self.stop).groupindex)

    @property
    def shell_texts(self) -> dict[str, list[str]]:
        version = [self.version.command or ""] if self.version else []
        return {"command": self.command, "prepare": [self.prepare or ""], "version": version}

    @property
    def plain_texts(self) -> dict[str, list[str]]:
        files = [metric.file or "" for metric in self.metrics.values()]
        listed = {key: getattr(self, key) for key in ("inputs", "optional_inputs", "keep", "log_files")}
        return {"env": list(self.env.values()), **listed, "metrics": files}

    @cached_property
    def placeholders_used(self) -> set[str]:
        """Those that reach the program."""
        reaching = [*self.command, self.prepare or "", *self.env.values()]
        return {name for text in reaching for name in placeholders.named(text)}

    @property
    def spans_nodes(self) -> bool:
        """Unless `nodes` is the name of one of its own axes."""
        used = self.placeholders_used - self.sweep.keys()
        return "nodes" not in self.sweep and bool(used & {"nodes", "devices_per_node"})

    @cached_property
    def build_axes(self) -> list[str]:
        """Those that reach the program only through what `prepare` makes."""
        variables = [text for name, text in self.env.items() if not _OF_A_COMPILER.fullmatch(name)]
        direct = {name for text in (*self.command, *variables) for name in placeholders.named(text)}
        return [name for name in self.sweep if self.prepare and name not in direct]

    def stray_placeholders(self) -> list[str]:
        """A message, starting with the key, for each that no axis defines."""
        known = {"devices", *self.sweep, *(OF_A_JOB if self.spans_nodes else ())}
        return [
            f"{key}: no axis defines {{{name}}}. Add `{name}` under `sweep`, or mend its spelling"
            + (". If the braces are meant as they stand, put them in quotes" if is_shell else "")
            for texts, is_shell in ((self.shell_texts, True), (self.plain_texts, False))
            for key, own in texts.items()
            for text in own
            for name in (placeholders.unquoted(text) if is_shell else placeholders.named(text))
            if name not in known
        ]

    def check(self) -> None:
        """Raises ValueError, starting with the key, where two keys contradict each other."""
        self._check_nodes()
        self._check_axes()
        self.check_metrics()
        if mask := next(filter(_MASKS.fullmatch, self.env), None):
            raise ValueError(f"env.{mask}: Wattmark sets it for each run. Choose GPUs in the system's `env`")
        self._check_paths_in_env()
        if self.start and self.stop_tells_length:
            raise ValueError(
                "start: `stop` has a group named `seconds`, which says when to start. Remove one"
            )

    def _check_nodes(self) -> None:
        if self.nodes and "nodes" in self.sweep:
            raise ValueError("sweep.nodes: the workload has `nodes` too. Remove the axis from `sweep`")
        if self.nodes not in (None, [1]) and not self.spans_nodes:
            raise ValueError(
                "nodes: {nodes} is not in the `command`, so nothing would start it on the other nodes. "
                "Write it as in `srun --nodes={nodes} ./program`"
            )
        if self.each_gpu and self.spans_nodes:
            raise ValueError("each_gpu: Slurm chooses the GPUs of a command that has {nodes}. Remove the key")
        if self.container and self.spans_nodes and not all("{container}" in each for each in self.command):
            raise ValueError(
                "container: a command with {nodes} runs on the host, where Slurm is. Put {container} before "
                "the program, as in `srun --nodes={nodes} {container} ./program`"
            )

    def _check_paths_in_env(self) -> None:
        """A library that is not found there is taken from the system, and measured under another's name."""
        every_word = {axis.name: [":".join(chain(*axis.values.values()))] for axis in self.axes}
        for name, text in self.env.items():
            if _OF_PATHS.fullmatch(name) and (
                found := _FOR_A_SHELL.search(placeholders.in_text(text, every_word))
            ):
                raise ValueError(
                    f"env.{name}: no shell reads `env`, so {found[1]} would not be expanded. Write the path "
                    f"in full, or start the `command` with `export {name}=...;`"
                )

    def _check_axes(self) -> None:
        if unknown := next((name for name in self.roles if name not in self.sweep), None):
            raise ValueError(f"roles.{unknown}: `sweep` has no such axis. Mend its spelling")
        if self.sweep and (stray := self.stray_placeholders()):
            raise ValueError(stray[0])
        for axis in self.axes:
            if axis.name not in self.placeholders_used:
                raise ValueError(
                    f"sweep.{axis.name}: {{{axis.name}}} is not in `command`, `env` or `prepare`, so each of "
                    "its values would measure the same thing. Add it there, or remove the axis"
                )
        for key, texts in self.shell_texts.items():
            for text, axis in ((text, axis) for text in texts for axis in self.axes):
                for words in axis.values.values():
                    try:
                        placeholders.in_shell(text, {axis.name: words})
                    except ValueError as error:
                        raise ValueError(f"{key}: {error}") from None

    def check_metrics(self) -> None:
        metrics = self.reading.metrics
        for key in ("unit", "better"):
            if getattr(self, key) and not self.metric:
                raise ValueError(f"{key}: it describes `metric`, and there is none. Put it under `metrics`")
        if self.metric and RESULT.name in self.metrics:
            raise ValueError("metrics.result: that is the name of `metric`. Rename it, or remove `metric`")
        single = [name for name, metric in metrics.items() if not metric.ladder]
        if self.headline not in (None, WALL_TIME.name, *single):
            raise ValueError(f"headline: it should be one of {', '.join([*single, WALL_TIME.name])}")
        for name, metric in metrics.items():
            if shared := next((group for group in metric.ladder if group in self.sweep), None):
                raise ValueError(f"metrics.{name}: its group `{shared}` has an axis's name. Rename one")
            if self.duration_s and (metric.ladder or metric.file):
                raise ValueError(
                    f"metrics.{name}: with `duration_s` the program starts again and again, so Wattmark can "
                    "read neither a `file` nor a ladder. Remove one of them"
                )
        if self.duration_s and self.log_files:
            raise ValueError("log_files: with `duration_s` the program starts again and again. Remove one")
        if self.optional_window and not metrics:
            raise ValueError("optional_window: with no metric, the window is the result. Remove the key")
        if self.duration_s and self.stop_tells_length:
            raise ValueError("stop: with `duration_s` it cannot have a group named `seconds`. Give `start`")
