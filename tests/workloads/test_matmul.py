"""matmul: its check, its cases, its ladder on an invented device, and the real engines."""

from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

from support.needs import need
from support.records import gpu_node
from support.runs import sweep
from support.workers import assert_metrics_as_declared
from wattmark.errors import UserError
from wattmark.records.model import Window
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.worker import driver, events, memory
from wattmark.worker.driver import Timed
from wattmark.worker.engines import engines
from wattmark.worker.errors import WrongAnswerError
from wattmark.workloads.base import Defaults, Target
from wattmark.workloads.matmul import benchmark, definition
from wattmark.workloads.matmul.declaration import Matmul, MatmulOptions

SIZE = 600


def rounded(values, mantissa_bits):
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(np.ldexp(fraction, mantissa_bits + 1)), exponent - mantissa_bits - 1)


def product_rows(mantissa_bits=52, inner=SIZE):
    given = definition.inputs(SIZE)
    blocks = (given.left_block, given.right_block)
    left, right = (rounded(np.resize(block, (SIZE, SIZE)), mantissa_bits) for block in blocks)
    return left[definition.sampled_rows(SIZE), :inner] @ right[:inner]


def check(rows, precision, variant="plain"):
    return definition.check_rows(rows, definition.inputs(SIZE), variant, precision)


@pytest.mark.parametrize(
    ("precision", "own_bits", "fewer_bits"),
    [("fp64", 52, 23), ("fp32", 23, 10), ("tf32", 10, 6), ("fp16", 10, 7), ("bf16", 7, 3)],
)
def test_a_shorter_mantissa_fails_as_tf32_does_for_fp32(precision, own_bits, fewer_bits):
    assert "16 rows within" in check(product_rows(own_bits), precision)
    with pytest.raises(WrongAnswerError, match=f"{precision} allows"):
        check(product_rows(fewer_bits), precision)


def test_missing_work_fails_even_in_bf16():
    plain, bias = product_rows(), definition.inputs(SIZE).bias
    check(np.maximum(plain + bias, 0), "bf16", "dense")
    unwritten, not_a_number = plain.copy(), plain.copy()
    unwritten[-1, -8:], not_a_number[3, 3] = 0, np.nan
    wrong = [(rows, "plain") for rows in (unwritten, not_a_number, product_rows(inner=SIZE - 1))]
    for rows, variant in [*wrong, (np.maximum(plain, 0), "dense"), (plain + bias, "dense")]:
        with pytest.raises(WrongAnswerError):
            check(rows, "bf16", variant)


def variants(options=None, architecture="sm_90", **study):
    checked = checked_study({"workloads": {"matmul": options}, **study})
    planned = expand(checked, "a", System(), gpu_node(8, architecture=architecture))
    assert {each.devices for each in planned} == {1}
    return [each.variant for each in planned]


@pytest.mark.parametrize("effort", ["quick", "full"])
def test_one_process_has_every_burst_and_then_a_sustained_window_for_each_precision(effort):
    (only,) = variants({"variant": "plain"}, effort=effort)
    cases = only.settings["cases"]
    assert all(case["burst"] for case in cases[:-5])
    assert cases[-5:] == [
        {"precision": name, "variant": "plain", "size": 8192}
        for name in ("fp64", "fp32", "tf32", "fp16", "bf16")
    ]
    assert all(case | {"burst": True} in cases for case in cases[-5:])
    assert only.settings["window_s"] == {"quick": 2.1, "full": 10}[effort]


def test_what_cannot_run_is_skipped_with_the_reason():
    *skipped, kept = variants(architecture="sm_70")
    assert [each.settings["precision"] for each in skipped if "Ampere" in each.skip_reason] == [
        "tf32",
        "bf16",
    ]
    assert {case["precision"] for case in kept.settings["cases"]} == {"fp64", "fp32", "fp16"}
    assert "tf_cnn_benchmarks has no matmul" in variants(engine="tf_cnn_benchmarks")[0].skip_reason
    assert variants({"engine": "jax"}, engine="tf_cnn_benchmarks")[0].skip_reason is None


@pytest.mark.parametrize(
    ("architecture", "engine", "words"),
    [
        *((name, "pytorch", None) for name in ("sm_89", "sm_90", "gfx942")),
        *((name, "pytorch", "has no fp8") for name in ("sm_80", "gfx90a")),
        ("sm_90", "jax", "`engine: pytorch`"),
    ],
)
def test_fp8_runs_where_the_gpu_and_the_engine_have_it(architecture, engine, words):
    target = Target(True, "amd" if "gfx" in architecture else "nvidia", architecture)
    (asked,) = Matmul().variants(MatmulOptions(precision="fp8"), Defaults("quick", engine), target)
    assert words in asked.skip_reason if words else asked.skip_reason is None
    *_, usual = Matmul().variants(MatmulOptions(), Defaults("quick", engine), target)
    assert any(case["precision"] == "fp8" for case in usual.settings["cases"]) == (words is None)


def test_endurance_holds_each_precision_in_a_run_of_its_own():
    held = variants({"duration_s": 60, "precision": ["fp32", "bf16"]})
    assert [[case["size"] for case in each.settings["cases"]] for each in held] == [[8192], [8192]]


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"size": 10**9}, "size"),
        ({"size": 1}, "size"),
        ({"gpus": 2}, "gpus"),
        ({"engine": "tf_cnn_benchmarks"}, "engine"),
        ({"steps": 5, "window_s": 3}, "window_s"),
        ({"steps": 5, "duration_s": 30}, "duration_s"),
    ],
)
def test_a_bad_option_is_named(options, key):
    with pytest.raises(UserError, match=f"matmul.{key}"):
        variants(options)


def on_invented_gpu(tflop_s, memory_gb=80, earlier=(), error=0, **options):
    """The windows and the absent cases of one fp32 run."""
    reports, monkeypatch = [], pytest.MonkeyPatch()

    def product(given, precision, variant):
        def time_window(pacer, settings, burst, warm_up_s):
            return Timed(0, 10 * (2 * given.size - 1) * given.size**2 / tflop_s / 1e12, 10, burst=burst)

        monkeypatch.setattr(driver, "time_window", time_window)
        rows = definition.reference_rows(given, variant) * (1 + error)
        return SimpleNamespace(step=None, wait=None, rows=lambda _: rows)

    monkeypatch.setattr(definition, "BLOCK_ROWS", 3)
    monkeypatch.setattr(definition, "inputs", definition.inputs.__wrapped__)
    monkeypatch.setattr(benchmark, "open_port", lambda *_: SimpleNamespace(versions={}, product=product))
    monkeypatch.setattr(events, "report", lambda event, **content: reports.append((event, content)))
    target = Target(True, "nvidia", "sm_90", int(memory_gb * 1e9))
    (variant,) = Matmul().variants(
        MatmulOptions(precision="fp32", **options), Defaults("quick", "jax"), target
    )
    try:
        Matmul().settle(variant.settings | {"device_kind": "gpu"}, target, list(earlier), benchmark.run)
    finally:
        monkeypatch.undo()
    windows = [Window(**content) for event, content in reports if event == "window"]
    return windows, [content for event, content in reports if event == "absent"]


@pytest.mark.parametrize(
    ("tflop_s", "memory_gb", "top", "main"), [(50, 80, 16384, 8192), (1, 80, 4096, 8192), (50, 2, 8192, 4096)]
)
def test_the_ladder_fits_time_and_memory(tflop_s, memory_gb, top, main):
    windows, absent = on_invented_gpu(tflop_s, memory_gb)
    assert ([window.params["size"] for window in windows[-2:]], absent) == ([top, main], [])
    assert [window.metrics[0].value for window in windows] == pytest.approx([tflop_s] * len(windows))
    assert_metrics_as_declared("matmul", windows)


@pytest.mark.parametrize("later_tflop_s", [0.01, 100])
def test_later_repeats_have_the_first_ones_cases(later_tflop_s):
    first, _ = on_invented_gpu(1)
    later, _ = on_invented_gpu(later_tflop_s, earlier=first)
    assert [window.params for window in later] == [window.params for window in first]


def test_a_forced_size_is_timed_however_slow_or_is_out_of_memory():
    windows, absent = on_invented_gpu(0.001, size=[4096, 8192, 131072])
    assert [window.params["size"] for window in windows] == [4096, 8192] * 2
    assert {(case["params"]["size"], case["status"]) for case in absent} == {(131072, "out_of_memory")}


def test_a_wrong_product_ends_the_run():
    with pytest.raises(WrongAnswerError):
        on_invented_gpu(50, error=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "xla", "variants"),
    [
        ("jax", True, ["plain", "dense"]),
        ("tensorflow", False, ["plain"]),
        ("tensorflow", True, ["dense"]),
        ("pytorch", False, ["plain", "dense"]),
    ],
)
def test_an_engine_computes_in_each_precision(engine, xla, variants):
    need(find_spec(engines()[engine].package), engine)
    options = {"engine": engine, "xla": xla, "variant": variants, "size": 300, "window_s": 0.01}
    (record,) = sweep(options | {"precision": ["fp64", "fp32", "fp16", "bf16"]}, name="matmul")
    assert (record.status, len(record.windows)) == ("ok", 8 * len(variants)), record.reason
    # The errors show that no precision was computed in a longer one either.
    least = {"fp64": 0, "fp32": 1e-8, "fp16": 1e-4, "bf16": 1e-3}
    for window in record.windows:
        assert float(window.check.detail.split()[3]) >= least[window.params["precision"]]
        assert window.burst == ("burst" in window.params)


@pytest.mark.slow
def test_a_size_past_the_hosts_memory_is_recorded_and_never_allocated():
    need(find_spec("jax"), "jax")
    need(memory.free_host_bytes() < definition.needed_bytes(131072, "fp64", "cpu"), "a smaller host")
    (record,) = sweep({"engine": "jax", "precision": "fp64", "size": [64, 131072], "steps": 2}, name="matmul")
    assert [(window.params["size"], window.steps) for window in record.windows if not window.burst] == [
        (64, 2)
    ]
    assert {(case.status, "has room for" in case.reason) for case in record.absent} == {
        ("out_of_memory", True)
    }
