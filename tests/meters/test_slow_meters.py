"""A slow meter gives the window's true power or none, and headline workloads get windows that suit it."""

import math
import re
from dataclasses import replace

import pytest

from meters.meter_support import acpi
from support.records import THROUGHPUT, gpu_node
from wattmark.records.model import Check, Power, Window
from wattmark.records.trace import Reading
from wattmark.runner.window_length import run_long_enough, wanted_window_s
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.machine import probe
from wattmark.sensors.power import window_power
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.workloads.base import Outcome

METER, GPU = SensorInfo("command", "node", update_period_s=1), SensorInfo("gpu0", "gpu", (0,))


def metered(meter_w, window_s, info=METER, answer_s=1, rises_at_s=-1):
    """The GPU goes from 50 W to 600 W a second before the window. `meter_w(time_s)` may give an error."""
    trace = {"gpu0": [], info.name: []}
    for time_s in (tick / 10 for tick in range(-50, round(10 * window_s) + 2)):
        answered_s = answer_s * math.floor(time_s / answer_s)
        said = meter_w(answered_s)
        own = {"error": said} if isinstance(said, str) else {"power_w": said, "step_s": answered_s}
        trace[info.name].append(Reading(time_s, **own))
        trace["gpu0"].append(Reading(time_s, power_w=600 if time_s > rises_at_s else 50))
    found = window_power([GPU, info], [], trace, gpu_node(1).devices, 0, window_s)
    gpu_w = 600 - 550 * max(rises_at_s, 0) / window_s
    assert (found.power.node_w, found.flags) == (pytest.approx(gpu_w, rel=0.01), set())
    return found.power


def late(lag_s):
    return lambda time_s: 1000 if time_s >= lag_s else 400


def needed_s(power):
    assert power.whole_node_w is None
    return int(re.search(r"needs a window of (\d+) s", power.notes[-1])[1])


@pytest.mark.parametrize(
    ("meter_w", "options"),
    [
        (late(-1), {}),
        (late(-1), {"info": replace(METER, averaging_s=5)}),
        (late(4), {}),
        (lambda time_s: late(6)(time_s) + time_s % 2, {}),
        (late(-1), {"answer_s": 5}),
        (lambda time_s: late(1)(time_s) if time_s >= 6 or time_s < -3 else "it does not answer", {}),
    ],
    ids=["prompt", "averaging", "lagging", "lagging and noisy", "seldom answering", "late to start"],
)
def test_a_window_too_short_gives_no_number_and_the_length_that_it_names_does(meter_w, options):
    window_s = 5
    for _ in range(2):
        if (power := metered(meter_w, window_s, **options)).whole_node_w:
            break
        window_s = needed_s(power)
    assert window_s >= 20
    assert metered(meter_w, window_s, **options).whole_node_w == pytest.approx(1000, rel=0.031)


def test_a_mean_that_reaches_back_before_the_work_is_lag_too():
    assert needed_s(metered(lambda time_s: 400 if time_s < 1 else 700 if time_s < 11 else 1000, 30)) > 100


def test_real_phases_are_not_taken_for_lag():
    power = metered(lambda time_s: late(15)(time_s) + time_s % 2, 30, rises_at_s=15)
    assert power.whole_node_w == pytest.approx(700.5)


@pytest.mark.parametrize(
    ("meter_w", "reason"),
    [
        (lambda time_s: 800, "stayed at 800 W while the other sensors rose by 550 W"),
        (lambda time_s: 790 if time_s < -3 else 800, "stayed at 800 W"),
        (lambda time_s: 500 + time_s % 2, "does not cover the whole node"),
        (lambda time_s: late(-1)(time_s) if time_s < 15 else "it cannot be reached", "cannot be reached"),
        (lambda time_s: "it does not answer", "does not answer"),
    ],
)
def test_a_meter_that_is_stuck_partial_or_failing_costs_only_its_own_number(meter_w, reason):
    power = metered(meter_w, 30)
    assert power.whole_node_w is None
    assert reason in power.notes[-1]


def test_one_lost_answer_in_a_long_window_costs_nothing():
    power = metered(lambda time_s: "it cannot be reached" if time_s == 9 else late(-1)(time_s), 30)
    assert power.whole_node_w == pytest.approx(1000)


def wanted(workloads, meter=None, idle=None, timeout_s=3600):
    study = checked_study({"workloads": workloads, "systems": {"a": {"meter": meter}}})
    system = study.systems["a"]
    points, machine = expand(study, "a", system, gpu_node(1)), probe(meter=system.meter)
    return {each.point.workload: wanted_window_s(each, machine, idle, timeout_s) for each in points}


def test_only_applications_whose_length_is_left_open_get_longer_windows():
    meter, own = {"command": "x"}, {"command": "y", "metric": "(.)"}
    workloads = {name: {} for name in ("resnet50", "detonation", "matmul", "roofline")} | {"own": own}
    assert wanted(workloads, meter) == {
        "resnet50": 30,
        "detonation": 30,
        "matmul": 0,
        "roofline": 0,
        "own": 0,
    }
    assert not any(wanted(workloads).values())
    for chosen in ({"window_s": 4}, {"steps": 9}, {"duration_s": 5}):
        assert wanted({"resnet50": chosen}, meter) == {"resnet50": 0}
    assert wanted({"resnet50": {}}, meter, timeout_s=40) == {"resnet50": 0}
    assert wanted({"resnet50": {}}, meter | {"period_s": 60}) == {"resnet50": 0}


def test_a_meter_that_was_found_lengthens_windows_only_if_it_answers():
    acpi(0, 300)
    assert wanted({"resnet50": {}}, idle=Power()) == {"resnet50": 0}
    assert wanted({"resnet50": {}}, idle=Power(whole_node_meter="acpi")) == {"resnet50": 30}


def test_a_meter_changes_no_points_key():
    def keys(system):
        study = checked_study({"systems": {"a": system}})
        return [each.point.key for each in expand(study, "a", study.systems["a"], gpu_node(2))]

    assert keys({}) == keys({"meter": {"command": "x"}})


def window(length_s, steps):
    return Window(
        start_s=0, end_s=length_s, steps=steps, metrics=[THROUGHPUT], check=Check(passed=True, detail="")
    )


@pytest.mark.parametrize(
    ("settings", "earlier", "made"),
    [
        ({"window_s": 5}, [], [30]),
        ({"window_s": 50}, [], [50]),
        ({"window_s": 5}, [window(30, 3000)], [30]),
        ({"window_s": 5}, [window(5, 500)], [5]),
        ({"steps": 500}, [], [5, 30]),
        ({"steps": 9000}, [], [90]),
        ({"steps": 500}, [window(30, 3000)], [30]),
        ({"steps": 500}, [window(5, 500)], [5]),
    ],
)
def test_a_run_is_long_enough_and_a_points_repeats_are_alike(settings, earlier, made):
    lengths_s = []

    def run(settings, earlier):
        lengths_s.append(settings.get("window_s") or settings["steps"] / 100)
        return Outcome("ok", windows=[window(lengths_s[-1], round(100 * lengths_s[-1]))])

    run_long_enough(settings, 30, earlier, run)
    assert lengths_s == made
