"""A system's `meter`: its keys, Redfish and commands."""

import subprocess
import time
from pathlib import Path

import pytest

from meters.meter_support import PASSWORD, POWER, ask, controller
from support.needs import need_programs
from wattmark.errors import UserError
from wattmark.sensors.meter_command import watts_in
from wattmark.sensors.meter_config import Meter
from wattmark.sensors.polled import MeterError
from wattmark.study.loading import checked_study
from wattmark.workflow.plan import Plan

CONTROLS = [
    {"PhysicalContext": "CPUSubsystem", "PowerConsumedWatts": 150},
    {"PowerConsumedWatts": 612, "PowerCapacityWatts": 2400},
]
PAGES = {POWER: {"PowerControl": CONTROLS}}
CHASSIS = "/redfish/v1/Chassis"
DCMI = """
    Instantaneous power reading:                   431 Watts
    Average power reading over sample period:      377 Watts
    Power reading state is:                   activated
"""


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("WATTMARK_METER_PASSWORD", PASSWORD)


@pytest.mark.parametrize(
    ("page", "right"),
    [
        (PAGES[POWER], 612),
        ({"PowerWatts": {"Reading": 598.5}, "PowerLimitWatts": {"Reading": 3000}}, 598.5),
        ({"Reading": 604, "ReadingUnits": "W"}, 604),
        ({"Reading": 24, "ReadingUnits": "Cel"}, "no reading"),
        ({"PowerControl": [{"PowerConsumedWatts": None}]}, "no reading"),
        ({"PowerControl": [{"PowerConsumedWatts": 0}]}, "reads 0 W"),
        ({"PowerControl": 7}, "reading it fails"),
        ("<html>Log in</html>", "no Redfish page"),
        (302, "HTTP 302"),
    ],
)
def test_a_redfish_page_gives_the_chassiss_watts_or_a_reason(page, right):
    with controller(PAGES | {"/page": page}) as (url, asked):
        answer = ask(redfish=f"{url}/page", user="monitor")
    assert answer == right or right in answer
    assert set(asked) == {"/page"}


def test_a_controllers_only_chassis_is_found_and_several_are_not_guessed_at():
    def links(*paths):
        return [{"@odata.id": path} for path in paths]

    chassis = dict(zip(("Power", "EnvironmentMetrics"), links("/gone", "/metrics"), strict=True))
    pages = {
        CHASSIS: {"Members": links("/one")},
        "/one": chassis,
        "/metrics": {"PowerWatts": {"Reading": 77}},
    }
    with controller(pages) as (url, _):
        assert ask(redfish=url, user="monitor") == 77
        pages[CHASSIS] = {"Members": links("/one", "/two")}
        assert "several chassis" in ask(redfish=url, user="monitor")


def test_tls_is_verified_unless_the_user_says_otherwise(tmp_path):
    need_programs("openssl")
    certificate = tmp_path / "bmc.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bmc"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", tmp_path / "bmc.key"]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    with controller(PAGES, certificate) as (url, asked):
        keys = {"redfish": url + POWER, "user": "monitor"}
        assert "certificate is not trusted" in ask(**keys)
        assert "no PEM certificate" in ask(**keys, verify="absent.pem")
        assert asked == []
        assert [ask(**keys, verify=verify) for verify in (str(certificate), False, "false")] == [612] * 3


def test_a_wrong_password_is_tried_once_and_a_missing_one_never(monkeypatch):
    with controller(PAGES) as (url, asked):
        keys = {"redfish": url + POWER, "user": "monitor", "password_env": "WATTMARK_METER_PASSWORD_B"}
        assert "WATTMARK_METER_PASSWORD_B is not set" in ask(**keys)
        monkeypatch.setenv("WATTMARK_METER_PASSWORD_B", "mistaken")
        [meter] = Meter(**keys, period_s=0.05).sensors("node")
        with meter.polling():
            time.sleep(0.5)
        assert "refuses the account" in meter.read(True).error
        assert len(asked) == 1


def test_host_is_the_nodes_short_name():
    Path("node7.txt").write_text("333 W")
    assert ask(command="awk '{print $1}' {host}.txt") == 333
    with controller({"/node7": PAGES[POWER]}) as (url, _):
        assert ask(redfish=url + "/{host}", user="monitor") == 612


@pytest.mark.parametrize(
    ("output", "patterns", "right"),
    [
        (DCMI, [], 431),
        (DCMI.replace("activated", "deactivated"), [r"Inst.* (\d+)"], "switched off"),
        (DCMI, [r"(\d+) Watts"], "2 readings"),
        ("Fan1 | 5040 RPM | ok\nSys Power | 388.50 Watts | ok\n", [], 388.5),
        ("512\n", [], 512),
        ("load 512,5 W", [], 512.5),
        ("load 1,250 W", [], "no plain number"),
        ("load 1.2 kW", [], "no watts"),
        ("Sys Power | 388.50 Watts", [r"(\d+) Watts"], "part of a number"),
        ("A: 300 W\nB: 280 W", [r"A: (\d+)", r"B: (\d+)"], 580),
        ("A: 300 W\nB: no reading", [r"A: (\d+)", r"B: (\d+)"], "no watts"),
    ],
)
def test_a_commands_output_gives_one_reading_or_a_reason(output, patterns, right):
    if isinstance(right, str):
        with pytest.raises(MeterError, match=right):
            watts_in(output, patterns)
    else:
        assert watts_in(output, patterns) == right


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo 300 W; exit 3", "exit status 3"),
        ("yes 300 W", "without end"),
        ("echo 65535 W", "reads 65,535 W"),
    ],
)
def test_a_command_that_misbehaves_gives_a_reason(command, reason):
    assert reason in ask(command=command)


def test_a_command_that_hangs_is_ended(monkeypatch):
    monkeypatch.setattr("wattmark.sensors.meter_command.ANSWER_TIMEOUT_S", 0.1)
    assert "does not end" in ask(command="echo 300 W; sleep 100")


@pytest.mark.parametrize(
    ("system", "words"),
    [
        ({"meter": {"redfish": f"https://me:{PASSWORD}@bmc"}}, "meter.redfish: it holds an account"),
        ({"meter": {"redfish": "bmc"}}, "no web address"),
        ({"meter": {"redfish": "https://bmc", "password": PASSWORD}}, "Did you mean `password_env`"),
        (
            {"meter": {"redfish": "https://bmc", "password_env": PASSWORD}},
            "starts with WATTMARK_METER_PASSWORD",
        ),
        ({"meter": {"redfish": "https://bmc", "command": "x"}}, "Keep one"),
        ({"meter": {"pattern": r"(\d+)"}}, "`pattern` goes with `command`"),
        ({"meter": {"period_s": 5}}, "`period_s` goes with"),
        ({"meter": {"command": "x", "pattern": r"\d+"}}, "needs one group"),
        ({"meter": "ipmitool dcmi power reading"}, "a section with `redfish` or `command`"),
        ({"env": {"WATTMARK_METER_PASSWORD": PASSWORD}}, "shell that starts Wattmark"),
    ],
)
def test_a_mistake_in_the_config_is_named_without_the_password(system, words):
    with pytest.raises(UserError, match=words) as error:
        checked_study({"systems": {"a": system}})
    assert PASSWORD not in str(error.value)


@pytest.mark.parametrize(
    "meter", ["none", False, {"command": "x", "pattern": "(.)"}, {"redfish": "https://{host}-bmc"}]
)
def test_a_meter_reaches_the_jobs(meter):
    plan = Plan(study=checked_study({"systems": {"a": {"meter": meter}}}))
    assert plan.study.systems["a"].meter is not None
    assert Plan.model_validate_json(plan.model_dump_json(exclude_none=True)).study == plan.study
