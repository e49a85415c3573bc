"""Power logs beside training logs."""

import pytest
from outputs import START_S, RefusedError, imported, nvidia, rocm, stored, table, training, turbostat

RUN = training(400, start_s=START_S)


def around(busy_w=(200,), start_s=START_S, idle_s=60):
    """Idle at 50 W, but for the 100 s from `start_s`."""
    idle = [(50,) * len(busy_w)] * idle_s
    return nvidia([*idle, *[busy_w] * 100, *idle], start_s=start_s - idle_s + 0.5)


def power(*columns):
    return [
        tuple(row[column] for column in columns or ("power_w", "per_watt", "flags"))
        for row in table(repeats=1)
    ]


def test_power_is_of_the_shared_window():
    imported(RUN, around(), turbostat([(10, 1)] * 4 + [(90, 10)] * 20 + [(10, 1)] * 4, start_s=START_S - 20))
    assert power("power_w", "power_scope", "gpu_power_w", "per_gpu_watt", "energy_j", "flags") == [
        ("300", "cpu+gpu", "200", "2", "30000", "")
    ]
    trace = [row for row in table("traces") if row["quantity"] == "gpu_power_w"]
    assert {row["median"] for row in trace if 1 < float(row["time_s"]) < 99} == {"200"}


@pytest.mark.parametrize("zone_h", [-7, 5.5])
def test_the_training_log_shows_the_zone_of_local_times(zone_h):
    imported(training(400, start_s=START_S, zone_h=zone_h), around(start_s=START_S + 3600 * zone_h))
    assert power() == [("200", "2", "")]


def test_a_zone_that_nothing_shows_is_not_guessed():
    unzoned, long_log = RUN.partition("\n")[2], around(start_s=START_S + 1800, idle_s=2000)
    imported(unzoned, long_log)
    assert power("flags") == [("no_shared_clock",)]
    imported(unzoned, long_log, options="--utc-offset-h 0.5")
    assert "already imported" in imported(unzoned, long_log)
    assert power() == [("200", "2", "")]


@pytest.mark.parametrize(
    ("run", "log"),
    [
        (training(400), nvidia([(150,), (250,)])),
        (RUN, rocm([150]) + rocm([250])),
        (RUN, nvidia([(200,)] * 30, start_s=START_S)),
    ],
    ids=["run has no clock", "log has no clock", "log covers a part"],
)
def test_without_a_shared_clock_the_whole_log_is_taken_and_flagged(run, log):
    imported(run, log)
    assert power("power_w", "per_watt", "flags", "energy_j") == [("200", "2", "no_shared_clock", "")]


def test_one_log_serves_each_run_that_it_covers():
    later, uncovered = (
        training(720, 2, start_s=START_S + 300),
        training(410, 1, start_s=START_S + 9000, model="vgg16"),
    )
    log = around((200, 40)) + around((190, 170), START_S + 300)
    assert "file2.txt: no power log covers its steps" in imported(RUN, later, uncovered, log)
    assert power("power_w", "gpu_power_w") == [("240", ""), ("360", "360"), ("", "")]


def test_the_gpus_in_use_can_be_named():
    imported(RUN, around((40, 200)), options="--gpu-ids 1")
    assert power("power_w", "gpu_power_w", "device_ids") == [("240", "200", "1")]


def test_a_die_that_shares_its_sensor_is_flagged():
    imported(training(400), rocm([300, "N/A", 90, "N/A"]), options="--gpu-ids 1")
    assert power("power_w", "gpu_power_w", "flags") == [("390", "300", "no_shared_clock;shared_sensor")]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ((training(400), training(410), rocm([200])), "no clock pairs it"),
        ((training(400), rocm([200]), rocm([210])), "could both be its power log"),
        ((training(400, 2), rocm([200])), r"logs 1 GPU\(s\), and file0.txt ran on 2"),
        ((training(400), turbostat([(90, 10)])), "no power of the GPUs"),
    ],
)
def test_a_pairing_in_doubt_is_refused(texts, message):
    with pytest.raises(RefusedError, match=message):
        imported(*texts)
    assert not stored()


def test_power_that_comes_later_joins_the_run_and_stays():
    imported(RUN, options="--precision fp16")
    assert "updated" in imported(RUN, around())
    assert "already imported" in imported(RUN) + imported(RUN, around())
    imported(RUN, options="--no-xla")
    assert power("repeats", "precision", "xla", "power_w") == [("1", "fp16", "false", "200")]
    [run] = stored()
    assert (run.folder / run.record.artefacts["gpu_power_log"]).read_text() == around()
    assert len(list(run.folder.parents[1].glob("*/*/record.json"))) == 3  # none was removed


def test_a_power_log_alone_is_a_point_with_a_trace():
    imported(nvidia([(100, 200), (120, 220)] * 5), nvidia([(50, 50)] * 4))
    assert sorted(power("workload", "median", "unit", "repeats", "per_watt")) == [
        ("power_log", "100", "W", "1", ""),
        ("power_log", "320", "W", "1", ""),
    ]
    assert table("traces")
    assert "already imported" in imported(nvidia([(50, 50)] * 4))


def test_an_option_that_changes_power_needs_the_power_log_again():
    imported(RUN, around((40, 200)))
    with pytest.raises(RefusedError, match="Give its power logs again"):
        imported(RUN, options="--gpu-ids 1")
