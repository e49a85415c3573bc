import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from support.folder import REPOSITORY, command
from support.records import gpu_node
from wattmark.errors import UserError
from wattmark.study import placement
from wattmark.study.config import System
from wattmark.study.loading import checked_study, load_study
from wattmark.study.points import expand
from wattmark.study.schema import config_schema
from wattmark.workloads.base import Options
from wattmark.workloads.registry import built_in
from wattmark.workloads.resnet50 import original

SOLVER = "{command: x, metric: y"
ORIGINAL = "engine: tf_cnn_benchmarks\nworkloads: {resnet50: {benchmark_path: x, "


def load(text, **overrides):
    Path("config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_study(overrides=overrides)


def points(config, node, *keys):
    study = checked_study(config)
    name, system = next(iter((study.systems or {"this": System()}).items()))
    planned = expand(study, name, system, node)
    return [tuple(p.point.settings.get(key) for key in keys) for p in planned] if keys else planned


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat: 3", "repeat: unknown key. Did you mean `repeats`?"),
        ("Effort: full", "Effort: unknown key. Did you mean `effort`?"),
        ("systems: {slurm: {slurm: {partiton: a}}}", "systems.slurm.slurm.partiton: unknown key. Did you mean `partition`?"),
        ("workloads: {resnet50: {batchsize: 3}}", "workloads.resnet50.batchsize: unknown key. Did you mean `batch_size`?"),
        ("workloads: {resnet: {}}", "workloads.resnet: no such built-in workload, and no `command` to run. Did you mean `resnet50`?"),
        ("workloads: {a: {comand: x, metric: y}}", "workloads.a.comand: unknown key. Did you mean `command`?"),
        ("workloads: {a: {command: x, unit: s}}", "workloads.a.unit: it describes `metric`"),
        ("workloads: [resnet50]", "It should be a section"),
        ("poster:\n  colour: #AA2B46", "poster.colour: YAML takes # for a comment. Write '#AA2B46', in quotes."),
        ("repeats: three", "repeats: 'three' will not do. It should be a whole number."),
        ("repeats: true", "It should be a whole number"),
        ("repeats: 0", "It should be greater than or equal to 1"),
        ("effort: fast", "It should be 'quick' or 'full'"),
        ("repeats: 1\neffort: full\nrepeats: 2", "repeats: given twice, on lines 1 and 3"),
        ("systems:\n  a: {}\n  a: {}", "a: given twice"),
        ("systems: {a: {}, A: {}}", "differ only in case"),
        ("workloads: {}", "workloads: it is empty"),
        ("workloads: {resnet50: []}", "workloads.resnet50: it should be a section"),
        ("workloads: {resnet50: {batch_size: []}}", "workloads.resnet50.batch_size: an empty list sweeps nothing"),
        ("workloads: {resnet50: {batch_size: [64, big]}}", "batch_size: 'big' is no batch size"),
        ("workloads: {resnet50: {steps: 3, window_s: 3}}", "window_s: `steps` is set too"),
        ("workloads: {resnet50: [{container: a}, {container: b}]}", "different copies of tensorflow"),
        ("systems: {a: {gpus: []}}", "systems.a.gpus: an empty list"),
        ("systems: {a: {gpus: 1, cpu_devices: 1}}", "systems.a: it has both"),
        ("systems: {../up: {}}", "'../up' is no safe folder name"),
        ("systems: {figures: {}}", "would collide"),
        ("workloads: {'a b': {}}", "'a b' is no safe folder name"),
        ("systems: {a: {env: {'X;rm': b}}}", "is not a variable name"),
        ("systems: {a: {match: {gpu: '('}}}", "systems.a.match.gpu: '(' is not a regular expression"),
        ("systems: {a: {container_flags: \"'\"}}", "systems.a.container_flags: no closing quotation"),
        ("systems: {a: {workloads: {resnet5: {}}}}", "systems.a.workloads.resnet5: the study has no such workload"),
        ("systems: {a: {workloads: {resnet50: {xla: 7}}}}", "systems.a.workloads.resnet50.xla: '7' will not do"),
        ("workloads: {a: {command: x, metric: '(a)(b)'}}", "several groups"),
        (f"workloads: {{a: {SOLVER}, timeout_s: inf}}}}", "timeout_s"),
        ("engine: tf_cnn_benchmarks", "workloads.resnet50.benchmark_path: missing"),
        (ORIGINAL + "steps: 10}}", "Give 11 or more"),
        (ORIGINAL + "extra_args: --nouse_fp16}}", "Use the `precision` key"),
        (ORIGINAL + "extra_args: [--trace_file, x]}}", "in one string"),
        ("a:\n\tb: 1", "Indent with spaces"),
        ("effort: full\nrepeats:\N{NO-BREAK SPACE}3", "line 2: a no-break space"),
        ("repeats:3", "a space after each colon"),
        ("systems: {a: {label: é}}".encode("cp1252"), "Save it as UTF-8"),
        ("#" * 1_000_001, "is no config"),
    ],
    ids=lambda value: str(value)[:40],
)  # fmt: skip
def test_a_wrong_config_names_the_key_and_the_fix(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding):
    study = load("repeats: 2 \r\n\r\nsystems:\r\n  a:\r\n    label: Zürich\r\n".encode(encoding))
    assert (study.repeats, study.systems["a"].label) == (2, "Zürich")


def test_text_is_kept_as_typed():
    system = load("systems: {2080: {label: 1.10, env: {A: 010, B: no, C: 1:30, D: }}}").systems["2080"]
    assert (system.label, system.env) == ("1.10", {"A": "010", "B": "no", "C": "1:30", "D": ""})


def test_every_key_is_optional():
    assert load("") == load("# nothing\nworkloads:\nrepeats:") == load_study([REPOSITORY / "config.yaml"])
    assert load("systems:\n  a:\n    env:\n    workloads:\n").systems == {"a": System()}


def test_the_command_line_goes_on_top():
    study = load(
        "workloads: {resnet50: {steps: 7}}",
        only="a, b",
        rerun=2080,
        workloads={"resnet50": {"batch_size": "8"}},
    )
    assert (study.only, study.rerun) == (["a", "b"], ["2080"])
    assert points({"workloads": study.workloads}, gpu_node(0), "steps", "batch_size") == [(7, 8)]


ONLY_RESNET = {"workloads": {"resnet50": None}}


def test_the_default_resnet50():
    keys = ("precision", "batch_size", "devices")
    assert points(ONLY_RESNET, gpu_node(0), *keys) == [("fp32", 2, 1), ("fp32", 4, 1)]
    for architecture, half in (("sm_90", "bf16"), ("sm_70", "fp16")):
        expected = [
            (*variant, n) for variant in (("fp32", 64), (half, 64), (half, 256)) for n in (1, 2, 4, 6)
        ]
        assert points(ONLY_RESNET, gpu_node(6, architecture=architecture), *keys) == expected


def test_full_effort():
    planned = points(
        {"effort": "full", **ONLY_RESNET},
        gpu_node(3),
        "mode",
        "precision",
        "xla",
        "batch_size",
        "devices",
        "steps",
    )
    assert [len(set(axis)) for axis in zip(*planned, strict=True)] == [2, 4, 2, 2, 3, 1]
    assert ("inference", "tf32", False, "auto", 3, 500) in planned


def test_axes_that_mean_nothing_here_collapse():
    config = {"engine": "jax", "workloads": {"resnet50": {"batch_size": [4, "auto"], "xla": [False, True]}}}
    assert points(config, gpu_node(0), "batch_size", "xla") == [(4, True)]


@pytest.mark.parametrize(
    ("node", "skipped"),
    [
        (gpu_node(0), {"tf32"}),
        (gpu_node(1, architecture="sm_75"), {"tf32", "bf16"}),
        (gpu_node(1, architecture="sm_100"), set()),
        (gpu_node(1, architecture="gfx906", vendor="amd"), {"tf32", "bf16"}),
        (gpu_node(1, architecture="gfx90a", vendor="amd"), {"tf32"}),
    ],
)
def test_a_precision_that_the_device_lacks_is_skipped(node, skipped):
    planned = points({"workloads": {"resnet50": {"precision": ["fp32", "tf32", "fp16", "bf16"]}}}, node)
    assert {p.point.settings["precision"] for p in planned if p.variant.skip_reason} == skipped


def test_only_what_affects_the_measurement_names_a_point():
    def key(system=None, **options):
        return points({"workloads": {"a": command("x") | options}, "systems": {"s": system}}, gpu_node(0))[
            0
        ].point.key

    assert key() == key({"label": "L", "slurm": {"qos": "q"}}, timeout_s=5, unit="u", better="lower")
    assert len({key(), key({"env": {"A": "1"}}), key({"setup": "x"}), key(command="y"), key(start="s")}) == 5


def test_a_huge_sweep_is_refused_before_it_is_built():
    options = {
        "batch_size": list(range(1, 60_000)),
        "extra_args": [f"--a {n}" for n in range(5000)],
        "benchmark_path": "x",
    }
    with pytest.raises(UserError, match="more than 10,000 runs"):
        points({"engine": "tf_cnn_benchmarks", "workloads": {"resnet50": options}}, gpu_node(8))


@pytest.mark.parametrize(
    ("system", "others", "only", "with_slurm", "where"),
    [
        ({}, 0, "", False, "here"),
        ({}, 1, "", False, "elsewhere"),
        ({}, 1, "a", False, "here"),
        ({"match": {"gpu": "v100"}}, 1, "", False, "here"),
        ({"match": {"gpu": "V100"}}, 1, "b", False, "elsewhere"),
        ({"match": {"gpu": "H100"}}, 0, "a", False, "elsewhere"),
        ({"match": {"gpu": "V100", "host": "node*"}}, 0, "", False, "here"),
        ({"match": {"gpu": "V100", "host": "gpu*"}}, 0, "", False, "elsewhere"),
        ({"slurm": {}, "match": {"gpu": "H100"}}, 1, "", True, "slurm"),
        ({"slurm": {}}, 1, "", False, "elsewhere"),
        ({"match": {"gpu": "V100"}}, 1, "", True, "here"),
    ],
)
def test_where_a_system_is_measured(system, others, only, with_slurm, where):
    study = checked_study({"only": only, "systems": {"a": system} | ({"b": {}} if others else {})})
    assert placement.place(study, "a", study.systems["a"], gpu_node(1, "Tesla V100"), with_slurm)[0] == where


def test_the_default_system_is_named_after_its_hardware():
    xeon = gpu_node(0).model_copy(update={"cpu_model": "Intel(R) Xeon(R) Gold 6230 CPU @ 2.10GHz"})
    assert placement.hardware_name(xeon) == "cpu-intel-xeon-gold-6230"
    assert placement.hardware_name(gpu_node(1, "NVIDIA H100 80GB HBM3")) == "h100-80gb-hbm3"


def test_the_2020_study_has_its_whole_protocol():
    study = load_study([REPOSITORY / "studies/isc20.yaml"])
    expected = {"gtx1080ti": (64, 5), "rtx2080ti": (64, 5), "v100": (256, 5), "mi50": (256, 100)}
    assert (list(study.systems), study.repeats) == (list(expected), 3)
    for name, (batch, warmup) in expected.items():
        every = expand(study, name, study.systems[name], gpu_node(8))
        assert [planned.devices for planned in every if planned.entry.name == "detonation"] == [*range(1, 9)]
        settings = [planned.point.settings for planned in every if planned.entry.name == "resnet50"]
        variants = [(1, "fp32", True), (1, "fp16", False), (1, "fp16", True)]
        assert [(s["devices"], s["precision"], s["xla"]) for s in settings] == [
            (n, "fp32", False) for n in range(1, 9)
        ] + variants
        flags = " ".join(original.arguments(settings[0]))
        assert f"--batch_size {batch} " in flags
        assert flags.endswith(f"--num_warmup_batches {warmup} --num_batches 500")


def test_the_schema_agrees_with_the_models():
    schema = json.loads((REPOSITORY / "studies/schema.json").read_text())
    assert schema == config_schema()
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    examples = REPOSITORY.glob("examples/*/config.yaml")
    for path in [REPOSITORY / "config.yaml", *REPOSITORY.glob("studies/*.yaml"), *examples]:
        load_study([path])
        validator.validate(yaml.safe_load(path.read_text()))
    for page in REPOSITORY.glob("docs/*.md"):
        for example in map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)):
            if example.keys() & {"workloads", "systems"}:
                validator.validate(example)
    with pytest.raises(jsonschema.ValidationError):
        validator.validate({"workloads": {"resnet50": {"batchsize": 3}}})


def test_conda_pins_what_make_pins():
    pins = set((REPOSITORY / "envs/constraints.txt").read_text().splitlines())
    pins |= set((REPOSITORY / "envs/pytorch.txt").read_text().splitlines())
    for path in REPOSITORY.glob("envs/*.yaml"):
        packages = yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]
        assert {re.sub(r"\[.*\]|;.*", "", package) for package in packages} <= pins


EVERY_KEY = """
workloads:
  resnet50: {engine: jax, mode: training, batch_size: 8, precision: bf16, xla: true, warmup_steps: 1, steps: 2,
    tuned: false}
  llm: {engine: pytorch, model: 8b, mode: training, batch_size: auto, sequence_length: 512, precision: fp16, tuned: false,
    sharded: true, xla: false, warmup_steps: 1, steps: 2}
  cifar10: {engine: jax, mode: inference, batch_size: 8, precision: fp16, xla: true, warmup_steps: 1, steps: 2}
  matmul: {engine: tensorflow, size: 512, variant: dense, precision: fp64, xla: false, warmup_steps: 1, steps: 2}
  roofline: {backend: cuda, precision: int32, variant: curve, multiply_adds: [0, 8], size: 1_000_000, window_s: 1.5}
  kde: {backend: cuda, precision: fp64, size: 100, points: 10, duration_s: 60}
  rayleigh: {backend: opencl, size: 100, frequencies: 10, timeout_s: 9}
  histogram: {backend: cuda, variant: shared, bins: 10, size: 100}
  binning: {backend: cuda, variant: sort, size: 9000, width: 2.5, block: 128, packing: 0.3, capacity: 64}
  burn_in: {engine: pytorch, precision: fp16, size: 4096, memory_percent: 80, xla: , warmup_steps: , steps: }
  interconnect: {backend: cuda, methods: mapped, size_mib: 64, ladder: false}
  collectives: {engine: pytorch, collective: all_to_all, size_mib: 64, ladder: false, ranks_per_gpu: 2, xla: false,
    warmup_steps: 1, steps: 2}
  detonation: {backend: cuda, precision: fp32, cells: 1024x362, scaling: weak, physics_cells: 192x68, courant: 0.5,
    subdomains_per_device: 2, steps_per_exchange: 4, plenum_atm: 9.5, plenum_k: 310, throat_share: 0.25, exhaust_bar: 0.9}
"""


def test_every_key_of_a_built_in_workload_can_be_typed():
    study = load(EVERY_KEY)
    shared = {*Options.model_fields, "window_s", "benchmark_path", "extra_args"}
    for name, workload in built_in().items():
        assert workload.options_model.model_fields.keys() - shared <= study.workloads[name].keys()
    assert len(expand(study, "a", System(), gpu_node(1))) == len(built_in())
