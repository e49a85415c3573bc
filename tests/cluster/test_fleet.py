import os
import sys

import pytest

from support import sysfs
from support.cluster import RUN_ON_SLURM
from support.folder import command, wait_for
from support.needs import need, need_programs

# Each waits for another, so the study ends only if nodes are measured side by side.
TOGETHER = "touch began.$(hostname); until [ $(ls began.* | wc -l) -ge 2 ]; do sleep 0.1; done"
RATE = "echo rate: $(cat $WATTMARK_SYSFS/speed)"


def plug_in(speed=100, width=16, cap_w=300):
    slot = sysfs.pci_device(sysfs.root() / "devices/pci0000:00", "0000:00:01.0")
    card = sysfs.amd_gpu(0, below=slot, power1_average=10**8, power1_cap=cap_w * 10**6).parents[1]
    sysfs.pci_device(slot, card.name, vendor="0x1002", width=width, serial_number=f"S-{speed}-{width}")
    sysfs.write(sysfs.root(), speed=speed)


def accept(folder):
    process = folder.start("accept", "delivery")
    return process.communicate()[0], process.returncode


def runs_by_node(folder):
    runs = folder.runs()
    return {
        node: sorted(run.folder for run in runs if run.node == node) for node in {run.node for run in runs}
    }


@pytest.mark.slow
def test_a_slow_node_a_down_one_and_a_narrow_link_are_each_named(folder, slurm_cluster):
    cluster = slurm_cluster(nodes=5, down=["node3"])
    odd = {"node2": {"speed": 80, "cap_w": 200}, "node4": {"width": 8}}
    for node in cluster.nodes:
        with cluster.sysfs_of(node):
            plug_in(**odd.get(node, {}))
    # The timed part is too brief for this machine's other work to flag it.
    job = command(f"{TOGETHER}; echo go; {RATE}", start="go")
    folder.configure(
        repeats=2,
        workloads={"job": job},
        systems={"delivery": {"slurm": {"partition": "main"}, "each_node": True}},
        accept=[{"workload": "job", "min": 95}],
    )
    output = folder.wattmark(*RUN_ON_SLURM, succeeds=False)
    assert "delivery/node[1-2,4-5]: at least 2 runs to make through Slurm" in output
    assert "delivery/node3: Slurm lists it as down (broken)." in output
    assert sorted(cluster("squeue", "-h", "--states=all", "--format=%N").split()) == [
        "node1",
        "node2",
        "node4",
        "node5",
    ]
    assert all(run.record.node.host == run.node for run in folder.runs())
    assert [row["system"] for row in folder.headlines("summary")] == ["delivery"]

    output, status = accept(folder)
    assert status == 3
    assert "Of 5 nodes, 2 passed, 2 failed and 1 was not measured." in output
    assert "node3: not measured\n    Slurm lists it as down (broken)." in output
    failed = folder.table("acceptance", verdict="fail")
    assert [(row["node"], row["check"], row["value"], row["limit"], row["serial"]) for row in failed] == [
        ("node2", "limit: job, 1 GPU, minimum", "80", "95", ""),
        ("node2", "fleet: job, 1 GPU", "80", "95", ""),
        ("node2", "same: power limit", "200 W", "300 W", "S-80-16"),
        ("node4", "health: PCIe link width", "8", "16", "S-100-8"),
    ]

    # The report's own command measures a repaired node again, and touches no other.
    before = runs_by_node(folder)
    with cluster.sysfs_of("node4"):
        plug_in()
    folder.wattmark(*RUN_ON_SLURM, "--omit-from", "list_records", *failed[-1]["command"].split()[4:])
    after = runs_by_node(folder)
    assert len(after.pop("node4")) == 2 * len(before.pop("node4"))
    assert after == before
    assert "Of 5 nodes, 3 passed, 1 failed and 1 was not measured." in accept(folder)[0]


@pytest.mark.slow
def test_a_node_that_is_drained_while_its_job_waits_holds_nothing_up(folder, slurm_cluster):
    cluster = slurm_cluster(nodes=1)
    cluster("sbatch", "--exclusive", "--wrap=sleep 600")
    system = {"slurm": {"gpus_per_node": 0}, "each_node": "node[1-2]"}
    folder.configure(repeats=1, workloads={"job": command("echo rate: 1")}, systems={"delivery": system})
    process = folder.start(*RUN_ON_SLURM)
    wait_for(lambda: cluster.job_states() == ["RUNNING", "PENDING"])
    cluster("scontrol", "update", "nodename=node1", "state=drain", "reason=bad fan")
    folder.finish(process, succeeds=False)
    assert cluster.job_states() == ["RUNNING", "CANCELLED"]
    output, status = accept(folder)
    assert status == 5
    assert "node1: not measured\n    Slurm lists it as draining (bad fan)." in output
    assert "node2: not measured\n    Slurm lists no such node in the default partition." in output


@pytest.mark.slow
def test_hosts_with_no_scheduler_measure_themselves_at_once_in_one_folder(folder):
    need_programs("unshare")
    need(os.geteuid() == 0, "root, to give each process a host name")
    job = command(f"{TOGETHER}; echo go; echo rate: 100", start="go")
    folder.configure(repeats=2, workloads={"job": job}, systems={"delivery": {"each_node": "n[1-3]"}})
    processes = []
    for host in ("n1", "n2.cluster"):
        as_host = f'hostname {host}; WATTMARK_LOCK=$WATTMARK_LOCK.{host} exec "$@"'
        folder.program = ["unshare", "--uts", "sh", "-c", as_host, "-", sys.executable, "-m", "wattmark"]
        processes.append(folder.start("run"))
    for process in processes:
        folder.finish(process)
    assert {node: len(runs) for node, runs in runs_by_node(folder).items()} == {"n1": 2, "n2": 2}
    assert len(folder.headlines("runs")) == 4
    output, status = accept(folder)
    assert (status, output.partition("\n")[0]) == (
        5,
        "delivery: Of 3 nodes, 2 passed and 1 was not measured.",
    )
    folder.program = [sys.executable, "-m", "wattmark"]
    assert "is not the node" in folder.wattmark("measure", "--workload", "job", succeeds=False)
