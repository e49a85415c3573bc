"""Invocations in one folder take turns at the tables and figures, and measure without a turn.

Snakemake deletes a job's outputs before the job starts and checks them after it ends, so a job's own lock
would be too short. The job that follows the measuring takes the lock, and passes it to Snakemake's process.
"""

import contextlib
import fcntl
import socket
from typing import BinaryIO

from wattmark import paths
from wattmark.files import remove_abandoned
from wattmark.runner.host_lock import take

LOCK = paths.SCRATCH / "turn.lock"
_OF_A_SYSTEM = (".*", "series-*/.*", "series-*/*/*/.*")
DRAFTS = (".*", *(f"{system}/{draft}" for system in ("*", "*/node=*") for draft in _OF_A_SYSTEM))


def take_turn() -> BinaryIO:
    """It lasts until the file is closed."""
    LOCK.parent.mkdir(exist_ok=True)
    file = LOCK.open("ab")
    with contextlib.suppress(OSError):  # Lustre may be mounted without locks
        take(file.fileno(), fcntl.LOCK_EX, "another invocation to finish this folder's figures")
    remove_abandoned(path for pattern in DRAFTS for path in paths.RESULTS.glob(pattern))
    return file


def receive_turn(invocation: str) -> socket.socket:
    """A file that is sent to this socket stays open, and so locked, until the socket is closed."""
    holder = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    holder.bind(f"\0wattmark-{invocation}")
    return holder


def take_turn_for(invocation: str) -> None:
    with take_turn() as file, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.connect(f"\0wattmark-{invocation}")
        socket.send_fds(sender, [b"turn"], [file.fileno()])
