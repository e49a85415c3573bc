"""One measurement on a host at a time, across studies and users."""

import contextlib
import fcntl
import logging
import os
from collections.abc import Iterator
from pathlib import Path

# Not under TMPDIR, which differs between sessions on one host.
DEFAULT_LOCK = "/tmp/wattmark-host.lock"

log = logging.getLogger(__name__)


@contextlib.contextmanager
def host_lock(alone: bool) -> Iterator[int]:
    """Measuring and pulling hold it alone; drawing shares it. Yields the descriptor."""
    path = Path(os.environ.get("WATTMARK_LOCK", DEFAULT_LOCK))
    # Linux refuses O_CREAT on another user's file in /tmp, so create and open apart.
    with contextlib.suppress(FileExistsError):
        created = os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY)
        os.fchmod(created, 0o666)
        os.close(created)
    with path.open("rb") as file:
        mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
        try:
            fcntl.flock(file, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("Waiting for other Wattmark work on this host (it holds %s).", path)
            fcntl.flock(file, mode)
        yield file.fileno()
