"""The overview and the few findings: what is said of a difference, and when no cause is."""

import shutil

import pytest

from support.answers import store_decoding, store_limits, store_result, store_training, store_two_gpus
from support.needs import recording
from support.plots import words
from support.records import load_results, store_command, store_point
from support.sweeps import store_builds
from wattmark import paths
from wattmark.errors import UserError
from wattmark.findings import all_findings, findings
from wattmark.plots.overview import overview
from wattmark.report.headlines import Headlines
from wattmark.results.results import Results
from wattmark.study.loading import load_study
from wattmark.workflow.closing import findings_text, results_text

OLD_FIRST = {"systems": {"old": {}, "new": {}}}


def rows(*columns, results=None, part="workload", **config):
    found = overview(results or load_results(**OLD_FIRST | config)).rows
    cells = ([row.get(column) for column in columns] for row in found if row["part"] == part)
    return [tuple(round(cell, 2) if isinstance(cell, float) else cell for cell in row) for row in cells]


def test_work_is_sorted_by_its_gain_beside_the_limits_that_explain_it():
    store_two_gpus()
    assert rows("work", "speed_ratio", "energy_ratio", "likely_limit") == [
        ("Language model decode", 1.5, 0.8, "memory"),
        ("Language model decode", 1.5, 0.8, "memory"),
        ("Language model training", 1.2, 0.83, ""),
        ("Matrix multiplication", 1, 1, "arithmetic"),
    ]
    assert rows("work", "speed_ratio", part="limit") == [("fp32 arithmetic", 1), ("Memory bandwidth", 1.5)]
    assert rows("speed_ratio_min", "speed_ratio_max")[0] == (1.49, 1.52)


def test_a_few_findings_name_the_work_the_winner_the_size_and_the_limit():
    store_two_gpus()
    found = findings(load_results(**OLD_FIRST))
    assert [finding.title for finding in found] == [
        "new is 20% faster than old in Language model training, on 17% less energy",
        "new has 1.50 times the memory bandwidth of old, and the same arithmetic",
        "new is 50% faster than old in Language model decode, on 20% less energy",
        "Work that arithmetic limits runs no faster or slower on new than on old",
        "Some work runs at the power limit of old and new",
    ]
    assert all(finding.text.startswith(f"{finding.title}. ") for finding in found)
    training, _, decode, *_ = found
    assert ("lies between" in training.text, "likely limit" in training.text) == (True, False)
    assert "new ran at its power limit." in training.text
    assert "The likely limit is memory, since it follows the measured memory bandwidth (+50%)." in decode.text


def test_a_finding_names_the_model_that_it_is_about():
    for system, speed in (("old", 1), ("new", 2)):
        store_training(system, 50_000 * speed)
        store_training(system, 7000 * speed**2, model="8b")
    (finding,) = (each for each in findings(load_results()) if each.ratio)
    assert "(bf16, batch 8, 1b model, sequence 2048, tuned code, PyTorch)" in finding.text
    assert "In 1 other setting, the difference is +300%." in finding.text
    assert ["8b model" in setting for (setting,) in rows("setting")] == [True, False]


def test_the_config_chooses_the_baseline():
    store_two_gpus()
    assert rows("system", "baseline", "speed_ratio", baseline="new")[-1] == ("old", "new", 0.67)
    assert "elsewhere, shares no work" in words(overview(load_results(baseline="elsewhere")))
    with pytest.raises(
        UserError, match=r"baseline: the study has no system named 'NEW'\. Did you mean `new`"
    ):
        load_results(baseline="NEW", **OLD_FIRST)


def test_among_several_systems_the_best_is_set_against_the_baseline():
    for system, rate in (("a", 100), ("b", 150), ("c", 300)):
        store_point(system, [rate] * 3)
    assert findings(load_results())[0].title == "c is 3.00 times as fast as a in ResNet-50 training"
    assert (
        findings(load_results(baseline="b"))[0].title == "c is 2.00 times as fast as b in ResNet-50 training"
    )


@pytest.mark.parametrize(
    ("limits", "gain"),
    [
        (None, 1.5),  # no limit was measured
        ({"gb_s": 4500, "matrix_tflop_s": 900}, 1.5),  # the matrix units gained as much as the memory
        ({"gb_s": 4500, "matrix_tflop_s": None}, 1.5),  # and they might have
        ({"gb_s": 4500}, 1.2),  # it follows neither
        ({"gb_s": 4500}, 1),  # anything may stay level
        ({"gb_s": 4500, "flags": ["gpu_shared"]}, 1.5),  # the memory's gain is in doubt
    ],
)
def test_no_cause_is_claimed_that_was_not_measured(limits, gain):
    if limits:
        store_limits("old", flags=limits.get("flags", ()))
        store_limits("new", **limits)
    store_decoding("old", 8000)
    store_decoding("new", 8000 * gain)
    assert ("Language model decode", "") in rows("work", "likely_limit")
    told = (each.text for each in all_findings(load_results()) if "Language model" in each.text)
    assert [text for text in told if "likely limit" in text or "limits" in text] == []


def test_a_declared_limit_is_named_only_where_the_results_follow_it():
    for system, gain in (("old", 1), ("new", 1.5)):
        store_limits(system, gb_s=3000 * gain, matrix_tflop_s=None)
        for variant, rate in (("shared", 400 * gain), ("global", 12)):
            store_result(system, "histogram", {"rate": (rate, "G events/s")}, backend="cuda", variant=variant)
    assert rows("setting", "likely_limit") == [
        ("1 GPU, shared memory", "memory"),
        ("1 GPU, global memory", ""),
    ]


def test_idle_gpus_and_other_scopes_do_not_decide_the_energy():
    store_training("old", 100, watts=600, gpus=8)
    store_training("new", 100, watts=600)
    store_decoding("old", 100, watts=600, gpus=8, devices=8, scope="cpu+gpu")
    store_decoding("new", 200, watts=600, gpus=8, devices=8)
    assert rows("energy_ratio", "power_scope") == [(0.5, "gpus_in_use"), (1, "gpus_in_use")]


def test_a_time_is_turned_into_a_speed_and_other_work_is_named_as_left_out():
    for system, seconds, command in (("old", 30, "run"), ("new", 20, "run"), ("odd", 1, "run --small")):
        store_command(system, [seconds] * 3, command, "s", better="lower")
    assert rows("system", "speed_ratio", "energy_ratio") == [("new", 1.5, None)]
    assert "Not compared, for want of the same work on the baseline and another system: odd." in words(
        overview(load_results(**OLD_FIRST))
    )


def test_one_system_is_set_against_its_own_limits():
    store_training("old", 50_000)
    assert rows("share_pct", "remark") == [(40, "50,000 tokens/s at 500 W; limit: nominal peak arithmetic")]
    store_limits("old")
    store_decoding("old", 700, batch=1)
    # Llama 3.2 1B has 1.236 billion weights. A token takes 2.505 GB to decode, and 7.82 GFLOP to
    # train: 6 for each weight, and 6 x 16 layers x 2048 wide x 2048 tokens for the causal half of attention.
    assert rows("work", "share_pct") == [
        ("Language model training", pytest.approx(100 * 50_000 * 7.82e9 / 600e12, abs=0.1)),
        ("Language model decode", pytest.approx(100 * 700 * 2.505 / 3000, abs=0.1)),
        ("Matrix multiplication", None),
    ]
    assert "Language model training comes nearest to a limit of old" in [
        f.title for f in findings(load_results())
    ]


def store_histogram(system, rate, backend="cuda"):
    store_result(system, "histogram", {"rate": (rate, "G events/s")}, backend=backend, variant="shared")


def said(**config):
    return " ".join(each.text for each in all_findings(load_results(**OLD_FIRST | config)))


@pytest.mark.parametrize("matrix_tflop_s", [900, None])
def test_the_vector_units_do_not_speak_for_the_matrix_units(matrix_tflop_s):
    store_limits("old")
    store_limits("new", gb_s=4500, matrix_tflop_s=matrix_tflop_s)
    for system in ("old", "new"):
        store_result(system, "kde", {"rate": (100, "G pairs/s")}, backend="cuda", precision="fp32")
    assert "memory bandwidth of old, and the same vector arithmetic." in said()
    assert ("Some work that arithmetic limits" in said()) == bool(matrix_tflop_s)


def test_level_limits_are_named():
    store_limits("old")
    store_limits("new", matrix_tflop_s=900)
    assert "new shows no clear difference from old in vector arithmetic and memory bandwidth." in said()


@pytest.mark.parametrize(
    ("unit", "matrix_tflop_s", "is_named"),
    [("steps/s", 600, True), ("steps/s", 900, False), ("%", 600, False)],
)
def test_a_programs_limit_is_named_only_for_a_speed_that_follows_no_other(unit, matrix_tflop_s, is_named):
    store_limits("old")
    store_limits("new", gb_s=4500, matrix_tflop_s=matrix_tflop_s)
    for system, value in (("old", 40), ("new", 60)):
        store_command(system, [value] * 3, "run", unit)
    assert ("The likely limit is memory" in said()) == is_named


def test_a_disturbed_limit_explains_nothing_and_its_flag_names_its_system():
    store_limits("old", gb_s=2000, flags=["gpu_shared"])
    store_limits("new")
    store_histogram("old", 450)
    store_histogram("new", 675)
    text = said(baseline="new")
    assert ("likely limit" in text, "the baseline had" in text) == (False, False)
    assert "Flagged: another process on the GPU (old)." in text


@pytest.mark.parametrize(("percent", "is_nearest"), [(100, True), (102, True), (320, False)])
def test_a_share_over_100_percent_is_explained(percent, is_nearest):
    store_limits("old")
    store_training("old", 50_000)
    store_histogram("old", 7.5 * percent)
    assert f"That is {percent}% of the measured memory bandwidth." in said()
    for text in (said(), words(overview(load_results()))):
        assert ("Over 100% means" in text) == (percent > 100)
    assert ("Histogram comes nearest" in said()) == is_nearest


def test_systems_that_share_no_work_share_no_finding_and_no_power_scope():
    store_training("old", 100)
    store_training("new", 100, model="8b", scope="cpu+gpu")
    assert "comes nearest" not in said()
    assert [remark.split("; ")[1] for (remark,) in rows("remark")] == [
        "(GPU power only)",
        "(CPU and GPU power)",
    ]


def test_idle_gpus_on_one_side_are_named_in_the_claim_and_the_report_says_what_its_energy_covers():
    store_training("old", 100, watts=600, gpus=8)
    store_training("new", 100, watts=600)
    assert "new does 2.17 times the work per watt of old (with 7 idle GPUs) in" in said()
    assert "Energy is from the power of the GPUs in use." in Headlines(load_results()).table().note


def test_the_usual_baseline_is_one_that_shares_a_workload():
    for system in "abc":
        store_limits(system, matrix_tflop_s=None)
    store_training("b", 100)
    store_training("c", 150)
    assert rows("system", "baseline", "speed_ratio", results=load_results()) == [("c", "b", 1.5)]


def test_rows_name_their_back_ends_where_there_are_several():
    for backend, gain in (("cuda", 1.5), ("opencl", 1.2)):
        store_histogram("old", 400, backend)
        store_histogram("new", 400 * gain, backend)
    assert rows("setting") == [("1 GPU, shared memory, CUDA",), ("1 GPU, shared memory, OpenCL",)]


def test_the_console_names_the_model_and_leaves_out_no_warning():
    store_two_gpus()
    store_histogram("old", 400)
    store_histogram("new", 600)
    store_point("new", [1], flags=["loss_not_finite"])
    assert "did not train" in findings_text(load_results())
    assert "llm, training, bf16, 1b model" in results_text(load_results())


def test_one_systems_builds_are_set_against_the_first():
    assert rows("work", "speed_ratio", "energy_ratio", results=store_builds()) == [
        ("job: build O3 against O0", round(276 / 146 / (17 / 128), 2), round(17 / 276, 2))
    ]


def test_the_real_h200_is_explained_by_its_memory():
    shutil.copytree(recording("two-gpus"), ".", dirs_exist_ok=True)
    results = Results.load(load_study(), paths.RESULTS)
    found = findings(results)
    assert [finding.title for finding in found[:4]] == [
        "H200 is 19% faster than H100 SXM in ResNet-50 training, on 13% less energy",
        "H200 has 1.46 times the memory bandwidth of H100 SXM, and the same arithmetic",
        "H200 is 43% faster than H100 SXM in Histogram, on 15% less energy",
        "Work that arithmetic limits runs no faster or slower on H200 than on H100 SXM",
    ]
    assert len(found) == 6
    drawn = rows("work", "speed_ratio", "likely_limit", results=results)
    assert drawn[:2] == [("Histogram", 1.43, "memory"), ("ResNet-50 training", 1.19, "")]
