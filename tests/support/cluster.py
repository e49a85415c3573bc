"""A real Slurm cluster inside this machine: a login node, and compute nodes that are hosts of their own.

    def test_something(folder, slurm_cluster):
        cluster = slurm_cluster(nodes=3, down=["node3"], clock_offsets_s={"node2": 10**6})
        with cluster.sysfs_of("node1"):
            sysfs.amd_node(2, power_w=150)
        folder.wattmark(*RUN_ON_SLURM)

Each node has its own network, host name, processes, /dev/shm, sysfs and host lock, and a veth pair to a
bridge on the login node. All of it is inside the login node's namespaces, so two clusters cannot collide,
nothing is reachable from outside, and everything ends with the login node's first process.
"""

import contextlib
import os
import subprocess
from pathlib import Path
from unittest import mock

import psutil
import pytest

from support.folder import wait_for
from support.needs import need, need_programs

RUN_ON_SLURM = (
    *("run", "--profile", "slurm"),
    *("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1"),
)
GPU_TYPE = "mi50-32gb"
SLURM_CONF = """\
ClusterName=test
SlurmctldHost=login
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog={folder}/task-prolog
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
KillWait=5
MinJobAge=3600
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n/slurmd.pid
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=DEFAULT CPUs=2 RealMemory=4000 Gres=gpu:{gpu_type}:2 Features=xgmi
{nodes}
PartitionName=main Nodes=ALL Default=YES MaxTime=300 State=UP
PartitionName=other Nodes=ALL MaxTime=300 State=UP
PartitionName=urgent Nodes=ALL PriorityTier=2 State=UP
"""
# Slurm runs this before each task, and gives the task the variables that it prints.
TASK_PROLOG = """\
#!/bin/sh
echo export WATTMARK_SYSFS={folder}/$SLURMD_NODENAME/sys
echo export WATTMARK_LOCK={folder}/$SLURMD_NODENAME/lock
"""
# Slurm's config must be in its default place, since the executor drops SLURM_CONF; so that place is
# replaced, in this cluster's own mount namespace.
START_LOGIN_NODE = """\
set -e
hostname login
mount --bind {folder}/etc /etc/slurm
mount --bind {folder}/hosts /etc/hosts
ip link set lo up
ip link add switch type bridge
ip address add 10.0.0.254/24 dev switch
ip link set switch up
mknod {folder}/gpu0 c 1 3
mknod {folder}/gpu1 c 1 5
mungekey --create --keyfile {folder}/munge.key
munged --force --key-file {folder}/munge.key --socket {folder}/munge.socket --pid-file {folder}/munge.pid \
    --log-file {folder}/munge.log --seed-file {folder}/munge.seed
slurmctld -D &
touch {folder}/started
wait
"""
# It runs on the login node, whose network it holds open as descriptor 3 to plug the cable into.
START_NODE = """\
exec 3</proc/self/ns/net
exec unshare --net --mount --uts --ipc --pid --mount-proc --kill-child {clocks} bash -ec '
hostname {name}
mount -t tmpfs tmpfs /dev/shm
ip link set lo up
ip link add eth0 type veth peer name {name} netns /proc/self/fd/3
nsenter --net=/proc/self/fd/3 ip link set {name} master switch up
exec 3<&-
ip address add {address}/24 dev eth0
ip link set eth0 up
slurmd -D &
wait'
"""


class Cluster:
    """Its nodes are node1, node2 and so on. Slurm believes that each has two CPUs and two GPUs."""

    def __init__(self, folder, nodes):
        self.folder = folder
        self.addresses = {f"node{number}": f"10.0.0.{number}" for number in range(1, nodes + 1)}
        self.nodes = list(self.addresses)
        self.enter = []  # the words before a command that make it run on the login node
        self._started = {}

    def __call__(self, *argv):
        """Runs a command on the login node, and returns what it printed."""
        argv = [*self.enter, *map(str, argv)]
        return subprocess.run(argv, check=True, capture_output=True, text=True).stdout

    @contextlib.contextmanager
    def sysfs_of(self, node):
        """Inside it, `support.sysfs` writes this node's hardware and sensors. They may change at any time."""
        with mock.patch.dict(os.environ, WATTMARK_SYSFS=str(self.folder / node / "sys")):
            yield

    @contextlib.contextmanager
    def job(self, nodes, *scripts):
        """Runs these shell lines in an allocation, which is then held so that Slurm does not tidy it up."""
        done, log, lines = self.folder / "done", self.folder / "job.log", "; ".join(scripts)
        script = f"{{ {lines}; }} > {log} 2>&1; touch {done}; exec sleep 3600"
        asked = [f"--nodes={nodes}", "--exclusive", "--gres=gpu:2", f"--wrap={script}"]
        name = self("sbatch", "--parsable", *asked).strip()
        try:
            yield lambda: wait_for(done.exists, timeout_s=300) and log.read_text()
        finally:
            self("scancel", name)
            done.unlink(missing_ok=True)

    def job_states(self):
        return self("squeue", "--noheader", "--states=all", "--sort=i", "--format=%T").split()

    def processes(self, node):
        """Everything that runs there but Slurm's own daemons and the shell that started them."""
        return [
            process
            for process in self._first_process(node).children(recursive=True)
            if _name_if_running(process) not in (None, "slurmd", "slurmstepd")
        ]

    def power_off(self, node):
        """Its cable goes first, so that nothing on it can say goodbye."""
        self("ip", "link", "delete", node)
        self._first_process(node).kill()

    def _first_process(self, node):
        # nsenter and unshare each stay as the parent of what they start.
        return psutil.Process(self._started[node].pid).children()[0].children()[0]

    def _start(self, name, argv):
        with (self.folder / f"{name}.log").open("w") as log:
            self._started[name] = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _write_config(self, down, settings):
        folder = self.folder
        nodes = [f"NodeName={n}{' State=DOWN Reason=broken' if n in down else ''}" for n in self.nodes]
        hosts = {"localhost": "127.0.0.1", "login": "10.0.0.254", **self.addresses}
        for name in ("etc", *self.nodes):
            (folder / name).mkdir()
        for name, text in {
            "etc/slurm.conf": SLURM_CONF.format(folder=folder, gpu_type=GPU_TYPE, nodes="\n".join(nodes))
            + "".join(f"{key}={value}\n" for key, value in settings.items()),
            "etc/gres.conf": f"Name=gpu Type={GPU_TYPE} File={folder}/gpu[0-1]\n",
            "etc/cgroup.conf": "CgroupPlugin=cgroup/v1\n",
            "hosts": "".join(f"{address} {name}\n" for name, address in hosts.items()),
            "task-prolog": TASK_PROLOG.format(folder=folder),
        }.items():
            (folder / name).write_text(text)
        (folder / "task-prolog").chmod(0o755)

    def start(self, down, clock_offsets_s, settings):
        self._write_config(down, settings)
        spaces = ["--net", "--mount", "--uts", "--pid"]
        # With --pdeathsig the cluster ends even if pytest is killed.
        unshare = ["setpriv", "--pdeathsig=KILL", "unshare", *spaces, "--mount-proc", "--kill-child"]
        self._start("login", [*unshare, "bash", "-c", START_LOGIN_NODE.format(folder=self.folder)])
        wait_for((self.folder / "started").exists, timeout_s=30)
        (first,) = psutil.Process(self._started["login"].pid).children()
        self.enter = ["nsenter", f"--target={first.pid}", *spaces, f"--wdns={Path.cwd()}"]
        up = [node for node in self.nodes if node not in down]
        for node in up:
            ahead_s = clock_offsets_s.get(node)
            clocks = f"--time --monotonic={ahead_s} --boottime={ahead_s}" if ahead_s else ""
            script = START_NODE.format(name=node, address=self.addresses[node], clocks=clocks)
            self._start(node, [*self.enter, "bash", "-c", script])
        states = [*self.enter, "sinfo", "--noheader", "--Node", "--partition=main", "--format=%t"]
        wait_for(lambda: subprocess.run(states, capture_output=True).stdout.split().count(b"idle") == len(up))

    def stop(self):
        for process in self._started.values():
            if process is self._started["login"]:
                process.kill()
            process.wait(60)


def _name_if_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return None if process.status() == psutil.STATUS_ZOMBIE else process.name()
    return None


@pytest.fixture
def slurm_cluster(tmp_path_factory, folder):
    """Returns a function that starts a cluster. From then on `folder` runs Wattmark on its login node.

    `down` names nodes that never come up, and `clock_offsets_s` says how far ahead a node's monotonic and
    boot clocks are. Further keywords are lines of slurm.conf, such as `SlurmdTimeout=10`.
    """
    need_programs("slurmctld", "slurmd", "munged", "mungekey", "unshare", "nsenter", "setpriv", "ip")
    need(os.geteuid() == 0 and Path("/etc/slurm").is_dir(), "root, to start Slurm in namespaces of its own")
    with contextlib.ExitStack() as stack:

        def start(nodes=1, down=(), clock_offsets_s=None, **settings):
            cluster = Cluster(tmp_path_factory.mktemp("slurm"), nodes)
            stack.callback(cluster.stop)
            cluster.start(down, clock_offsets_s or {}, settings)
            folder.program = [*cluster.enter, *folder.program]
            return cluster

        yield start
