"""Real meters' replies, and their right values."""

import json
import shlex
import shutil

import pytest

from meters.meter_support import PASSWORD, POWER, ask, controller
from support import sysfs
from support.needs import recording
from support.readings import steady_power
from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.machine import probe
from wattmark.sensors.meter_command import watts_in
from wattmark.sensors.power import window_power


def printed(name, **keys):
    return ask(command=f"cat {shlex.quote(str(recording(f'meters/{name}')))}", **keys)


def test_crays_node_holds_its_cpu_and_memory(monkeypatch):
    monkeypatch.setattr("wattmark.sensors.cray.STALE_AFTER", 1000)  # a recording is never updated
    shutil.copytree(recording("meters/cray-pm_counters/four-gpu-node"), sysfs.root() / "cray/pm_counters")
    found = steady_power(probe(), [])
    assert {each.sensor: each.energy_j / 10 for each in found.energy} == pytest.approx(
        {"cray": 873, "cray:cpu": 83, "cray:memory": 75}
    )
    assert (found.power.whole_node_w, found.power.node_w) == pytest.approx((873, 158))


@pytest.mark.parametrize("keys", [{}, {"pattern": r"Instantaneous power reading: +(\d+)"}])
def test_ipmitools_instantaneous_reading_counts_while_it_is_switched_on(keys):
    assert printed("ipmitool-dcmi/activated.txt", **keys) == 50
    assert "switched off" in printed("ipmitool-dcmi/deactivated-epoch-1970.txt", **keys)


@pytest.mark.parametrize("keys", [{}, {"pattern": r"^Pwr Consumption.*\| ([\d.]+) Watts"}])
def test_dells_one_sensor_in_watts(keys):
    assert printed("ipmitool-sdr/dell-r740-elist.txt", **keys) == 208


def test_dells_polls_give_their_mean():
    polls = recording("meters/ipmitool-sdr/dell-epyc-polled.txt").read_text().split("Timestamp")[1:]
    readings = [Reading(second, power_w=watts_in(poll)) for second, poll in enumerate([*polls, polls[-1]])]
    info = SensorInfo("command", "node", update_period_s=1)
    power = window_power([info], [], {"command": readings}, [], 0, len(polls)).power
    assert power.whole_node_w == pytest.approx(281.3, abs=0.05)


def test_only_the_user_can_choose_among_overlapping_sensors():
    name = "ipmitool-sdr/many-watt-sensors.txt"
    assert "54 readings, and only you can say" in printed(name)
    assert "2 readings, and only you can say" in printed(name, pattern=r"Platform Power A \| (\d+)")
    supplies = [rf"PSU{number} Input Power \| ([\d.]+)" for number in (1, 2)]
    assert printed(name, pattern=supplies) == pytest.approx(153.4)


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("lenovo-power-three-controls", 708),
        ("chassis-environmentmetrics-limit-only", "has no reading"),
        ("gpu-environmentmetrics", "one part of the node"),
    ],
)
def test_redfish_pages(monkeypatch, name, right):
    monkeypatch.setenv("WATTMARK_METER_PASSWORD", PASSWORD)
    with controller({POWER: json.loads(recording(f"meters/redfish/{name}.json").read_text())}) as (url, _):
        answer = ask(redfish=url + POWER, user="monitor")
    assert answer == right or right in answer
