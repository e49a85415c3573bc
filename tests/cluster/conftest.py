"""A real OCI registry and a real one-node Slurm, both on loopback and both started here."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from support.folder import wait_for
from support.needs import need, need_programs


def call(*argv):
    return subprocess.run(list(map(str, argv)), check=True, capture_output=True, text=True).stdout


class Registry:
    """Its images hold a shell and the C library, and no Python."""

    def __init__(self, folder, port):
        self.folder, self.address = folder, f"127.0.0.1:{port}"

    def push(self, tag):
        """Returns the reference and its digest."""
        root, layout = self.folder / f"root-{tag}", self.folder / f"layout-{tag}"
        programs = [shutil.which(name) for name in ("sh", "cat", "sleep")]
        libraries = {Path(path) for path in re.findall(r"/\S+", call("ldd", *programs)) if ".so" in path}
        libc = next(path for path in libraries if path.name.startswith("libc."))
        libraries |= {
            path
            for name in ("m", "dl", "pthread", "rt", "util")
            for path in libc.parent.glob(f"lib{name}.so.?")
        }
        for source, target in [
            *((p, f"bin/{Path(p).name}") for p in programs),
            *((p, str(p)[1:]) for p in libraries),
        ]:
            (root / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, root / target)
        (root / "inside").write_text(f"rate: {tag}\n")
        call("umoci", "init", "--layout", layout)
        call("umoci", "new", "--image", f"{layout}:it")
        call("umoci", "insert", "--rootless", "--image", f"{layout}:it", root, "/")
        reference, digest = f"docker://{self.address}/tiny:{tag}", self.folder / "digest"
        call(
            "skopeo", "copy", "--dest-tls-verify=false", "--digestfile", digest, f"oci:{layout}:it", reference
        )
        return reference, digest.read_text()


@pytest.fixture
def registry(tmp_path, monkeypatch):
    need_programs("apptainer", "docker-registry", "skopeo", "umoci")
    monkeypatch.setenv("APPTAINER_NOHTTPS", "1")
    monkeypatch.setenv("APPTAINER_USERNS", "1")  # root in a sandbox lacks some capabilities
    with socket.socket() as finder:
        finder.bind(("127.0.0.1", 0))
        port = finder.getsockname()[1]
    config = tmp_path / "registry.yaml"
    storage = f"storage: {{filesystem: {{rootdirectory: {tmp_path}/data}}}}"
    config.write_text(f"version: 0.1\n{storage}\nhttp: {{addr: '127.0.0.1:{port}'}}\n")
    with subprocess.Popen(
        ["docker-registry", "serve", config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(lambda: psutil.Process(server.pid).net_connections())
            yield Registry(tmp_path, port)
        finally:
            server.kill()


SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 Gres=gpu:mi50-32gb:2 Features=xgmi
PartitionName=main Nodes={host} Default=YES MaxTime=300 State=UP
PartitionName=other Nodes={host} MaxTime=300 State=UP
PartitionName=urgent Nodes={host} PriorityTier=2 State=UP
"""
# Slurm's config must be in its default place, since the executor drops SLURM_CONF; so that place is
# replaced, in this cluster's own mount namespace.
START = """\
set -e
mount --bind {folder}/etc /etc/slurm
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mknod {folder}/gpu0 c 1 3
mknod {folder}/gpu1 c 1 5
mungekey --create --keyfile {folder}/munge.key
munged --force --key-file {folder}/munge.key --socket {folder}/munge.socket --pid-file {folder}/munge.pid \
    --log-file {folder}/munge.log --seed-file {folder}/munge.seed
slurmctld -D &
slurmd -D &
touch {folder}/started
wait
"""


@pytest.fixture
def slurm(tmp_path, folder):
    """Returns a function that runs a command on the cluster. `folder` runs Wattmark there too."""
    need_programs("slurmctld", "slurmd", "munged", "mungekey", "unshare", "nsenter", "ip")
    need(os.geteuid() == 0 and Path("/etc/slurm").is_dir(), "root, to start Slurm in namespaces of its own")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/slurm.conf").write_text(
        SLURM_CONF.format(host=socket.gethostname().partition(".")[0], folder=tmp_path)
    )
    (tmp_path / "etc/gres.conf").write_text(f"Name=gpu Type=mi50-32gb File={tmp_path}/gpu[0-1]\n")
    (tmp_path / "etc/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    unshare = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
    with (
        (tmp_path / "daemons.log").open("w") as log,
        subprocess.Popen(
            [*unshare, "bash", "-c", START.format(folder=tmp_path)], stdout=log, stderr=log
        ) as cluster,
    ):
        try:
            wait_for((tmp_path / "started").exists, timeout_s=30)
            (init,) = psutil.Process(cluster.pid).children()
            enter = ["nsenter", f"--target={init.pid}", "--net", "--mount", "--pid", f"--wdns={Path.cwd()}"]
            wait_for(lambda: b"idle" in subprocess.run([*enter, "sinfo"], capture_output=True).stdout)
            folder.program = [*enter, *folder.program]
            yield lambda *argv: call(*enter, *argv)
        finally:
            cluster.kill()
