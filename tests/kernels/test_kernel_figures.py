import itertools

import pytest

from support.cases import store_cases
from support.plots import column, plot, plots, words
from support.records import load_results, store_point
from wattmark.plots.catalogue import plots_of
from wattmark.records.model import Metric

KERNELS = ["roofline", "kde", "histogram", "rayleigh", "binning"]
BURST = {"burst": True}


def roofline_cases(scale):
    for precision, item_bytes, share in (("fp32", 4, 1), ("fp64", 8, 0.5), ("int32", 4, 0.5)):
        gb_s, peak, unit = (
            800 * scale**0.7,
            14_000 * scale * share,
            "GIOP/s" if precision == "int32" else "GFLOP/s",
        )
        case = {"precision": precision}
        roofs = [("peak_bandwidth", "GB/s", gb_s), ("nominal_bandwidth", "GB/s", gb_s / 0.9)]
        yield case | {"variant": "bandwidth", "multiply_adds": 0}, roofs, {}
        roofs = [("peak_compute", unit, peak), ("nominal_compute", unit, peak / 0.95)]
        yield case | {"variant": "compute", "multiply_adds": 2048}, roofs, {}
        for k in (0, *(2**power for power in range(12))):
            intensity = (2 * k + 1) / item_bytes
            rate = (peak**-4 + (gb_s * intensity) ** -4) ** -0.25
            yield (
                case | {"variant": "curve", "multiply_adds": k},
                [("rate", unit, rate), ("intensity", "", intensity)],
                BURST,
            )


def store_kernels(system_count):
    for index, backend in [*((index, "cuda") for index in range(system_count)), (0, "opencl")]:
        scale, system = (1 + 0.5 * index) * (0.9 if backend == "opencl" else 1), f"system{index}"

        def rates(value, scale=scale):
            return [
                ("rate", "G things/s", value * scale),
                ("per_nominal", "M things/s per GFLOP/s", value / scale**0.3),
            ]

        flagged = {"flags": ["above_nominal"] * (index == 1)}
        ways = [{"variant": name} for name in ("host_copy", "simple", "update")]
        ways += [{"variant": "sort", "block": 2**power} for power in range(5, 10)]
        ways += [{"variant": "host", "device_kind": "cpu", "backend": "c"}]
        cases = {
            "roofline": roofline_cases(scale),
            "kde": [({"precision": name, "size": 2**18, "points": 2**16}, rates(value), {}) for name, value in (("fp32", 900), ("fp64", 150))],
            "rayleigh": [({"size": 2**18, "frequencies": 2**15}, rates(200), flagged)],
            "histogram": [
                ({"variant": name, "size": 2**28, "bins": bins}, rates(200 if name == "shared" else bins**0.4), flagged | BURST if bins != 1024 else {})
                for name, bins in itertools.product(("global", "shared"), (4, 64, 1024, 8192))
            ],
            "binning": [
                (way | {"size": size, "width": width}, rates(0.1 if "host" in way["variant"] else width + place), {} if size > 64_000 else BURST)
                for size, width in ((4_096_000, 3.8), (64_000, 3.8), (64_000, 1.12))
                for place, way in enumerate(ways)
            ],
        }  # fmt: skip
        for workload, own in cases.items():
            store_cases(system, workload, list(own), backend=backend)


def test_systems_and_back_ends_stand_side_by_side_with_their_flags():
    store_kernels(2)
    drawn = {each.stem: each for each in plots_of(load_results())}
    text = words(drawn["roofline-roofline"])
    assert set(column(drawn["roofline-roofline"], "label")) == {
        "system0, CUDA",
        "system0, OpenCL",
        "system1, CUDA",
    }
    assert "14,000 (95%), 800 GB/s, ridge 17.5" in text
    assert "GIOP/s" in text
    assert "system1, CUDA: faster than the memory's nominal" in words(drawn["histogram-rates"])
    assert [len(curve.points) for curve in drawn["histogram-rates"].panels[0].curves] == [4, 4, 4]
    on_host = {row["label"] for row in drawn["binning-rates"].rows if row["variant"] == "host"}
    assert on_host == {"system0 (CPU), C", "system1 (CPU), C"}
    assert len(drawn["binning-rates"].panels) == 3
    assert "sorted blocks, block 512" in words(drawn["binning-rates"])
    assert "M things/s per GFLOP/s" in words(drawn["kde-per_nominal"])
    assert {"GB/s/W", "GFLOP/s/W"} <= set(words(drawn["roofline-per_watt"]).split())


@pytest.mark.parametrize("workload", KERNELS)
def test_with_no_number_there_is_no_figure(workload):
    store_point(
        "a", [None], workload=workload, status="skipped", headline=Metric(name="rate", unit=""), backend="hip"
    )
    assert plots(workload) == {}


def test_endurance_states_the_drop():
    metrics = [
        ("rate", "G pairs/s", 95),
        ("at_start", "G pairs/s", 100),
        ("at_end", "G pairs/s", 90),
        ("drop", "%", 10),
    ]
    progress = {"progress": [(second, 101 - second) for second in range(1, 11)]}
    cases = [({"precision": "fp32", "size": 9, "points": 9}, metrics, progress)]
    store_cases("a", "kde", cases, backend="cuda", duration_s=10)
    drawn = plot("endurance", "kde")
    assert "First third 100, last 90.0: drop of 10.0%" in words(drawn)
    assert set(column(drawn, "quantity")) >= {"result", "power_w", "temperature_c", "clock_mhz"}


def test_a_system_that_was_only_held_stands_beside_the_others():
    cases = [({"precision": "fp32", "size": 9, "points": 9}, [("rate", "G pairs/s", 95)], {})]
    store_cases("a", "kde", cases, backend="cuda")
    for system in "ab":
        store_cases(system, "kde", cases, backend="cuda", duration_s=10)
    (panel,) = plot("rates", "kde").panels
    assert [bar.name for bar in panel.bars] == ["a, CUDA", "b, CUDA, held for 10 s"]


def test_the_roofline_names_a_size_of_the_users_and_prefers_the_fitted_one():
    sized = [(case | {"size": 5000}, *rest) for case, *rest in roofline_cases(2)]
    store_cases("a", "roofline", sized, backend="cuda")
    store_cases("b", "roofline", [*sized, *roofline_cases(1)], backend="cuda")
    key = [entry.text for entry in plot("roofline", "roofline").panels[1].key]
    assert key == [
        "a, CUDA: 28,000 (95%), 1,300 GB/s, ridge 21.5, size 5,000",
        "b, CUDA: 14,000 (95%), 800 GB/s, ridge 17.5",
    ]
