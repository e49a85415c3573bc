"""The poster's Typst source, left for its authors to edit. An edit is never overwritten."""

import contextlib
import hashlib
import itertools
import json
import shutil
import sys
from pathlib import Path

from wattmark.files import write_by_rename

DIGESTS = "digests.json"  # of each file as it was left, by which an edit is known
UNUSED = "measure.typ"


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _written(folder: Path) -> dict[str, list[str]]:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(digests := json.loads((folder / DIGESTS).read_bytes()), dict):
            return digests
    return {}


def _keep_edits(folder: Path, files: list[Path]) -> None:
    """With every other file, so that the copy can still be typeset."""
    kept = next(path for count in itertools.count(1) if not (path := folder / f"edited-{count}").exists())
    kept.mkdir()
    for path in files:
        shutil.copy2(path, kept)
    print(f"The poster's source had been edited. That version is now in {kept}.", file=sys.stderr)


def leave_source(source: Path, folder: Path) -> None:
    new = {path.name: _digest(path) for path in source.iterdir() if path.name != UNUSED}
    written, files = _written(folder), [path for path in folder.glob("[!.]*") if path.is_file()]
    ours = {path.name: _digest(path) for path in files if path.name in new or path.name in written}
    if any(digest not in (*written.get(name, []), new.get(name)) for name, digest in ours.items()):
        _keep_edits(folder, files)
    # The list comes first and has both versions, so that what a kill leaves is not taken for an edit.
    both = {name: [*filter(None, [new.get(name), ours.get(name)])] for name in new | ours}
    write_by_rename(folder / DIGESTS, json.dumps(both).encode())
    for name in new | ours:
        if name not in new:
            (folder / name).unlink()
        elif new[name] != ours.get(name):
            write_by_rename(folder / name, (source / name).read_bytes())
    write_by_rename(folder / DIGESTS, json.dumps({name: [digest] for name, digest in new.items()}).encode())
