"""A program's axes: the points that they make, and how their values reach it."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from program_support import measure, records, script, study_of

from support.folder import StudyFolder
from support.records import gpu_node
from wattmark.errors import UserError
from wattmark.study.loading import load_study
from wattmark.study.points import expand
from wattmark.tables.cost import COST_COLUMNS
from wattmark.tables.measurements import REFERENCE_COLUMNS, RUN_COLUMNS, SUMMARY_COLUMNS
from wattmark.tables.peers import CARD_COLUMNS
from wattmark.workloads.command.axes import TAKEN
from wattmark.workloads.command.placeholders import in_shell

RATE = {"speed": {"pattern": r"rate (\S+)", "unit": "steps/s"}}


def points(workload):
    study = study_of(workload)
    return expand(study, "box", study.systems["box"], None)


def typed(text):
    Path("config.yaml").write_text(f"systems: {{box: }}\nworkloads:\n  job:\n{text}")
    study = load_study()
    return expand(study, "box", study.systems["box"], None)


def test_every_combination_is_measured_and_each_axis_is_a_column():
    script("gcc build", "echo rate $(($1 * $2 * OMP_NUM_THREADS))")
    script("clang", "echo rate $((2 * $1 * $2 * OMP_NUM_THREADS))")
    sweep = {"ranks": [1, 2], "size": [10], "threads": 3, "build": {"gcc": "./gcc build", "clang": "./clang"}}
    workload = {"command": "{build} {ranks} {size}", "sweep": sweep, "env": {"OMP_NUM_THREADS": "{threads}"}}
    results = measure(workload | {"metrics": RATE}, systems={"box": {"env": {"OMP_NUM_THREADS": 64}}})
    for table, column in (("summary", "median"), ("runs", "value")):
        rows = StudyFolder.table(table, metric="speed")
        found = {(row["build"], row["ranks"], row["size"], row["threads"]): row[column] for row in rows}
        assert found == {
            ("gcc", "1", "10", "3"): "30",
            ("gcc", "2", "10", "3"): "60",
            ("clang", "1", "10", "3"): "60",
            ("clang", "2", "10", "3"): "120",
        }
    assert len(results.current) == 4
    assert results.current[0].axes == {
        "ranks": "parallel",
        "size": "problem",
        "threads": "parallel",
        "build": "choice",
    }


def test_a_new_value_measures_only_itself():
    measure({"command": "echo rate {size}", "sweep": {"size": [1]}, "metrics": RATE})
    measure({"command": "echo rate {size}", "sweep": {"size": [2, 1]}, "metrics": RATE})
    assert [record.point.settings["size"] for record in records()] == [1, 2]


def test_values_stay_as_they_were_typed():
    found = typed("    command: echo {x}\n    sweep:\n      x: [1.10, 010, 1e6, no, 1:30, 12]\n")
    assert [each.program.command for each in found] == [
        f"echo {x}" for x in ("1.10", "010", "1e6", "no", "1:30", "12")
    ]


def test_a_named_value_may_be_several_words_or_none():
    found = typed(
        "    command: lmp {style} -in x\n    sweep:\n      style: {plain: , tuned: [-sf, opt], odd: a b}\n"
    )
    assert [each.program.command for each in found] == ["lmp  -in x", "lmp -sf opt -in x", "lmp 'a b' -in x"]


@pytest.mark.parametrize(
    "values",
    [
        *("{1, 2, 4}", "{1..4}", "{gcc, clang}", "{gcc:./a, clang:./b}"),
        *("1, 2, 4", "1,2", "[1 2 4]", "0.1 0.2", "gcc, clang", "(1, 2)", "|\n        1\n        2"),
        *("1-4", "[1-4]", "1..4", "1:4", "range(1, 4)"),
    ],
)
def test_several_values_in_another_notation_are_not_taken_for_one_or_for_none(values):
    with pytest.raises(UserError, match=r"job\.sweep\.x: .*\[1, 2, 4\]"):
        typed(f"    command: solver {{x}}\n    sweep:\n      x: {values}\n")


@pytest.mark.parametrize(
    ("values", "words"),
    [("[0-3, 0-7]", ["0-3", "0-7"]), ("{only: '0-3'}", ["0-3"]), ("1e-6", ["1e-6"]), ("{plain: []}", [""])],
)
def test_a_value_may_look_like_a_range(values, words):
    found = typed(f"    command: solver {{x}}\n    sweep:\n      x: {values}\n")
    assert [each.program.command for each in found] == [f"solver {word}" for word in words]


def test_an_unquoted_placeholder_in_env_is_a_placeholder():
    (found,) = typed("    command: solver\n    sweep: {threads: 4}\n    env: {OMP_NUM_THREADS: {threads}}\n")
    assert found.program.env == {"OMP_NUM_THREADS": "4"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.sampled_from(list("a '\"$`\\;|&(){}*#!\n<é-x")), min_size=1, max_size=8))
def test_a_value_is_text_in_any_quoting(value):
    places = ["{x}", "'{x}'", '"{x}"', '"$(printf %s. {x})"', "\\'{x}"]
    command = "# it's {x}\nprintf '%s\\0' " + " ".join(places)
    printed = subprocess.run(
        ["bash", "-c", in_shell(command, {"x": [value]})], capture_output=True, text=True
    )
    assert printed.stdout.split("\0")[:-1] == [value, value, value, f"{value}.", f"'{value}"]


def test_the_shells_and_awks_braces_keep_working():
    command = "N={size}; echo {a,b} ${N} | awk '{print} {n++} END {print \"rate\", $3 * {size}}'"
    (result,) = measure({"command": command, "sweep": {"size": 3}, "metrics": RATE}).current
    assert result.value.median == 9


def test_a_value_that_a_spreadsheet_would_run_stays_text():
    measure({"command": "echo rate 1 {x}", "sweep": {"x": ["=1+1"]}, "metrics": RATE})
    assert ",'=1+1" in Path("results/summary.csv").read_text()


def test_a_secret_in_a_workloads_env_reaches_no_file():
    token = "hf_" + "Zq8Xw3Lp0Rt7" * 3
    workload = {
        "command": 'echo rate 1 "$HF_TOKEN" | tee out',
        "env": {"HF_TOKEN": token},
        "keep": "out",
        "prepare": "echo $HF_TOKEN",
        "version": "echo 1 $HF_TOKEN",
    }
    measure(workload | {"metrics": {"speed": {"pattern": r"rate (\S+)", "file": "out"}}})
    stored = [path for path in Path("results").rglob("*") if path.is_file()]
    assert {"out", "log.txt"} <= {path.name for path in stored}
    assert [path for path in stored if token.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("sweep", "role"),
    [
        ({"np": [1, 2]}, "parallel"),
        ({"omp_threads": [1, 2]}, "parallel"),
        ({"n": ["4K", "1M"]}, "problem"),
        ({"scale": {"small": 10, "large": 20}}, "problem"),
        ({"deck": ["in.lj", "in.eam"]}, "problem"),
        ({"compiler": ["gcc", "clang"]}, "choice"),
    ],
)
def test_what_an_axis_is_taken_for_unless_the_config_says(sweep, role):
    (name,) = sweep
    workload = {"command": f"solver {{{name}}}", "sweep": sweep}
    assert points(workload)[0].point.settings["axes"] == {name: role}
    assert points(workload | {"roles": {name: "choice"}})[0].point.settings["axes"] == {name: "choice"}


@pytest.mark.parametrize(
    ("workload", "said"),
    [
        ({"command": "a {size} {rnaks}", "sweep": {"size": 1}}, "job.command: no axis defines {rnaks}"),
        ({"command": "a {size}", "sweep": {"size": 1}, "env": {"N": "{n}"}}, "job.env: no axis defines {n}"),
        ({"command": "a '{szie}'", "sweep": {"size": 1}}, "job.sweep.size: {size} is not in `command`"),
        ({"command": "a {size}", "sweep": {"size": []}}, "job.sweep.size: an empty axis"),
        ({"command": "a {size}", "sweep": {"size": [[1, 2]]}}, "plain values"),
        ({"command": "a {gpus}", "sweep": {"gpus": [1]}}, "{devices}"),
        ({"command": "a {median}", "sweep": {"median": [1]}}, "my_median"),
        ({"command": "a {ranks}", "sweep": {"ranks": [0]}}, "roles: {ranks: choice}"),
        ({"command": "a {x}", "sweep": {"x": 1}, "roles": {"y": "choice"}}, "job.roles.y"),
        ({"command": "cat <<E\n{x}\nE", "sweep": {"x": "$(id)"}}, "cannot be kept as text"),
        ({"command": "a", "env": {"CUDA_VISIBLE_DEVICES": 0}}, "system's `env`"),
        ({"command": "a", "metrics": {"energy": "x"}}, "own_energy"),
        ({"command": "a", "metrics": {"m": r"(\d+) (\S+)"}}, "several groups"),
        ({"command": "a", "metrics": {"m": {"patern": "x"}}}, "Did you mean `pattern`?"),
        ({"command": "a", "metrics": {"m": "x"}, "unit": "s"}, "job.unit: it describes `metric`"),
        ({"command": "a", "metrics": {"m": "x"}, "headline": "n"}, "one of m, wall_time"),
        ({"command": "a", "metrics": {"m": {"pattern": "x", "file": "f"}}, "duration_s": 5}, "`duration_s`"),
        ({"command": "a", "metrics": {"pattern": "x", "unit": "s"}}, "needs a name first"),
        ({"command": "a", "reject": "ERROR\nNaN\n"}, "write a list"),
        ({"command": "a", "expect": "[  PASSED  ]"}, r"Write '\[  PASSED  \]'"),
        ({"command": "a", "keep": "../x"}, "outside the folder"),
        ({"command": "a", "recipe": "nothing"}, "neither a recipe nor a file"),
        ({"metrics": {"m": "x"}}, "job.command: missing"),
    ],
)
def test_a_mistake_is_named(workload, said):
    with pytest.raises(UserError) as error:
        study_of(workload)
    assert said in str(error.value)


def test_an_oversized_sweep_is_refused_before_it_is_built():
    sweep = {name: list(range(100)) for name in "abcdef"}
    with pytest.raises(UserError, match="more than 10,000 runs"):
        points({"command": " ".join(f"{{{name}}}" for name in sweep), "sweep": sweep})


def test_no_axis_can_take_the_place_of_a_column_that_means_something_else():
    columns = {*RUN_COLUMNS, *SUMMARY_COLUMNS, *REFERENCE_COLUMNS, *COST_COLUMNS, *CARD_COLUMNS}
    assert columns - TAKEN == {"mode", "precision", "batch_size", "nodes"}


def test_the_short_form_keeps_its_points():
    (planned,) = points({"command": "./a {devices}", "metric": "r (.*)", "unit": "s", "start": "go"})
    settings = {
        "command": "./a {devices}",
        "metric": "r (.*)",
        "start": "go",
        "device_kind": "gpu",
        "devices": 1,
    }
    assert json.dumps(planned.point.settings, sort_keys=True) == json.dumps(settings, sort_keys=True)


@pytest.mark.parametrize(
    ("workload", "system", "counts"),
    [
        ({"command": "xhpl", "recipe": "hpl"}, {}, [4]),
        ({"command": "solver {devices}"}, {}, [1, 2, 4]),
        ({"command": "solver", "env": {"GPUS": "{devices}"}}, {}, [1, 2, 4]),
        ({"command": "solver", "gpus": [1, 4]}, {}, [1, 4]),
        ({"command": "solver"}, {"gpus": [1, 2]}, [1, 2]),
        ({"command": "solver", "metric": r"rate (\S+)"}, {}, [1, 2, 4]),
    ],
)
def test_a_program_that_is_not_told_the_gpu_count_runs_once_on_them_all(workload, system, counts):
    study = study_of(workload, systems={"box": system})
    assert [each.devices for each in expand(study, "box", study.systems["box"], gpu_node(4))] == counts


def test_a_secret_that_is_typed_into_a_command_or_a_step_reaches_no_file():
    secrets = ["hf_" + "Zq8Xw3Lp0Rt7" * 3, "hunter2hunter2", "opensesame9"]
    workload = {
        "command": "echo {login}",
        "sweep": {"login": {"ours": ["--token", secrets[0]]}},
        "prepare": f"DB_PASSWORD={secrets[1]} env | grep DB_; exit 0",
        "version": f"echo v1 --password={secrets[2]}",
    }
    assert measure(workload).current[0].value
    stored = b"".join(path.read_bytes() for path in Path("results").rglob("*") if path.is_file())
    assert [secret for secret in secrets if secret.encode() in stored] == []


@pytest.mark.parametrize("value", ["./lib:$LD_LIBRARY_PATH", "~/lib", "${HOME}/lib"])
def test_a_path_in_env_that_only_a_shell_would_expand_is_refused(value):
    with pytest.raises(UserError, match="no shell reads `env`"):
        study_of({"command": "true", "env": {"LD_LIBRARY_PATH": value}})
