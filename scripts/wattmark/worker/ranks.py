"""One process a device, for an engine that works so. Each node's worker starts and watches its ranks."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

Failure = dict[str, Any]  # the content of a `failure` event
Settings = dict[str, Any]

# From the runner to each node's worker: its place in the job, the job's hosts, and a port of the first.
NODE_VARIABLE = "WATTMARK_NODE"
_VARIABLE = "WATTMARK_RANK"
# On a network file system, a node that compiles replaces files that another has open, and that one crashes.
_COMPILE_CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
_LOOK_PERIOD_S = 0.05
_GRACE_S = 1.0  # for the rank that failed first to say why, if another noticed and ended before it
_OTHER_NODES_GRACE_S = 4.0  # the same, where that rank may be on another node
_LOST_A_PEER = re.compile(
    r"(closed|reset) by peer|Broken pipe|remote process exited|RemoteError|DistNetworkError|SIGABRT"
)


@dataclass(frozen=True)
class Rank:
    index: int
    count: int
    folder: str  # where this node's ranks leave their failures, and meet if there is no other node
    device: int = 0  # among its node's
    host: str = ""  # in a job on several
    meeting: tuple[str, int] | None = None  # the first node, and its port

    @property
    def failure_file(self) -> Path:
        return Path(self.folder, f"failure-{self.index}.json")

    @property
    def name(self) -> str:
        return f"Rank {self.index} of {self.count}" + (f", on {self.host}," if self.host else "")


def devices_per_node(settings: Settings) -> int:
    return int(settings["devices"] // settings.get("nodes", 1))


def rank_count(settings: Settings) -> int:
    return int(settings["devices"] * settings.get("ranks_per_gpu", 1))


def own_rank() -> Rank | None:
    """None in a worker that is alone, and in the one that starts the ranks."""
    return Rank(*json.loads(said)) if (said := os.environ.get(_VARIABLE)) else None


def is_reporter() -> bool:
    return (rank := own_rank()) is None or rank.index == 0


def _ranks_here(settings: Settings, folder: str) -> list[Rank]:
    count, nodes = rank_count(settings), settings.get("nodes", 1)
    node, hosts, port = json.loads(os.environ[NODE_VARIABLE]) if nodes > 1 else (0, [""], None)
    here, meeting = count // nodes, (hosts[0], port) if port else None
    return [
        Rank(node * here + local, count, folder, local % devices_per_node(settings), hosts[node], meeting)
        for local in range(here)
    ]


def _environment(rank: Rank, ranks: list[Rank]) -> dict[str, str]:
    # Each rank would otherwise start a thread for every core.
    usual = {"OMP_NUM_THREADS": str(max(len(os.sched_getaffinity(0)) // len(ranks), 1))}
    if not rank.meeting:
        usual["GLOO_SOCKET_IFNAME"] = "lo"  # a node's own name need not resolve
    own = {_VARIABLE: json.dumps(astuple(rank))}
    if rank.meeting:
        folder = f"node-{rank.index // len(ranks) + 1}"
        own |= {name: str(Path(os.environ[name], folder)) for name in _COMPILE_CACHES if name in os.environ}
    if len({each.device for each in ranks}) < len(ranks):
        # NCCL refuses two ranks on one card, unless they seem to be on different hosts.
        own |= {"NCCL_HOSTID": f"rank{rank.index}", "NCCL_IB_DISABLE": "1"}
        own |= {} if rank.meeting else {"NCCL_SOCKET_IFNAME": "lo"}
    return usual | dict(os.environ) | own


def _cause(ranks: list[Rank], statuses: list[int | None]) -> Failure:
    """A rank that loses its peer fails too. So the cause is one that left no word, or else the earliest."""
    for rank, status in zip(ranks, statuses, strict=True):
        if status and not rank.failure_file.exists():
            how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
            return {"status": "crashed", "reason": f"{rank.name} {how}. See the log."}
    said = (json.loads(rank.failure_file.read_text()) for rank in ranks if rank.failure_file.exists())
    first: Failure = min(said, key=lambda failure: failure.pop("at_s"))
    return first


def leave_failure(rank: Rank, failure: Failure, at_s: float) -> None:
    reason = f"{rank.name.removesuffix(',')}: {failure['reason']}"
    draft = rank.failure_file.with_suffix(".draft")
    draft.write_text(json.dumps(failure | {"reason": reason, "at_s": at_s}))
    draft.replace(rank.failure_file)


def run_ranks(settings: Settings) -> Failure | None:
    """Run this process's own command line as each of this node's ranks. The first failure ends them all."""
    with tempfile.TemporaryDirectory(prefix="wattmark-ranks-") as folder:
        ranks = _ranks_here(settings, folder)
        argv = [sys.executable, *sys.orig_argv[1:]]
        processes = [subprocess.Popen(argv, env=_environment(rank, ranks)) for rank in ranks]
        try:
            while not any(statuses := [each.poll() for each in processes]):
                if None not in statuses:
                    return None
                time.sleep(_LOOK_PERIOD_S)
            time.sleep(_GRACE_S)
            failure = _cause(ranks, [each.poll() for each in processes])
        finally:
            for process in processes:
                process.kill()
            for process in processes:
                process.wait()
    if ranks[0].meeting and _LOST_A_PEER.search(failure["reason"]):
        time.sleep(_OTHER_NODES_GRACE_S)  # the runner takes the first failure that any node reports
    return failure
