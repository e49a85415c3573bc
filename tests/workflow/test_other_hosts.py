"""A system that several hosts match says whose results it shows."""

import json
import socket
from pathlib import Path

import pytest

from support.folder import command

pytestmark = pytest.mark.slow


def test_the_results_of_another_host_are_named_as_such(folder):
    systems = {"node": {"match": {"host": "*"}}}
    folder.configure(repeats=1, workloads={"job": command("echo rate: 7")}, systems=systems)
    this_host = socket.gethostname()
    assert "rerun=" not in folder.run("--until", "tables")
    (path,) = Path("results").rglob("record.json")
    record = json.loads(path.read_text())
    record["node"]["host"] = "n01"
    path.write_text(json.dumps(record))

    whose = f"node: its results were measured on n01, not on this host ({this_host})."
    run, status = folder.run("--until", "tables"), folder.wattmark("status")
    assert "nothing to measure; series 1 is complete, from runs on n01." in run
    assert "job     node (on n01)" in run
    for output in (run, status):
        assert f"{whose} To measure {this_host} by itself, run with `--config rerun=node`" in output
        assert [line.split()[1:3] for line in output.splitlines() if line.startswith("node  ")] == [
            ["on", "n01"]
        ]

    more = folder.run("--until", "tables", "--config", "repeats=2")
    assert f"{whose} Runs made here will be added to them." in more
    assert f"its results mix runs from n01 with runs from this host ({this_host})" in more
    folder.run("--until", "tables", "--config", "rerun=node")
    assert "n01" not in folder.wattmark("status")
