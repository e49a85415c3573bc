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
from wattmark.results.results import Results
from wattmark.study.loading import load_study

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
    # Llama 3.2 1B has 1.236 billion weights. A token takes 8.22 GFLOP to train, and 2.505 GB to decode.
    assert rows("work", "share_pct") == [
        ("Language model training", pytest.approx(100 * 50_000 * 8.22e9 / 600e12, abs=0.1)),
        ("Language model decode", pytest.approx(100 * 700 * 2.505 / 3000, abs=0.1)),
        ("Matrix multiplication", None),
    ]
    assert "Language model training comes nearest to a limit of old" in [
        f.title for f in findings(load_results())
    ]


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
