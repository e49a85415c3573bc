"""A fleet's nodes run at once in one folder, and none may read what another wrote."""

from pathlib import Path

import pytest

from support.fleets import config
from support.folder import command
from support.runs import sweep
from wattmark.errors import UserError
from wattmark.study.loading import checked_study

FLEET = {"each_node": True}


@pytest.fixture(autouse=True)
def no_idling(monkeypatch):
    monkeypatch.setattr("wattmark.runner.sweep.idle_power", lambda *arguments: None)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"prepare": "make"}, r"workloads\.job\.prepare: .*Build it beforehand"),
        ({"own_folder": False, "keep": "out.txt"}, r"workloads\.job\.own_folder: .*same files"),
    ],
)
def test_what_must_collide_is_refused(keys, message):
    checked_study({"workloads": {"job": command("solve", **keys)}})
    with pytest.raises(UserError, match=message):
        checked_study(config(workloads={"job": command("solve", **keys)}))


def test_a_scripts_own_files_stay_out_of_the_shared_folder():
    Path("job.sh").write_text("echo rate: 7 > out.txt; cat out.txt")
    (record,) = sweep(command("sh job.sh"), FLEET)
    assert (record.windows[0].metrics[0].value, Path("out.txt").exists()) == (7, False)


def test_a_run_that_writes_in_the_shared_folder_gives_no_number():
    out = Path("out.txt").absolute()
    (record,) = sweep(command(f"echo rate: 7 > {out}; cat {out}"), FLEET)
    assert (record.status, record.windows) == ("crashed", [])
    assert "./out.txt" in record.reason


def test_a_file_that_was_left_behind_is_explained():
    Path("job.sh").write_text("cat unnamed.txt")
    Path("unnamed.txt").write_text("rate: 7")
    assert "under `inputs`" in sweep(command("sh job.sh"), FLEET)[0].reason
    assert sweep(command("sh job.sh", inputs="unnamed.txt"), FLEET, invocation="next")[-1].status == "ok"
