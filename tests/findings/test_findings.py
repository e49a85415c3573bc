"""What is claimed, and above all what is not."""

import random
import re

import pytest

from support.cards import store_cards
from support.folder import command
from support.records import load_results, store_command, store_point, store_run
from support.stored import store_metrics
from wattmark.findings import all_findings

UNCLEAR = "No clear difference"
TIMES = "\N{MULTIPLICATION SIGN}"


def around(median):
    return [0.99 * median, median, 1.01 * median]


def found(topic=None, **config):
    return [finding for finding in all_findings(load_results(**config)) if topic in (None, finding.topic)]


def test_an_empty_study_has_no_findings():
    assert found() == []


def test_the_best_result_leads_and_says_what_it_is():
    store_point("a", around(400), power_w=200, scope="gpu")
    store_point("a", around(6096), precision="bf16", batch_size=256, power_w=600, scope="gpu")
    best, per_watt = found(systems={"a": {"label": "Node A"}})
    assert (best.headline, best.is_warning, per_watt.headline) == ("6,096 images/s", False, "10.2 images/s/W")
    assert best.text == (
        "ResNet-50 training on Node A reaches 6,096 images/s. It ran on 1 GPU (bf16, no XLA, batch 256, "
        "TensorFlow) at 600 W (GPU power only, with the idle GPUs). Its repeats span 6,035 to 6,157."
    )


@pytest.mark.parametrize(
    ("slow", "fast", "headline", "words"),
    [
        ([99, 100, 101], [147, 148, 149], "b: 48% faster", "b is 48% faster than a in ResNet-50 training."),
        ([99, 100, 150], [147, 148, 149], UNCLEAR, "inside the spread"),
        ([100, 100.1, 100.2], [101, 101.1, 101.2], UNCLEAR, "within the tolerance of 5%"),
        ([168, 189, 201], [205, 217, 282], UNCLEAR, "inside the spread"),
        ([168, 189, 201], [230, 240, 382], "b: 27% faster", "faster than"),
        ([99, 100, 101], [103, 104, 105], UNCLEAR, "the spread passes the tolerance"),
        ([100], [108], UNCLEAR, "a single run shows no spread"),
        ([99, 100, 101], [108], UNCLEAR, "a single run shows no spread"),
        ([100], [148], "b: 48% faster", "rests on single runs"),
    ],
)
def test_a_difference_is_claimed_only_outside_the_spread(slow, fast, headline, words):
    store_point("a", slow)
    store_point("b", fast)
    (finding,) = found("System against system")
    assert finding.headline == headline
    assert words in finding.text


def test_the_tolerance_is_the_studys():
    store_point("a", [99, 100, 101])
    store_point("b", [103, 104, 105])
    assert found("System against system", tolerance=2)[0].headline == "b: 4.0% faster"


def test_a_disturbed_system_is_not_called_slower():
    store_point("a", around(100), flags=["gpu_shared"])
    store_point("b", around(200))
    (finding,) = found("System against system")
    assert (finding.headline, finding.ratio) == (UNCLEAR, None)
    assert "another process on the GPU" in finding.text


@pytest.mark.parametrize(
    "unlike",
    [
        {"precision": "fp16"},
        {"devices": 2},
        {"mode": "inference"},
        {"device_kind": "cpu"},
        {"duration_s": 60},
    ],
)
def test_unlike_work_is_not_compared(unlike):
    store_point("a", around(100))
    store_point("b", around(300), **unlike)
    assert found("System against system") == []


def test_holds_of_two_lengths_are_not_compared_and_a_tuned_step_is_named():
    store_point("a", around(100), engine="jax", duration_s=3600)
    store_point("b", around(300), engine="jax", duration_s=60)
    assert found("System against system") == []
    store_point("b", around(200), engine="jax", duration_s=3600, tuned=True)
    (finding,) = found("System against system")
    assert (finding.ratio, "b (fp32, no XLA, batch 64, tuned code, JAX) gives 200" in finding.text) == (
        None,
        True,
    )


def test_what_a_log_does_not_state_is_said_and_gives_no_speed_up():
    for system, rate, stated in (("a", 100, {}), ("a", 40, {"precision": "fp32"}), ("b", 300, {})):
        store_metrics(system, "resnet50", {"throughput": (rate, "images/s")}, origin="imported", **stated)
    best, against = found()
    assert "precision not stated" in best.text
    assert "On 1 GPU (precision not stated), it gives 300 images/s" in against.text


def test_a_roof_of_zero_gives_no_share():
    metrics = {"peak_compute": (5, "GFLOP/s"), "nominal_compute": (0, "GFLOP/s")}
    store_metrics("a", "roofline", metrics, precision="fp32")
    assert found("Roofline")[0].headline == "5.00 GFLOP/s"


def test_systems_are_ranked_at_a_shared_batch_or_else_not_at_all():
    store_point("a", around(100))
    store_point("b", around(300), batch_size=256, engine="jax")
    (finding,) = found("System against system")
    assert (finding.headline, finding.ratio) == ("Not the same work", None)
    assert finding.text == (
        "ResNet-50 training on 1 GPU: a (fp32, no XLA, batch 64, TensorFlow) gives 100 images/s (99.0 to 101) "
        "and b (fp32, no XLA, batch 256, JAX) gives 300 images/s (297 to 303). "
        "They are not ranked, since they differ in “batch_size” and “engine”."
    )
    store_point("b", around(200))
    (finding,) = found("System against system")
    assert (finding.ratio, "batch 64, TensorFlow), it gives 200" in finding.text) == (2, True)


def test_two_commands_are_given_side_by_side_with_no_ratio():
    store_command("a", around(10), "./p_O0", "steps/s", power_w=100, devices=8)
    store_command("b", around(130), "./p_O3", "steps/s", power_w=100, devices=8)
    everything = found(systems={"a": {"price": 1000}, "b": {"price": 1000}})
    assert [finding for finding in everything if finding.ratio or "times" in finding.text] == []
    (finding,) = found("System against system")
    assert "a gives 10.0 steps/s (9.90 to 10.1) and b gives 130 steps/s" in finding.text
    assert finding.text.endswith("They are not ranked, since they differ in “command”.")


def test_a_system_that_did_other_work_is_not_left_out_in_silence():
    store_point("a", around(100))
    store_point("b", around(200))
    store_point("c", around(900), extra_args="--image_size=64")
    ranked, apart = found("System against system")
    assert (ranked.ratio, apart.ratio) == (2, None)
    assert [each.result.system.name for each in apart.evidence] == ["a", "c"]
    assert "differ in “extra_args”" in apart.text


@pytest.mark.parametrize(
    ("backend", "headline"), [("hip", f"b (HIP): 2.00{TIMES} as fast"), ("opencl", "Not the same work")]
)
def test_back_ends_are_paired_as_compare_pairs_them(backend, headline):
    store_point("a", around(100), workload="kde", backend="cuda")
    store_point("b", around(200), workload="kde", backend=backend)
    (finding,) = found("System against system")
    assert (finding.headline, "a (CUDA)" in finding.text) == (headline, True)


def test_of_two_envs_that_are_not_in_the_config_the_newest_is_quoted():
    store_point("a", around(900), env={"NCCL_ALGO": "Ring"})
    store_point("a", around(100), env={"NCCL_ALGO": "Tree"})
    store_point("b", around(200))
    best, against = found()
    assert (best.headline, against.headline) == ("200 images/s", f"b: 2.00{TIMES} as fast")
    assert "b is 2.00 times as fast as a" in against.text


def store_fleet(noise, seed, repeats=3, slow=None):
    generator = random.Random(seed)
    for index in range(48):
        median = 850 if index == slow else 1000
        store_point(f"node{index}", [median * generator.gauss(1, noise) for _ in range(repeats)])


@pytest.mark.parametrize(("noise", "repeats"), [(0.003, 3), (0.02, 3), (0.005, 1)])
def test_one_slow_system_of_48_is_named(noise, repeats):
    store_fleet(noise, seed=1, repeats=repeats, slow=17)
    (finding,) = found("System against system", repeats=repeats)
    assert finding.ratio == pytest.approx(1 / 0.85, rel=0.04)
    assert re.fullmatch(r"node17: 1[3-7]% slower", finding.headline)
    assert re.match(r"node17 is 1[3-7]% slower than node\d+ \(a typical system\).* it gives 8", finding.text)
    assert "Of 48 systems, node17 is clearly behind the best" in finding.text


@pytest.mark.parametrize(("noise", "seed"), [(0.02, 1), (0.02, 2), (0.05, 3), (0.05, 4)])
def test_the_noise_of_48_alike_systems_raises_no_alarm(noise, seed):
    store_fleet(noise, seed)
    (finding,) = found("System against system")
    assert (finding.headline, "48 systems show no clear" in finding.text) == (UNCLEAR, True)


def test_systems_in_two_groups_are_told_apart_though_the_best_two_are_alike():
    for system, median in (("a", 200), ("b", 201), ("c", 100), ("d", 101)):
        store_point(system, around(median))
    (finding,) = found("System against system")
    assert "c is 50% slower than b" in finding.text
    assert "c and d are clearly behind the best, b." in finding.text


def test_a_rate_for_each_gpu_counts_all_of_them():
    for devices in (1, 8):
        store_command("a", around(1000), "run", "tokens/s/GPU", devices=devices, power_w=500 * devices)
    by_topic = {finding.topic: finding for finding in found(systems={"a": {"price": 100_000}})}
    assert {topic: finding.headline for topic, finding in by_topic.items()} == {
        "solver": "1,000 tokens/s/GPU",
        "Per watt": "2.00 tokens/s/W",
        "Energy to solution": "0.500 J per token",
        "Scaling efficiency": "100.0%",
        "For 1,000 units of money": "80.0 tokens/s",
    }
    assert "on 8 GPUs" in by_topic["solver"].text


def test_a_metric_that_is_no_rate_or_time_has_no_scaling_efficiency():
    for devices in (1, 2):
        store_command("a", around(70 + devices), "run", "% accuracy", devices=devices)
    assert [finding.topic for finding in found()] == ["solver"]


@pytest.mark.parametrize(
    ("unit", "headline", "words"),
    [
        ("GF", "2.50 GF/W", "gives 2.50 GF/W"),
        ("TEPS", "2.50 TEPS/W", "gives 2.50 TEPS/W"),
        ("marks", "None for solver", "“marks” is not known as a rate"),
    ],
)
def test_there_is_a_result_per_watt_or_the_reason(unit, headline, words):
    store_command("a", around(500), "run", unit, power_w=200)
    (finding,) = found("Per watt")
    assert (finding.headline, words in finding.text) == (headline, True)


def test_per_watt_compares_like_scopes_only():
    store_point("a", around(100), power_w=400)
    store_point("b", around(100), power_w=100, scope="gpu")
    (alone,) = found("Per watt")
    assert alone.headline.endswith("images/s/W")
    store_point("c", around(100), power_w=200)
    (finding,) = found("Per watt")
    assert re.match("c does 2.00 times the work per watt of a .*with the idle GPUs of c and a", finding.text)


def test_efficiency_and_speed_ups_stay_within_a_series():
    store_point("a", around(100))
    others = ({"devices": 8}, 754.4), ({"precision": "fp16"}, 250), ({"xla": True}, 130)
    for setting, value in others:
        store_point("a", around(2 * value), series=2, **setting)
    assert {finding.topic for finding in found()} == {"ResNet-50 training"}
    store_point("a", around(200), series=2)
    assert {finding.topic: finding.headline for finding in found()} == {
        "ResNet-50 training": "1,509 images/s",
        "Scaling efficiency": "94.3%",
        "Precision": f"fp16: 2.50{TIMES} as fast",
        "XLA": "XLA: 30% faster",
    }


def test_scaling_within_the_spread_is_not_told_from_ideal():
    store_point("a", [206])
    store_point("a", [442], devices=2)
    (finding,) = found("Scaling efficiency")
    assert (finding.headline, "no clear difference from ideal" in finding.text) == ("107.3%", True)


def test_a_flag_does_not_make_poor_scaling_look_ideal():
    store_point("a", around(100))
    store_point("a", around(42), devices=2, flags=["cpu_load"])
    (finding,) = found("Scaling efficiency")
    assert finding.headline == "21.0%"
    assert "no clear difference" not in finding.text
    assert "other load on the CPU" in finding.text


def test_a_slowdown_is_not_called_a_speed_up():
    store_point("a", around(100))
    store_point("a", around(50), xla=True)
    assert "plain execution is 2.00 times as fast as XLA" in found("XLA")[0].text


def test_a_program_of_the_users_may_be_better_lower():
    for system, devices, seconds in (("a", 1, 80), ("a", 4, 25), ("b", 1, 120)):
        store_command(system, around(seconds), "run", "s", better="lower", devices=devices)
    best, against, scaling = found(workloads={"solver": command("run", unit="s", better="lower")})
    assert (best.headline, against.headline, scaling.headline) == (
        "25.0 s",
        f"a: 1.50{TIMES} as fast",
        "80.0%",
    )
    assert "a is 1.50 times as fast as b" in against.text


def test_a_result_of_zero_gives_no_ratio():
    for system, devices in (("a", 1), ("a", 2), ("b", 1)):
        store_command(system, [0, 0, 0], "run", "errors", better="lower", devices=devices)
    assert [finding.headline for finding in found()] == ["0 errors"]


def test_doubt_travels_and_some_results_are_never_highlighted():
    store_point("nan", around(9000), flags=["loss_not_finite"])
    store_point("split", around(8000), flags=["logical_devices"], device_kind="cpu", devices=2)
    store_point("desk", around(3), device_kind="cpu", flags=["thermal_throttling"])
    best, left_out = found(references="all")
    assert best.headline == "3.00 images/s"
    assert "desk (CPU)" in best.text
    assert best.text.endswith("Flagged: slowed by heat.")
    assert (left_out.is_warning, "1 of resnet50 on nan" in left_out.text) == (True, True)


def test_an_imported_result_says_so():
    store_metrics("old", "resnet50", {"throughput": (300, "images/s")}, origin="imported", mode="training")
    assert "old (imported) reaches 300 images/s" in found()[0].text


def test_failures_are_counted_and_running_out_of_memory_is_none():
    store_run("a", None, status="out_of_memory", batch_size=512)
    assert found() == []
    store_point("a", [None, None], status="crashed")
    store_run("a", None, status="timed_out", batch_size=32)
    (finding,) = found()
    assert (finding.headline, finding.is_warning) == ("2 points failed", True)
    assert "2 crashed and 1 ran out of time" in finding.text


@pytest.mark.parametrize("memory_precision", ["fp64", "fp32"])
def test_the_solver_is_set_against_the_roofs_of_its_own_series(memory_precision):
    kernel = {"backend": "cuda", "precision": "fp64", "origin": "imported"}  # so its nominal peaks stand
    solver = {
        "cell_updates": (1e10, "cells/s"),
        "flop_rate": (4000, "GFLOP/s"),
        "memory_rate": (2000, "GB/s"),
    }
    store_metrics("a", "detonation", solver, series=2, **kernel)

    def store_roofs(series):
        for what, unit, peak, nominal in (
            ("compute", "GFLOP/s", 27e3, 30e3),
            ("bandwidth", "GB/s", 3200, 4e3),
        ):
            metrics = {f"peak_{what}": (peak, unit), f"nominal_{what}": (nominal, unit)}
            own = kernel | ({"precision": memory_precision} if what == "bandwidth" else {})
            store_metrics("a", "roofline", metrics, series=series, variant=what, **own)

    store_roofs(series=1)
    assert "bound" not in found("Detonation", repeats=1)[0].text
    store_roofs(series=2)
    solved, roofs = found(repeats=1)
    assert (solved.headline, roofs.headline) == ("10.0 billion cells/s", "90% of nominal")
    assert "62% of its roofline bound" in solved.text
    assert re.search("3,200 GB/s from memory.*80% of nominal from memory", roofs.text)


@pytest.mark.parametrize(
    ("drops", "headline"),
    [([6, 7, 8], "7.0% drop"), ([-1, 7, 8], "No clear drop"), ([7], "No clear drop"), ([20], "20.0% drop")],
)
def test_an_endurance_drop_must_show_in_every_repeat(drops, headline):
    for drop in drops:
        store_metrics("a", "kde", {"rate": (5, "G pairs/s"), "drop": (drop, "%")}, duration_s=600)
    (finding,) = found("Endurance")
    assert (finding.headline, finding.is_warning) == (headline, headline != "No clear drop")


def test_a_slow_card_is_a_warning_and_a_fast_one_is_no_headline():
    for gpu, value in enumerate((100, 102, 80, 101)):
        for each in around(value):
            card = {"other_card": gpu} if gpu else {}
            store_metrics("a", "resnet50", {"throughput": (each, "images/s")}, device_ids=str(gpu), **card)
    best, slow = found()
    assert (best.headline, slow.headline, slow.is_warning) == ("100 images/s", "1 of 4 GPUs amiss", True)
    assert "GPU 2" in slow.text


def test_equally_slow_cards_are_named_as_a_group():
    store_cards("b", [70, 100, 70, 69])
    words = (
        "On b, the cards differ: GPU 1 gives 100 images/s, and GPUs 0, 2 and 3 give 69 to 70 images/s, "
        "typically 30.0% behind the best, on resnet50, 1 GPU, tensorflow, training, fp32, batch 64."
    )
    (finding,) = found("Each GPU")
    assert (finding.headline, finding.text, finding.is_warning) == ("The GPUs differ", words, True)


def test_prices_give_the_rate_for_the_money_and_the_bill():
    store_point("a", around(4000), devices=8, power_w=1800)
    store_point("b", around(3000), devices=8, power_w=2000)
    prices = {"systems": {"a": {"price": 100_000}, "b": {"price": 50_000}}, "electricity_price": 0.4}
    by_topic = {finding.topic: finding for finding in found(currency="EUR", **prices)}
    words = "b gives 1.50 times the rate for the money of a .* 60.0 images/s per 1,000 EUR"
    assert re.match(words, by_topic["For the price"].text)
    assert by_topic["Electricity for a million images"].headline == "0.0500 EUR"


def test_whole_nodes_compare_for_the_price_whatever_their_gpus():
    store_point("big", around(4000), devices=8)
    for rate in around(3000):
        store_metrics(
            "small",
            "resnet50",
            {"throughput": (rate, "images/s")},
            devices=4,
            mode="training",
            precision="fp32",
            engine="tensorflow",
            xla=False,
            batch_size=64,
        )
    (finding,) = found("For the price", systems={"big": {"price": 100_000}, "small": {"price": 50_000}})
    assert finding.headline == "small (4 GPUs): 50% better"
    assert "of big (8 GPUs) in ResNet-50 training. On whole nodes (fp32, no XLA," in finding.text
