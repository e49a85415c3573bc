import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.fleets import around, concerns, config, judged, node_of, store_fleet, store_node, verdicts
from support.folder import REPOSITORY, command
from support.simulation import slow_node_states, sound_fleet_states
from wattmark import paths
from wattmark.errors import UserError
from wattmark.records.store import Store
from wattmark.study.loading import checked_study, load_study
from wattmark.study.points import expand

WRONG = ("check_failed", "Rank 1 of 2: GPU 1 gave different results for the same product, in 1 place(s).")
CRASH = ("crashed", "Exit status 1.")
SPEED = "fleet: solver, 2 GPUs"


def limited(hosts="gpu01", **rule):
    return config(hosts, accept=[{"workload": "solver"} | rule])


@pytest.mark.parametrize(
    ("values", "rule", "verdict"),
    [
        ((96.1, 96.2, 96.3), {"min": 100}, "fail"),  # 3.8% short, which is inside the fleet's tolerance
        ((99.97, 99.98, 99.99), {"min": 100}, "fail"),
        ((100, 100, 101), {"min": 100}, "pass"),
        ((99.9, 104, 105), {"min": 100}, "undecided"),
        ((90, 91, 100), {"min": 100}, "undecided"),
        ((101, 102), {"min": 100}, "undecided"),
        ((9, 10, 10), {"max": 10}, "pass"),
        ((11, 12, 13), {"min": 5, "max": 10}, "fail"),
        ((470e3, 471e3, 472e3), {"min": "480,000.0"}, "fail"),
        ((481e3, 482e3, 483e3), {"min": "480 000", "where": {"gpus": "2"}}, "pass"),
    ],
)
def test_a_limit_is_a_limit(values, rule, verdict):
    store_node(content := limited(**rule), "gpu01", values)
    assert judged(content).nodes[0].verdict == verdict


@pytest.mark.parametrize(("flag", "median"), [("gpu_shared", 90), ("loss_not_finite", 110)])
def test_a_doubtful_result_decides_no_limit(flag, median):
    store_node(content := limited(min=100), "gpu01", flags=[flag], **around(median))
    assert verdicts(content) == {"gpu01": "undecided"}


@pytest.mark.parametrize(
    ("power", "rule", "verdict"),
    [
        ({}, {}, "not_measured"),
        ({"node_w": 700, "scope": "gpu", "whole_node_w": 1000, "whole_node_meter": "acpi"}, {}, "pass"),
        ({"node_w": 700, "scope": "gpu", "whole_node_w": 1001, "whole_node_meter": "acpi"}, {}, "fail"),
        ({"node_w": 700, "scope": "gpu", "whole_node_meter": "acpi"}, {}, "not_measured"),
        ({"node_w": 900, "scope": "cpu+gpu"}, {}, "not_measured"),  # the fans and supplies come on top
        ({"node_w": 1001, "scope": "gpu"}, {}, "fail"),
        ({"node_w": 900, "scope": "cpu+gpu"}, {"power_scope": "cpu+gpu"}, "pass"),
        ({"node_w": 900, "scope": "gpu"}, {"power_scope": "cpu+gpu"}, "not_measured"),
        ({"node_w": 1200, "scope": "cpu+gpu", "gpus_in_use_w": 1000}, {"power_scope": "gpu"}, "pass"),
        ({"node_w": 1200, "scope": "cpu+gpu"}, {"power_scope": "gpu"}, "not_measured"),
    ],
)
def test_a_part_of_the_power_never_passes_for_the_whole(power, rule, verdict):
    store_node(content := limited(max_power_w=1000, **rule), "gpu01", power=power)
    assert judged(content).checks[0].gravest("gpu01")[0].verdict == verdict


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            {"where": {"gpus": 8}},
            "rule 1 matches no result of h100. No result has gpus: 8. Those measured have 2",
        ),
        ({"where": {"gpu": 2}}, "no setting `gpu`. Did you mean `gpus`"),
        ({"metric": "speed"}, "no metric `speed`"),
        ({"workload": "solvr"}, "accept.workload: .* Did you mean `solver`"),
        ({"system": "h200"}, "accept.system: .* none named 'h200'"),
        ({"min": None}, "has no limit"),
        ({"min": "480.000"}, "ambiguous"),
        ({"min": 5, "max": 4}, "`min` above its `max`"),
    ],
)
def test_a_rule_that_can_hold_nothing_is_an_error(rule, message):
    store_node(limited(min=1), "gpu01")
    with pytest.raises(UserError, match=message):
        judged(limited(**{"min": 1} | rule))


def test_a_rule_for_work_that_has_not_run_yet_waits_for_it():
    store_fleet(config(), 4)
    later = config(workloads={"solver": command("solve", gpus=2), "next": command("next")})
    content = later | {"accept": [{"workload": "next", "min": 1}]}
    assert set(verdicts(content).values()) == {"not_measured"}
    assert concerns(content, "gpu01").keys() == {"limit: next, minimum", "runs: next"}


@pytest.mark.parametrize(
    ("medians", "wanted"),
    [
        ((100, 100, 96, 100), {}),
        ((100, 100, 92, 100), {"gpu03": "fail"}),
        ((100, 88), {"gpu02": "fail"}),
        ((100, 100, 120), {}),
        ((100, 80, 80, 100), {"gpu02": "fail", "gpu03": "fail"}),
        ((100, 100, 80, 80, 80), dict.fromkeys(["gpu03", "gpu04", "gpu05"], "undecided")),
        ((100,), {"gpu01": "undecided"}),
    ],
)
def test_the_fleet_alone_is_a_standard(medians, wanted):
    odd = {f"gpu{number:02}": around(median) for number, median in enumerate(medians, start=1)}
    assert verdicts(store_fleet(config(list(odd)), len(odd), **odd)) == wanted


def test_where_lower_is_better_the_slow_node_has_the_higher_number():
    content = config(workloads={"solver": command("solve", unit="s", gpus=2)})
    store_fleet(content, gpu01=around(80), gpu02=around(120))
    assert verdicts(content) == {"gpu02": "fail"}
    assert concerns(content, "gpu02")[SPEED].limit == pytest.approx(105)


def test_one_very_slow_run_is_not_hidden_by_the_median():
    assert verdicts(store_fleet(config(), gpu02={"values": (70, 100, 100.2)})) == {"gpu02": "undecided"}


def test_a_slow_node_is_no_standard_for_being_the_only_undisturbed_one():
    busy = {f"gpu0{number}": {"flags": ["cpu_load"]} for number in (1, 2, 3)}
    assert verdicts(store_fleet(config(), gpu04=around(80), **busy)) == {"gpu04": "fail"}


def test_a_slow_card_is_named_against_the_fleets_cards():
    content = config(workloads={"solver": command("solve", gpus=1, each_gpu=True)})

    def slow_second_card(planned):
        return around(85 if planned.point.settings.get("other_card") == 1 else 100)["values"]

    store_fleet(content, gpu03={"values": slow_second_card})
    assert verdicts(content) == {"gpu03": "fail"}
    (outcome,) = concerns(content, "gpu03").values()
    assert (outcome.card.gpu, outcome.card.serial, outcome.card.pci_address) == (
        1,
        "16500000031",
        "0000:28:00.0",
    )
    assert (outcome.value, outcome.limit) == (85, 95)


def test_nothing_unmeasured_passes():
    content = store_fleet(config(), gpu01=None, gpu02={"values": (100, 100)})
    Store(paths.RESULTS).open_series("h100/gpu03", 2, "a repair")
    assert verdicts(content) == {"gpu01": "not_measured", "gpu02": "undecided", "gpu03": "not_measured"}


def test_results_of_an_earlier_config_do_not_stand_for_todays():
    store_fleet(config())
    today = store_fleet(config(workloads={"solver": command("solve --more")}), 3)
    assert verdicts(today) == {"gpu04": "not_measured"}


def test_no_node_fails_todays_contract_on_an_earlier_configs_results():
    store_fleet(config(), gpu02=around(80))
    today = limited("gpu[01-04]", min=200) | {"workloads": {"solver": command("solve --tuned", gpus=2)}}
    assert list(verdicts(today).values()) == ["not_measured"] * 4


def test_a_case_that_ran_on_the_host_is_not_held_to_the_gpus_limit():
    store_node(content := config("gpu01", {"binning": {"gpus": 1}}), "gpu01")
    for file in Path("results").rglob("record.json"):
        record = json.loads(file.read_text())
        record["windows"][0]["params"]["device_kind"] = "cpu"
        record["windows"][0]["metrics"][0]["value"] = 1
        file.write_text(json.dumps(record))
    assert verdicts(content | {"accept": [{"workload": "binning", "where": {"gpus": 1}, "min": 90}]}) == {}


def test_a_damaged_record_may_hide_a_failure():
    content = store_fleet(config())
    copy = (run := next(Path("results").glob("h100/node=gpu02/*/*/*/*"))).with_name("repeat-1-earlier")
    shutil.copytree(run, copy)
    (copy / "record.json").write_text("{")
    assert verdicts(content) == {"gpu02": "undecided"}


def test_a_wrong_answer_fails_its_card_although_the_retry_was_right():
    store_node(content := config(), "gpu02", [WRONG])
    assert verdicts(store_fleet(content)) == {"gpu02": "fail"}
    assert concerns(content, "gpu02")["runs: solver"].card.serial == "16500000021"


def test_a_crash_is_the_nodes_fault_only_if_others_ran_the_work():
    everywhere = {f"gpu0{number}": {"values": [CRASH] * 3} for number in (1, 2, 3)}
    content = store_fleet(config(), gpu04=None, **everywhere)
    assert "fail" not in verdicts(content).values()
    store_node(content, "gpu04")
    assert [verdicts(content)[host] for host in everywhere] == ["fail"] * 3


def test_a_repaired_node_is_judged_by_its_new_series_alone():
    content = store_fleet(config(), gpu02=around(70) | {"health": {0: {"uncorrected_errors": 3}}})
    assert verdicts(content) == {"gpu02": "fail"}
    store_node(content, "gpu02", series=2)
    assert verdicts(content) == {}
    assert judged(content).notes == ["Measured more than once, and judged by the last time: gpu02."]


def test_a_node_that_lacks_a_card_fails_and_holds_no_other_back():
    content = store_fleet(config(workloads={"solver": command("solve")}), gpu02={"gpu_count": 1})
    assert verdicts(content) == {"gpu02": "fail"}
    assert concerns(content, "gpu02")["same: set of GPUs"].value == "1 x Invented GPU"


@pytest.mark.parametrize(
    ("health", "check"),
    [
        ({"is_lost": True}, "card answers"),
        ({"has_ecc": False}, "ECC"),
        ({"uncorrected_errors": 1}, "uncorrected errors"),
        ({"pending_remaps": 1}, "memory remaps"),
        ({"failed_remaps": 1}, "memory remaps"),
        ({"pcie_width": 8}, "PCIe link width"),
        ({"pcie_generation": 3}, "PCIe generation"),
        ({"pcie_generation": 4, "pcie_full_generation": 4}, "PCIe generation"),
        ({"pcie_replays": 81}, "PCIe replays"),
        ({"links_up": 17}, "GPU links up"),
        ({"link_errors": 2100}, "GPU link errors"),
        ({"thermal_share": 0.06}, "thermal throttling"),
        ({"hardware_slowdown_share": 0.06}, "hardware slowdown"),
        ({"pcie_replays": 80, "link_errors": 2000, "thermal_share": 0.04}, None),
    ],
)
def test_each_health_check_fails_its_card(health, check):
    content = store_fleet(config("gpu[01-03]"), 3, gpu02={"health": {1: health}})
    found = {name: (each.verdict, each.card.gpu) for name, each in concerns(content, "gpu02").items()}
    assert found == ({f"health: {check}": ("fail", 1)} if check else {})
    assert verdicts(content).keys() <= {"gpu02"}


def test_a_cpu_that_is_slowed_by_heat_fails_its_node():
    assert verdicts(store_fleet(config(), gpu02={"flags": ["thermal_throttling"]})) == {"gpu02": "fail"}


@pytest.mark.parametrize(("was_busy", "verdict"), [(True, "fail"), (False, "not_checked")])
def test_a_slow_link_counts_only_under_load(was_busy, verdict):
    slow = {"pcie_generation": 1, "was_busy": was_busy}
    store_node(content := limited(min=1), "gpu01", health={0: slow, 1: slow})
    (check,) = (check for check in judged(content).checks if check.title == "PCIe generation")
    assert check.gravest("gpu01")[0].verdict == verdict


@pytest.mark.parametrize(
    ("odd", "differs"),
    [
        ({"driver": "575.5"}, "driver 575.5, against 580.1"),
        ({"memory_gib": 1984}, "host memory 1,984 GiB, against 2,048 GiB"),
        ({"cards": {1: {"firmware": "96.1"}}}, "firmware 96.1 on GPU 1, against 96.00.74.00.01"),
        ({"cards": {0: {"power_limit_w": 500}}}, "power limit 500 W on GPU 0, against 700 W"),
        ({"cards": {0: {"memory_bytes": 64 << 30}}}, "GPU memory 64 GiB on GPU 0, against 80 GiB"),
        ({"health": {0: {"pcie_width": 4}}}, "PCIe link width 4 on GPU 0, against 16"),
        (
            around(80) | {"health": {1: {"clock_mhz": 1300}}},
            "clock 1,300 MHz on GPU 1 in solver, against 1,700 MHz",
        ),
        (
            around(80) | {"health": {1: {"temperature_c": 85}}},
            "temperature 85 °C on GPU 1 in solver, against 65 °C",
        ),
    ],
)
def test_the_odd_node_is_told_how_it_differs(odd, differs):
    nodes = judged(store_fleet(config(), gpu01={"memory_gib": 2047}, gpu03=odd)).nodes
    assert [(each.verdict, each.differences) for each in nodes if each.differences] == [("fail", [differs])]


def test_two_nodes_that_differ_are_both_in_doubt():
    content = store_fleet(config("gpu[01-02]"), 2, gpu02={"driver": "575.5"})
    assert verdicts(content) == {"gpu01": "undecided", "gpu02": "undecided"}


def test_a_large_fleet_raises_no_more_false_alarms_than_a_small_one():
    """By the rule of `compare` alone, nearly every such fleet would have a node that fails."""
    random = np.random.default_rng(0)
    assert sum(sound_fleet_states(random, 500, 2, 1)["fail"] for _ in range(10)) == 0
    assert sum(sound_fleet_states(random, 3, 2, 1)["fail"] for _ in range(100)) == 0


@pytest.mark.parametrize(
    ("count", "noise_percent", "loss_percent"), [(3, 0.5, 10), (48, 1, 10), (500, 2, 13)]
)
def test_a_slow_node_is_not_missed(count, noise_percent, loss_percent):
    found = slow_node_states(np.random.default_rng(0), count, noise_percent, 1, loss_percent, 50)
    assert (found["fail"] >= 48, found["pass"]) == (True, 0)


def test_the_ready_study_tries_every_card_and_all_of_them_together():
    study = load_study([REPOSITORY / "studies/acceptance.yaml"])
    points = expand(study, "delivery", study.systems["delivery"], node_of("gpu01", 8))
    assert [(each.entry.name, each.devices) for each in points] == [
        ("burn_in", 8),
        *(("llm", count) for count in (1, 2, 4, 8)),
        *[("roofline", 1)] * 8,
    ]
    default = expand(checked_study({}), "any", study.systems["delivery"], node_of("gpu01", 8))
    assert "burn_in" not in {each.entry.name for each in default}


def test_one_figure_cannot_be_a_limit_in_two_units():
    parts = [command("solve", gpus=2), command("time it", unit="s", gpus=2)]
    store_node(content := limited(min=1) | {"workloads": {"solver": parts}}, "gpu01")
    with pytest.raises(UserError, match="rule 1 matches results of h100 in cells/s and in s"):
        judged(content)
    assert verdicts(content | {"accept": [{"workload": "solver", "max_power_w": 1}]})  # watts are watts


def test_a_rule_can_ask_for_a_switch_that_is_off():
    def content(**where):
        workloads = {"llm": {"mode": "training", "gpus": 2, "tuned": [True, False]}}
        return config("gpu01", workloads, accept=[{"workload": "llm", "where": where, "min": 90}])

    store_node(content(), "gpu01", lambda planned: [100 if "tuned" in planned.point.settings else 80] * 3)
    assert (verdicts(content(tuned=True)), verdicts(content(tuned=False))) == ({}, {"gpu01": "fail"})
    with pytest.raises(UserError, match="no setting `tunde`"):
        judged(content(tunde=False))


@pytest.mark.parametrize(("rule", "is_settled"), [({"min": 70}, True), ({"max": 200}, False)])
def test_only_a_limit_on_slowness_settles_a_fleet_that_is_mostly_slow(rule, is_settled):
    slow = dict.fromkeys(["gpu03", "gpu04", "gpu05"], around(80))
    content = store_fleet(limited("gpu[01-05]", **rule), 5, **slow)
    assert verdicts(content) == ({} if is_settled else dict.fromkeys(slow, "undecided"))


@pytest.mark.parametrize(("flag", "gpus_w"), [("node_shared", 1100), ("restarts", 900)])
def test_power_that_is_not_the_works_alone_decides_no_limit(flag, gpus_w):
    content = limited(max_power_w=1000, power_scope="cpu+gpu")
    store_node(content, "gpu01", power={"node_w": gpus_w, "scope": "cpu+gpu"}, flags=[flag])
    assert judged(content).checks[0].gravest("gpu01")[0].verdict == "undecided"


def test_a_new_card_does_not_pass_on_the_old_ones_results():
    first = config(workloads={"solver": command("solve", gpus=2)})
    both = config(workloads=first["workloads"] | {"next": command("next", gpus=2)})
    store_fleet(first, gpu02={"health": {1: {"uncorrected_errors": 5}}})
    new_card = {"cards": {1: {"uuid": "GPU-new", "serial": "777777"}}}
    store_fleet(config(workloads={"next": both["workloads"]["next"]}), gpu02=new_card)
    assert verdicts(both) == {"gpu02": "undecided"}
    assert "0000:28:00.0" in concerns(both, "gpu02")["runs: same cards throughout"].detail
    store_node(both, "gpu02", series=2, **new_card)
    assert verdicts(both) == {}


def test_a_card_that_no_work_used_may_leave_its_link_idle():
    content = config(workloads={"solver": command("solve", gpus=1)})
    assert verdicts(store_fleet(content, gpu02={"health": {1: {"pcie_generation": 1}}})) == {}


@pytest.mark.parametrize("lack", [{"gpu_count": 1}, {"memory_gib": 1024}])
def test_where_most_nodes_lack_a_part_the_whole_one_is_not_sent_for_repair(lack):
    content = config(workloads={"solver": command("solve", gpus=1)})
    store_fleet(content, gpu01=lack, gpu02=lack, gpu03=lack)
    assert verdicts(content) == {"gpu04": "undecided"}


def test_the_report_names_a_node_that_was_dropped_and_one_that_needed_a_retry():
    store_node(content := config(), "gpu02", [CRASH])
    store_fleet(content, gpu04=around(50))
    assert verdicts(shorter := config("gpu[01-03]")) == {}
    assert judged(shorter).notes == [
        "No longer listed in the study, and so not judged: gpu04.",
        "Had a run that failed, and that finished when it was tried again: gpu02.",
    ]
