"""What the user sees while a study runs, and at its end."""

import logging
import os
import pty
import re
import sys
from pathlib import Path

import pytest

from support.folder import command
from support.records import gpu_node, load_results, store_command, store_point, store_run
from wattmark import cli
from wattmark.records.model import Power
from wattmark.runner.run_text import result_text
from wattmark.study.config import System
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.study.progress import Durations, Estimate, RunNews, estimate_text
from wattmark.workflow import closing
from wattmark.workflow.messages import Mailbox, Message, ToConsole
from wattmark.workflow.progress_display import ProgressDisplay
from wattmark.workflow.screen import Screen
from wattmark.workflow.tally import Share, Tally


def points(**workloads):
    return expand(checked_study({"engine": "jax", "workloads": workloads}), "node", System(), gpu_node(1))


def test_the_estimate_starts_from_what_the_points_declare():
    def seconds(**workloads):
        estimate = Durations([]).estimate(points(**workloads))
        assert estimate.is_whole
        return estimate.seconds

    assert seconds(kde={"window_s": 12}) - seconds(kde={"window_s": 2}) == pytest.approx(20)  # two cases
    assert seconds(rayleigh={"duration_s": 600}) == pytest.approx(600, rel=0.02)
    assert seconds(matmul={}) == pytest.approx(29, rel=0.25)  # as an H100 took
    program = {"solver": command("run")}
    assert estimate_text(Durations([]).estimate(points(**program))) == "not known yet"
    assert estimate_text(Durations([]).estimate(points(**program, kde={"window_s": 300}))) == "over 10 min"


def test_a_finished_run_takes_the_place_of_the_declaration():
    record = store_run("node", 100).record.model_copy(update={"duration_s": 500})
    assert Durations([record]).estimate(points(resnet50={})).seconds == pytest.approx(3 * 500, rel=0.01)


def test_systems_here_take_turns_and_those_on_slurm_run_side_by_side():
    now_s = [0]
    times_s = {"a": (False, 200), "b": (False, 300), "c": (True, 400), "d": (True, 450)}
    tally = Tally({name: Share(on, 2, Estimate(s)) for name, (on, s) in times_s.items()}, lambda: now_s[0])
    assert (tally.total, tally.time_left.seconds, tally.activity) == (8, 500, "waiting for Slurm")
    tally.note("b", RunNews("job", None, 150, 2, Estimate(300)))
    now_s[0] = 30
    assert (tally.time_left.seconds, tally.activity) == (470, "b: job")
    tally.note("d", RunNews("job", None, 50, 9, Estimate(900)))  # its node has more GPUs than was known
    now_s[0] = 1000
    assert (tally.total, tally.time_left_text) == (15, "estimated time left: 14 min plus queueing")


def test_a_log_file_gets_each_result_each_trial_and_each_new_note(capsys):
    now_s, mailbox = [0], Mailbox(Path())
    tally = Tally({"node": Share(False, 2, Estimate(600))}, lambda: now_s[0])
    display = ProgressDisplay(Screen(may_have_bar=True), mailbox, tally, said=["node: JAX is used instead."])
    mailbox.open()
    for text, run in [
        ("node: JAX is used instead.", None),
        ("node: opening series 2.", None),
        ("[node 1/2] net", RunNews("net", None, 300, 2, Estimate(600))),
        ("    Batch 512 does not fit in memory.", None),
    ]:
        mailbox.send(Message(text=text, system="node", run=run))
    display.look()
    now_s[0] = 200
    display.look()
    mailbox.send(
        Message(text="    7 images/s", system="node", run=RunNews("net", "ok", 300, 1, Estimate(240)))
    )
    display.look()
    assert capsys.readouterr().err.splitlines() == [
        "node: opening series 2.",
        "net: Batch 512 does not fit in memory.",
        "net: still running.",
        "[1/2, estimated time left: 4 min] net: 7 images/s",
    ]


def test_a_job_prints_for_itself_once_the_console_has_gone(capsys):
    ToConsole(Mailbox(Path("gone")), "node", also_prints=False).emit(
        logging.makeLogRecord({"msg": "Stopped."})
    )
    assert (capsys.readouterr().err, Path("gone").exists()) == ("Stopped.\n", False)


def test_a_runs_windows_share_one_line():
    run = store_run("node", 1)
    (window,) = run.record.windows
    windows = [
        window.model_copy(
            update={
                "params": {"size": 8192, "precision": precision},
                "metrics": [window.metrics[0].model_copy(update={"value": value})],
                "power": Power(node_w=watts, scope="gpu"),
                "flags": ["launch_bound"],
            }
        )
        for precision, value, watts in [("fp64", 53.04321, 640.2), ("bf16", 6821.987, 698.4)]
    ]
    run.record.windows[:] = windows
    assert result_text(run) == "fp64 53.0, bf16 6,822 images/s at 640 to 698 W (gpu) (launch_bound)"


def table_rows(results):
    return [re.split(r"  +", line) for line in closing.results_text(results).splitlines()[2:-1]]


def test_the_closing_tables_rows_are_told_apart():
    flags = "--flag " * 40
    for size in (1, 2):
        deck = {"axes": {"deck": "problem"}, "deck": f"{flags} --size {size} {flags}"}
        store_command("node", [size], "./solver {deck}", "cells/s", **deck)
    store_point("node", [100], batch_size=64)
    store_point("node", [200], batch_size=256)
    works = [row[0] for row in table_rows(load_results())]
    assert len(set(works)) == len(works) == 4
    assert works[:2] == ["resnet50, training, fp32, batch 64", "resnet50, training, fp32, batch 256"]


def test_the_closing_table_says_what_each_power_covers():
    store_point("node", [100], power_w=500, whole_node_w=800)
    assert "500 W (cpu+gpu), 800 W (whole node)" in table_rows(load_results())[0]


def test_a_long_table_keeps_the_best_work_on_every_system():
    for batch in range(1, 14):
        for system in "ab":
            store_point(system, [batch], batch_size=batch)
    rows = table_rows(load_results())
    assert sorted((int(row[0].split()[-1]), row[1]) for row in rows) == [
        (batch, system) for batch in range(2, 14) for system in "ab"
    ]


def test_the_help_of_run_is_one_screen(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.run(["--config", "only=a", "--help"])
    text = capsys.readouterr().out
    assert ("only=" in text, "rerun=" in text) == (True, True)
    assert len(text.splitlines()) < 24
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_none_of_snakemakes_lines(folder, monkeypatch):
    script = "until [ -e seen ]; do sleep 0.05; done; echo rate: 1234.5678"
    folder.configure(repeats=1, workloads={"job": command(script, timeout_s=30)})
    monkeypatch.setenv("TERM", "xterm")
    chunks = []

    def read(descriptor):
        chunks.append(os.read(descriptor, 1 << 16))
        if re.search(rb"0/1, estimated time left: .* job, 1 CPU", b"".join(chunks)):
            Path("seen").touch()
        return chunks[-1]

    status = pty.spawn([sys.executable, "-m", "wattmark", "run", "--until", "measure"], read, lambda _: b"")
    output = b"".join(chunks).decode()
    assert status == 0, output
    assert "[1/1] job, 1 CPU, repeat 1: 1,235 cells/s" in output
    assert output.rfind("\x1b[?25h") > output.rfind("\x1b[?25l")  # the cursor is shown
    (log,) = Path(".snakemake/log").iterdir()
    for line in ("Job stats", "Finished jobid"):
        assert (line in output, line in log.read_text()) == (False, True)


@pytest.mark.slow
def test_snakemakes_own_error_reaches_the_screen(folder):
    assert "No rule to produce figurs" in folder.run("figurs", succeeds=False)
