"""Any program of the user's, with its numbers and its window taken from its output."""

import glob
import re
from collections.abc import Callable, Iterator

from wattmark.records.flags import WHOLE_COMMAND
from wattmark.records.model import Metric, Point, Record, Window
from wattmark.records.secrets import could_be
from wattmark.records.store import Run
from wattmark.records.units import Unit
from wattmark.workloads.base import (
    ENERGY,
    Defaults,
    Launch,
    Outcome,
    Place,
    Program,
    Role,
    Settings,
    Step,
    Target,
    Tool,
    Variant,
    Workload,
)
from wattmark.workloads.command.axes import Label, combinations
from wattmark.workloads.command.options import RESULT, WALL_TIME, WINDOW_TIME, CommandOptions
from wattmark.workloads.command.placeholders import Values, in_shell, in_text
from wattmark.workloads.command.reader import SLOWED_BY_TERMINAL, CommandReader, headline_name
from wattmark.workloads.command.rereading import read_again
from wattmark.workloads.command.run_files import RunFiles
from wattmark.workloads.command.shell import STARTED, has_pipe, shell_argv
from wattmark.workloads.endurance import held

_IN_THE_WAY = re.compile(r"file exists|already exists", re.IGNORECASE)


def _values(options: CommandOptions, settings: Settings, container: tuple[str, ...] = ()) -> Values:
    counts = {"devices": [str(settings["devices"])]} if "devices" in settings else {}
    if counts and options.spans_nodes:
        nodes = settings.get("nodes", 1)
        counts |= {"nodes": [str(nodes)], "devices_per_node": [str(settings["devices"] // nodes)]}
        counts |= {"container": list(container)}
    return counts | {axis.name: axis.values[settings[axis.name]] for axis in options.axes}


def _glob(pattern: str, values: Values) -> str:
    return in_text(pattern, {name: list(map(glob.escape, words)) for name, words in values.items()})


class Command(Workload[CommandOptions]):
    kind = "command"
    revision = 1
    title = "Your own program"
    description = "A program that the study's config names."
    metrics = (RESULT, WALL_TIME, WINDOW_TIME, ENERGY)
    roles = {
        "metric": Role.WORK,
        # Named values may differ from system to system: their names say that the work is the same.
        **dict.fromkeys(("start", "stop", "reading", "axes", "axis_values", "prepare"), Role.PROTOCOL),
        **Workload.roles,
    }
    vocabulary = ("problem", "parallel", "choice")
    reading_keys = ("metric", "reading", "axes")
    plots = ("scaling", "energy", "efficiency", "metrics", "axes", "per_watt", "trace")
    plots_module = "wattmark.workloads.command.plots"
    is_users_program = True
    options_model = CommandOptions

    def check_options(self, options: CommandOptions, defaults: Defaults) -> None:
        options.check()

    def variants(self, options: CommandOptions, defaults: Defaults, target: Target) -> Iterator[Variant]:
        shared = options.reading_settings | options.model_dump(
            include={"start", "stop", "prepare"}, exclude_none=True
        )
        for command in options.command:
            labels = {"variant": command} if len(options.command) > 1 else {}
            for chosen in combinations(options.axes):
                values = _values(options, chosen)
                own = {
                    "axis_values": {
                        name: words for name, words in values.items() if words != [str(chosen[name])]
                    },
                    "env": {name: in_text(text, values) for name, text in options.env.items()},
                }
                settings = {"command": command, **shared, **chosen}
                yield Variant(settings | {key: value for key, value in own.items() if value}, labels)

    def axis_values(self, options: CommandOptions) -> dict[str, list[Label]]:
        return {axis.name: list(axis.values) for axis in options.axes}

    def in_a_fleet(self, options: CommandOptions) -> CommandOptions:
        """Or a node could be given the number that another wrote."""
        if options.prepare:
            raise ValueError(
                "prepare: with `each_node`, one node would rebuild the program while another runs it. "
                "Build it beforehand, and remove the key"
            )
        if options.own_folder is False and (options.files or options.keep):
            raise ValueError(
                "own_folder: with `each_node`, all nodes would write the same files. Remove the key"
            )
        return options.model_copy(update={"own_folder": options.own_folder is not False})

    def sweeps_gpus(self, options: CommandOptions) -> bool:
        """A program that is not told the count would give a scaling curve of one and the same run."""
        if options.spans_nodes:
            return bool(options.placeholders_used & {"devices", "devices_per_node"})
        return bool(options.metric) or "devices" in options.placeholders_used

    def spans_nodes(self, options: CommandOptions, settings: Settings) -> bool:
        return options.spans_nodes

    def headline(self, options: CommandOptions) -> Metric:
        name = headline_name(options)
        metric = options.reading.metrics.get(name)
        unit = Unit.of(metric.unit, metric.better) if metric else Unit.of(WALL_TIME.unit)
        return Metric(name=name, unit=unit.text, better=unit.better)

    def configured_headline(self, options: CommandOptions, point: Point) -> Metric | None:
        """A stored command may have a mark where the config's has a secret."""
        command, pattern = (str(point.settings.get(key)) for key in ("command", "metric"))
        is_ours = options.metric and could_be(pattern, options.metric) and self._runs(options, command)
        unit = Unit.of(options.unit, options.better)
        return Metric(name=RESULT.name, unit=unit.text, better=unit.better) if is_ours else None

    @staticmethod
    def _runs(options: CommandOptions, stored_command: str) -> bool:
        return any(could_be(stored_command, command) for command in options.command)

    def is_judged(self, record: Record, window: Window) -> bool:
        """A program that prints only a ladder is judged by that, and not by how long it took."""
        return window.metrics[0].name != WALL_TIME.name or len(record.windows) == 1

    def take_words(self, settings: Settings) -> list[str]:
        settings.pop("metric", None)  # a pattern
        command = settings.pop("command", "")
        return [] if "{" in command and settings else [command]  # its axes say more than its placeholders

    def tool(self, options: CommandOptions, defaults: Defaults) -> Tool:
        return Tool("command")

    def program(self, options: CommandOptions, settings: Settings) -> Program:
        values, version = _values(options, settings), options.version

        def step(text: str | None, pattern: str | None = None) -> Step | None:
            script = in_shell(text or "", values)
            return Step(script, lambda shell: shell_argv(shell, script), STARTED, pattern) if text else None

        return Program(
            command=in_shell(settings["command"], values),
            env={name: in_text(text, values) for name, text in options.env.items()},
            inputs=tuple(_glob(pattern, values) for pattern in options.inputs),
            optional_inputs=tuple(_glob(pattern, values) for pattern in options.optional_inputs),
            prepare=step(options.prepare),
            version=step(version.command, version.pattern) if version else None,
            doubts=tuple(options.stray_placeholders()),
            build=", ".join(f"{name} {settings[name]}" for name in options.build_axes),
        )

    def reading_for(self, options: CommandOptions, point: Point) -> Settings | None:
        settings = point.settings
        has_window = all(
            could_be(str(settings.get(key)), str(getattr(options, key))) for key in ("start", "stop")
        )
        axes = settings.get("axes")
        has_axes = (axes.keys() if isinstance(axes, dict) else set()) == options.sweep.keys()
        is_ours = has_window and has_axes and self._runs(options, str(settings.get("command")))
        return options.reading_settings if is_ours else None

    def read_again(self, options: CommandOptions, run: Run) -> Outcome | None:
        return read_again(options, run)

    def settle(
        self, settings: Settings, target: Target, earlier: list[Window], run: Callable[[Settings], Outcome]
    ) -> Outcome:
        outcome = run(settings)
        if outcome.status == "crashed" and _IN_THE_WAY.search(outcome.reason or ""):
            outcome = run(settings := settings | {"is_in_the_way": True})
        # Only a run on a terminal shows whether a buffer would delay the window's lines too much.
        return run(settings | {"is_buffered": True}) if outcome.reason == SLOWED_BY_TERMINAL else outcome

    def launch(self, options: CommandOptions, settings: Settings, place: Place) -> Launch:
        return held(lambda: self._launch_once(options, settings, place), settings, place)

    def _launch_once(self, options: CommandOptions, settings: Settings, place: Place) -> Launch:
        program, values = self.program(options, settings), _values(options, settings)
        has_window = bool(options.start or options.stop)
        needs_terminal = has_window and not settings.get("is_buffered")
        if not has_window:
            flags = [WHOLE_COMMAND]
        else:
            flags = ["piped_window"] if has_pipe(program.command) or not needs_terminal else []
        files = RunFiles(
            place,
            bool(settings.get("is_in_the_way")) if options.own_folder is None else options.own_folder,
            {file: _glob(file, values) for file in options.files},
            [_glob(pattern, values) for pattern in options.keep],
        )
        reader = CommandReader(options, flags, needs_terminal, files)
        # Workers get PYTHONUNBUFFERED=1, which costs a Python program two system calls a line.
        stays_unbuffered = needs_terminal or "PYTHONUNBUFFERED" in settings.get("env", {})
        script = in_shell(settings["command"], _values(options, settings, place.container))
        return Launch(
            shell_argv(place.shell, script, needs_terminal, files.own_folder),
            reader,
            ({} if stays_unbuffered else {"PYTHONUNBUFFERED": ""}) | program.env,
            is_lost=reader.is_lost,
            around=files.around_the_run,
        )


WORKLOAD = Command()
