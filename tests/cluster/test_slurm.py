from pathlib import Path

import pytest

from support import sysfs
from support.cluster import RUN_ON_SLURM
from support.folder import StudyFolder, command, wait_for
from support.records import gpu_node, store_command
from wattmark.study.config import Slurm, System
from wattmark.study.loading import checked_study
from wattmark.study.points import expand
from wattmark.study.progress import Durations
from wattmark.workflow import slurm as asking


@pytest.mark.slow
def test_two_systems_with_one_job_cancelled_midway(folder, slurm_cluster):
    slurm = slurm_cluster()
    with slurm.sysfs_of("node1"):
        sysfs.amd_node(2)
    note = "echo $ROCR_VISIBLE_DEVICES >> masks; echo $NAME $SLURM_JOB_ID >> jobs; scontrol --oneliner show job $SLURM_JOB_ID > $NAME.job"
    block = "[ ${NAME}{devices} = gpus2 ] && [ ! -e blocked ] && { echo $SLURM_JOB_ID > b; mv b blocked; sleep 600; }"
    systems = {
        "gpus": {
            "slurm": {"gpu_type": "mi50-32gb", "constraint": "xgmi", "max_minutes": 30},
            "setup": "export NAME=gpus",
        },
        "single": {
            "slurm": {"partition": "other"},
            "gpus": 1,
            "match": {"gpu": "MI50"},
            "env": {"NAME": "single"},
        },
        "typo": {"slurm": {"partition": "nowhere"}},
    }
    folder.configure(
        repeats=1, workloads={"job": command(f"{note}; {block}; sleep 0.3; echo rate: 1")}, systems=systems
    )
    process = folder.start(*RUN_ON_SLURM)
    wait_for(lambda: Path("blocked").exists() or process.poll() is not None, timeout_s=300)
    assert process.poll() is None, process.stdout.read()
    stored = folder.stored_bytes()
    Path("config.yaml").write_text("edited: while jobs wait")
    slurm("scancel", Path("blocked").read_text().strip())
    output = folder.finish(process, succeeds=False)

    assert "single: job, 1 GPU, repeat 1: 1.00 cells/s" in output  # told from the node
    assert "A job of the rule `measure_on_slurm` did not finish." in output
    assert "typo: Slurm refuses it" in output
    assert "invalid partition" in output.lower()
    rows = [
        (row["system"], row["devices"], row["status"], row["power_w"], row["gpu_power_w"])
        for row in folder.headlines("runs")
    ]
    assert rows == [
        ("gpus", "1", "ok", "200", "100"),
        ("gpus", "2", "ok", "200", "200"),
        ("single", "1", "ok", "200", "100"),
    ]
    assert stored
    assert stored.items() < folder.stored_bytes().items()
    assert Path("results/figures/job-scaling.pdf").exists()
    first, cancelled, resumed = (
        line.split()[1] for line in Path("jobs").read_text().splitlines() if "gpus" in line
    )
    assert first == cancelled != resumed  # one allocation served both points, and only one was run again
    for name, wanted in (
        ("gpus", "Partition=main Features=xgmi TimeLimit=00:30:00 TresPerNode=gres:gpu:mi50-32gb:2"),
        ("single", "Partition=other TresPerNode=gres:gpu:2"),
    ):
        assert {*wanted.split(), "OverSubscribe=NO", "NumNodes=1", "NumCPUs=2"} <= set(
            Path(f"{name}.job").read_text().split()
        )
    assert sorted(Path("masks").read_text().split()) == ["0", "0", "0,1", "0,1"]
    assert "sleep 600" not in slurm("ps", "-eo", "args")


@pytest.mark.slow
def test_a_preempted_job_is_submitted_again(folder, slurm_cluster):
    slurm = slurm_cluster()
    script = "[ -e begun ] || { touch begun; sleep 600; }; echo rate: 1"
    folder.configure(
        repeats=1, workloads={"job": command(script)}, systems={"cpu": {"slurm": {"gpus_per_node": 0}}}
    )
    process = folder.start(*RUN_ON_SLURM)
    wait_for(Path("begun").exists)
    slurm("sbatch", "--partition=urgent", "--exclusive", "--wrap=true")
    folder.finish(process)
    assert "PREEMPTED" in slurm.job_states()
    assert [row["status"] for row in folder.headlines("runs")] == ["ok"]


@pytest.mark.slow
def test_a_node_that_saves_nothing_gets_three_allocations(folder, slurm_cluster):
    slurm = slurm_cluster()
    system = {"slurm": {"gpus_per_node": 0}}
    folder.configure(
        repeats=1, workloads={"job": command("scancel $SLURM_JOB_ID; sleep 600")}, systems={"cpu": system}
    )
    assert "cpu: 3 allocations in a row saved no run" in folder.wattmark(*RUN_ON_SLURM, succeeds=False)
    assert slurm.job_states() == ["CANCELLED"] * 3


def test_only_known_run_times_shorten_a_request():
    store_command("a", [1], "old", "cells/s")
    durations = Durations(run.record for run in StudyFolder.runs())
    study = checked_study({"workloads": {"solver": command(["old", "new"])}})
    old, new = expand(study, "a", System(), gpu_node(1))
    assert [asking.minutes_to_ask(Slurm(), durations, points) for points in ([old], [old, new])] == [16, 240]


@pytest.mark.slow
def test_work_continues_in_a_further_allocation(folder, slurm_cluster):
    slurm = slurm_cluster()
    until_20_s_are_left = (
        "until squeue -h -j $SLURM_JOB_ID -o %L | grep -q '^0:\\([01].\\|20\\)'; do sleep 0.3; done"
    )
    scripts = [f"echo $SLURM_JOB_ID >> jobs; {wait}; echo rate: 1" for wait in (until_20_s_are_left, "true")]
    system = {"slurm": {"max_minutes": 1, "gpus_per_node": 0}}
    folder.configure(repeats=1, workloads={"job": command(scripts)}, systems={"cpu": system})
    folder.wattmark(*RUN_ON_SLURM)
    assert [row["status"] for row in folder.headlines("runs")] == ["ok", "ok"]
    assert len(set(Path("jobs").read_text().split())) == 2
    assert "nothing to measure" in folder.wattmark(*RUN_ON_SLURM)
    assert len(slurm.job_states()) == 2


SINFO = "cpu*|(null)|(null)\ngpu|a,nvlink|gpu:v100:8(S:0-1),gpu:t4:2(S:0,1)\ngpu|a|gpu:v100:4,mps:400\ngpu|old|gpu:3\n"


@pytest.mark.parametrize(
    ("system", "gres"),
    [
        ({"slurm": {}}, None),
        ({"slurm": {"partition": "gpu", "gpu_type": "v100"}, "gpus": [1, 2]}, "gpu:v100:8"),
        ({"slurm": {"partition": "gpu", "gpu_type": "t4"}}, "gpu:t4:2"),
        ({"slurm": {"partition": "gpu", "constraint": "old"}}, "gpu:3"),
        ({"slurm": {"partition": "gpu", "gpu_type": "v100", "gpus_per_node": 4}}, "gpu:v100:4"),
    ],
)
def test_all_of_a_nodes_gpus_are_asked_for(monkeypatch, system, gres):
    monkeypatch.setattr(asking, "ask", lambda *argv: SINFO)
    assert asking.gres(System.model_validate(system), ask_slurm=True) == gres
