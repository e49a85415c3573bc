"""Real runs beside a meter, and `doctor`."""

import gzip
import itertools
from pathlib import Path

import pytest

from meters.meter_support import PASSWORD, POWER, acpi, controller
from programs.program_support import measure, records
from sharing.sharing_support import everything_in, exported, summary_elsewhere
from support import sysfs
from support.folder import StudyFolder, command, is_running
from wattmark import doctor
from wattmark.report.provenance import config_text
from wattmark.sensors.machine import probe
from wattmark.workloads.cases import WINDOW_S
from wattmark.workloads.histogram.declaration import Histogram


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setenv("WATTMARK_METER_PASSWORD", PASSWORD)
    monkeypatch.setattr("wattmark.runner.idle.IDLE_S", 0.3)
    monkeypatch.setattr("wattmark.runner.meter_watch.LONGEST_WATCH_S", 1.5)


def stored_text():
    files = (
        path for folder in ("results", ".wattmark") for path in Path(folder).rglob("*") if path.is_file()
    )
    return b"".join(
        gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files
    ).decode()


@pytest.mark.slow
def test_redfish_reaches_the_tables_and_an_archive_and_its_password_nothing():
    with controller({POWER: {"PowerControl": [{"PowerConsumedWatts": 500}]}}) as (url, _):
        meter = {"redfish": url + POWER, "user": "monitor", "period_s": 0.1}
        system = {"meter": meter, "setup": "env > setup.txt"}
        results = measure(command("env > worker.txt; sleep 2.5; echo rate: 1000"), systems={"box": system})
    [row], [run] = StudyFolder.headlines("summary"), StudyFolder.headlines("runs")
    assert (float(row["whole_node_power_w"]), row["whole_node_meter"], row["power_w"]) == (500, "redfish", "")
    assert float(run["whole_node_energy_j"]) == pytest.approx(500 * float(run["window_s"]), rel=1e-4)

    archive = exported()
    seen = [Path(name).read_text() for name in ("worker.txt", "setup.txt")]
    for text in (*seen, stored_text(), everything_in(archive), config_text(results.study)):
        assert PASSWORD not in text
        assert url not in text
    [theirs] = (each for each in summary_elsewhere(archive) if each["headline"] == "true")
    assert {key: cell for key, cell in row.items() if "whole_node" in key}.items() <= theirs.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo $$ >> pids; exec sleep 300", "does not answer"),
        ("echo $$ >> pids; echo -P hunter-two; false", "exit status 1"),
    ],
)
def test_a_meter_that_hangs_or_fails_costs_the_run_nothing(script, reason):
    sysfs.amd_node(1, power_w=200)
    measure(
        command("sleep 1.2; echo rate: 1000"),
        systems={"box": {"meter": {"command": script, "period_s": 0.05}}},
    )
    [row] = StudyFolder.headlines("summary")
    assert (row["median"], float(row["power_w"]), row["whole_node_power_w"]) == ("1000", 200, "")
    assert reason in row["notes"]
    assert "hunter-two" not in stored_text()
    assert not any(map(is_running, Path("pids").read_text().split()))


@pytest.mark.slow
def test_an_applications_window_grows_for_the_meter_and_nothing_is_measured_again(monkeypatch):
    monkeypatch.setattr(Histogram, "category", "application")  # the real ones take long to start
    monkeypatch.setitem(WINDOW_S, "quick", 0.2)
    workloads = {"histogram": {"backend": "openmp", "variant": "global", "bins": 16, "size": 100_000}}
    meter = {"command": "echo 300", "period_s": 0.1}
    measure(None, workloads=workloads, systems={"box": {"meter": meter}})
    [record] = records()
    [window] = (each for each in record.windows if not each.burst)
    assert (record.point.settings["window_s"], window.power.whole_node_w) == (0.2, pytest.approx(300))
    assert window.end_s - window.start_s >= 3
    measure(None, workloads=workloads)
    assert records() == [record]


def test_doctor_shows_each_meters_reading_and_how_often_it_changes(folder):
    acpi(0, 415)
    watts = itertools.cycle([500, 500, 500, 510, 510, 510])
    with controller({POWER: lambda: {"PowerWatts": {"Reading": next(watts)}}}) as (url, _):
        here = {"match": {"host": "*"}}
        folder.configure(
            systems={
                "a": here | {"meter": {"redfish": url + POWER, "user": "monitor", "period_s": 0.1}},
                "b": here | {"meter": {"command": "echo denied: $WATTMARK_METER_PASSWORD; false"}},
                "c": {"match": {"host": "no-such-host"}, "meter": {"command": "touch asked"}},
            }
        )
        found, a, b, c = doctor._meters(probe())
    assert (
        found.text
        == "acpi reads 415 W for the whole node, and changed 0 time(s) in 1.5 s. It needs windows of 20 s or more."
    )
    assert a.text.startswith("a: redfish reads 5")
    assert 0.2 <= float(a.text.split("changes every ")[1].split()[0]) <= 0.8
    assert b == (
        False,
        "b: command gives no power: its command ends with exit status 1. (denied: (hidden))",
        False,
    )
    assert "not tried" in c.text
    assert not Path("asked").exists()
