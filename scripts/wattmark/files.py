"""Writing files whole or not at all, and naming things by their content."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import socket
import stat
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

Stamp = tuple[int, int, int]  # size, time of the last write, inode
_DRAFT = re.compile(r"\.(?P<name>\.?[^.].*)\.(?P<host>[0-9a-f]{12})-(?P<pid>[0-9]+)-[0-9a-f]{8}")


def _this_host() -> str:
    """Names the place within which a process number means one process."""
    return short_hash([socket.gethostname(), Path("/proc/self/ns/pid").stat().st_ino])


def draft_of(path: Path) -> Path:
    """A hidden name that tells who is writing, so that what a kill leaves can be recognised."""
    return path.with_name(f".{path.name}.{_this_host()}-{os.getpid()}-{uuid.uuid4().hex[:8]}")


def write_by_rename(path: Path, content: bytes, is_durable: bool = True) -> None:
    """Unless `is_durable`, a power cut may leave the file empty."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    try:
        with draft.open("wb") as stream:
            stream.write(content)
            if is_durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def flush_to_disk(folder: Path) -> None:
    """Or a power cut after the folder's rename could leave its files empty."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as stream:
            os.fsync(stream.fileno())


@contextlib.contextmanager
def claim(hidden_folder: Path) -> Iterator[None]:
    """Marks it as this process's, for `remove_abandoned`."""
    mark = draft_of(hidden_folder)
    try:
        mark.touch()
        yield
    finally:
        mark.unlink(missing_ok=True)


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
    except OSError:
        return False


def is_abandoned(path: Path) -> bool:
    """Whether it is the user's draft, and its writer has died on this host. Another host's may be in use."""
    draft = _DRAFT.fullmatch(path.name)
    with contextlib.suppress(OSError):
        if draft and draft["host"] == _this_host() and not is_running(int(draft["pid"])):
            return path.stat().st_uid == os.getuid()  # /proc may hide other users' processes
    return False


def remove_abandoned(paths: Iterable[Path]) -> None:
    for path in filter(is_abandoned, paths):
        if (name := path.name[1:].rpartition(".")[0]).startswith("."):  # the mark of a claimed folder
            shutil.rmtree(path.with_name(name), ignore_errors=True)
        with contextlib.suppress(OSError):
            path.unlink()


def status_of(path: str) -> os.stat_result | None:
    """None unless it is a regular file."""
    with contextlib.suppress(OSError, ValueError):
        status = Path(path).stat()
        return status if stat.S_ISREG(status.st_mode) else None
    return None


def stamp_of(path: str | Path) -> Stamp | None:
    status = status_of(str(path))
    return (status.st_size, status.st_mtime_ns, status.st_ino) if status else None


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def short_hash(value: object) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()[:12]
