"""One process a device, for an engine that works so. The worker starts these ranks, and watches them."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Failure = dict[str, Any]  # the content of a `failure` event

_VARIABLE = "WATTMARK_RANK"
_LOOK_PERIOD_S = 0.05
_GRACE_S = 1.0  # for the rank that failed first to say why, if another noticed and ended before it


@dataclass(frozen=True)
class Rank:
    index: int
    count: int
    folder: str  # where the ranks meet, and leave their failures

    @property
    def failure_file(self) -> Path:
        return Path(self.folder, f"failure-{self.index}.json")


def own_rank() -> Rank | None:
    """None in a worker that is alone, and in the one that starts the ranks."""
    return Rank(*json.loads(said)) if (said := os.environ.get(_VARIABLE)) else None


def is_reporter() -> bool:
    return (rank := own_rank()) is None or rank.index == 0


def _environment(rank: Rank) -> dict[str, str]:
    # Each rank would otherwise start a thread for every core.
    threads = {"OMP_NUM_THREADS": str(max(len(os.sched_getaffinity(0)) // rank.count, 1))}
    return threads | dict(os.environ) | {_VARIABLE: json.dumps([rank.index, rank.count, rank.folder])}


def _cause(ranks: list[Rank], statuses: list[int | None]) -> Failure:
    """A rank that loses its peer fails too. So the cause is one that left no word, or else the earliest."""
    for rank, status in zip(ranks, statuses, strict=True):
        if status and not rank.failure_file.exists():
            how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
            return {"status": "crashed", "reason": f"Rank {rank.index} of {rank.count} {how}. See the log."}
    said = (json.loads(rank.failure_file.read_text()) for rank in ranks if rank.failure_file.exists())
    first: Failure = min(said, key=lambda failure: failure.pop("at_s"))
    return first


def leave_failure(rank: Rank, failure: Failure, at_s: float) -> None:
    reason = f"Rank {rank.index} of {rank.count}: {failure['reason']}"
    draft = rank.failure_file.with_suffix(".draft")
    draft.write_text(json.dumps(failure | {"reason": reason, "at_s": at_s}))
    draft.replace(rank.failure_file)


def run_ranks(count: int) -> Failure | None:
    """Run this process's own command line as each rank. The first failure ends them all."""
    with tempfile.TemporaryDirectory(prefix="wattmark-ranks-") as folder:
        ranks = [Rank(index, count, folder) for index in range(count)]
        argv = [sys.executable, *sys.orig_argv[1:]]
        processes = [subprocess.Popen(argv, env=_environment(rank)) for rank in ranks]
        try:
            while not any(statuses := [each.poll() for each in processes]):
                if None not in statuses:
                    return None
                time.sleep(_LOOK_PERIOD_S)
            time.sleep(_GRACE_S)
            return _cause(ranks, [each.poll() for each in processes])
        finally:
            for process in processes:
                process.kill()
            for process in processes:
                process.wait()
