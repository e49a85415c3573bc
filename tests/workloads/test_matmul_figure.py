"""The matmul figure, from invented records."""

import itertools
from datetime import UTC, datetime
from pathlib import Path

import matplotlib as mpl
import pytest
from matplotlib.text import Text

from support.records import gpu_node, make_tables
from wattmark import paths
from wattmark.figures import matmul, style
from wattmark.figures.data import read_data
from wattmark.records.model import Absence, Check, Metric, Point, Power, Record, Window
from wattmark.records.store import Store

RATE = Metric(name="throughput", unit="TFLOP/s")
_years = itertools.count(2000)


def store(system, status="ok", windows=(), absent=(), **settings):
    settings = {"engine": "jax", "xla": True, "devices": 1, "device_kind": "gpu"} | settings
    point = Point(workload="matmul", kind="matmul", revision=1, settings=settings)
    record = Record(
        point=point, repeat=1, status=status, headline=RATE, effort="quick", node=gpu_node(1), device_ids="0",
        started_at=datetime(next(_years), 1, 1, tzinfo=UTC), windows=list(windows), absent=list(absent),
    )  # fmt: skip
    with Store(paths.RESULTS).draft(system, 1, point) as folder:
        Store(paths.RESULTS).publish(folder, record)


def window(precision, size, tflop_s, burst):
    return Window(
        params={"precision": precision, "variant": "plain", "size": size}
        | ({"burst": True} if burst else {}),
        metrics=[RATE.model_copy(update={"value": tflop_s})],
        check=Check(passed=True, detail="invented"),
        burst=burst,
        flags=["launch_bound"] * (size == 256),
        power=Power() if burst else Power(node_w=600, scope="gpu", gpus_in_use_w=600),
    )


def ladder(precision, peak, sizes=(256, 512, 1024, 2048, 4096, 8192, 16384)):
    bursts = [window(precision, size, peak * min(size / 4096, 1), True) for size in sizes]
    return [*bursts, window(precision, 8192, 0.85 * peak, False)]


def drawn():
    make_tables(repeats=1)
    with mpl.rc_context(style.RC):
        result = matmul.draw(read_data(Path("results"), "matmul"))
    return result.rows, " ".join(" ".join(text.get_text() for text in result.figure.findobj(Text)).split())


def test_sustained_is_set_against_its_own_burst_and_what_is_missing_is_named():
    too_big = Absence(params={"precision": "fp64", "size": 131072}, status="out_of_memory", reason="invented")
    store("a", windows=[*ladder("bf16", 800), *ladder("fp32", 50)], absent=[too_big])
    store("b", windows=ladder("fp32", 10, sizes=[256, 512]))
    store("b", "skipped", precision="bf16")
    store("c", "check_failed")
    rows, words = drawn()
    assert list(rows["share_of_burst"].dropna()) == pytest.approx([0.85, 0.85])
    for text in ("680 at 8192, 85%", "Not available: b (bf16).", "Out of memory: a (fp64).", "Failed: c."):
        assert text in words
    assert "8.50 at 8192" in words


def test_a_curve_never_joins_two_protocols():
    store("a", windows=ladder("fp32", 50))
    store("a", windows=ladder("fp32", 10, sizes=[4096, 8192]), env={"A": "1"})
    store("a", windows=[window("fp32", 8192, 30, False)], duration_s=60)
    rows, words = drawn()
    assert list(rows["median"].sort_values()) == [8.5, 10, 10]
    assert "6 more row(s)" in words


def test_with_no_number_it_says_so():
    store("a", "crashed")
    assert "No run on a real device has finished" in drawn()[1]
