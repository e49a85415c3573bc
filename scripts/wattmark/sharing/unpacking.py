"""Reading an archive that anyone may have made. No name in it becomes a path until it is checked."""

import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from pydantic import ValidationError

from wattmark.errors import UserError
from wattmark.records.model import FORMAT_VERSION, Record
from wattmark.records.old_records import as_meant
from wattmark.records.store import RECORD_FILE, Run, parse_json
from wattmark.sharing import layout
from wattmark.sharing.artefacts import ARTEFACTS, UNREADABLE

# Besides those: a password, and a method of compression that Python lacks.
_DAMAGE = (*UNREADABLE, RuntimeError)


class _RefusedError(Exception):
    pass


@dataclass(frozen=True)
class Opened:
    file: zipfile.ZipFile
    contents: layout.Contents
    runs: list[Run]  # their folders are places in the archive


def is_ours(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as file:
            return layout.CONTENTS_FILE in file.namelist()
    except (OSError, *_DAMAGE):
        return False


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    if reason := layout.past_limit([(member.filename, member.file_size) for member in members]):
        raise _RefusedError(reason)
    for member in members:
        path = PureWindowsPath(member.filename)  # which knows both kinds of slash
        if path.anchor or ".." in path.parts:
            raise _RefusedError(f"{member.filename[:200]!r} reaches outside its folder")
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise _RefusedError(f"{member.filename[:200]!r} is a link or a device, not a plain file")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _RefusedError("it is not compressed as `wattmark export` does it")
        if member.header_offset < 0:
            raise ValueError("a part of it is missing")


def _json(file: zipfile.ZipFile, name: str, version_key: str, newest: int) -> object:
    with file.open(name) as member:  # by its stated size, which has been held to the limit
        stored = parse_json(member.read(file.getinfo(name).file_size + 1))
    version = stored.get(version_key) if isinstance(stored, dict) else None
    if isinstance(version, int) and version > newest:
        raise _RefusedError(
            f"a newer Wattmark wrote it, in format {version}, and this one reads {newest}. Upgrade"
        )
    if version != newest:
        raise ValueError(f"{name} has no format number")
    return stored


def _run(file: zipfile.ZipFile, folder: str, names: set[str]) -> Run:
    stored = _json(file, f"{folder}/{RECORD_FILE}", "format_version", FORMAT_VERSION)
    run = Run(Path(folder), record := as_meant(Record.model_validate(stored)))
    if (record.point.workload, record.point.key) != run.folder.parts[-3:-1]:
        raise ValueError(f"the settings in {folder} are not those of its place")
    if record.status == "ok" and not record.windows:
        raise ValueError(f"{folder} finished but holds no window")
    for name, packed_as in record.artefacts.items():
        if (
            name not in ARTEFACTS
            or ARTEFACTS[name].packed_as != packed_as
            or f"{folder}/{packed_as}" not in names
        ):
            raise ValueError(f"{folder} names the file {packed_as[:200]!r}, which is not beside it")
    return run


def _read(file: zipfile.ZipFile) -> Opened:
    _check_members(file.infolist())
    listed = [member.filename for member in file.infolist() if not member.is_dir()]
    if layout.CONTENTS_FILE not in listed:
        raise _RefusedError(
            f"it has no {layout.CONTENTS_FILE} at its top, so `wattmark export` did not write it. "
            "Unpack logs, and save a spreadsheet as CSV, before importing them"
        )
    contents = layout.Contents.model_validate(_json(file, layout.CONTENTS_FILE, "format", layout.FORMAT))
    names, folders = set(listed), dict[str, None]()
    for name in listed:
        if match := layout.RUN_FILE.fullmatch(name):
            folders[match["run"]] = None
        elif name not in (layout.CONTENTS_FILE, layout.SUMMARY_FILE):
            raise ValueError(f"{name[:200]!r} does not belong in it")
    if len(names) < len(listed):
        raise ValueError("two of its files have one name")
    if len(folders) != contents.runs:
        raise ValueError(f"it should hold {contents.runs} runs, and holds {len(folders)}")
    return Opened(file, contents, [_run(file, folder, names) for folder in folders])


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return str(error) or type(error).__name__


@contextmanager
def opened(path: Path) -> Iterator[Opened]:
    """Damage that shows only while its files are read is reported in the same way."""
    try:
        with zipfile.ZipFile(path) as file:
            yield _read(file)
    except _RefusedError as reason:
        raise UserError(f"{path} was refused, and nothing was stored: {reason}.") from None
    except _DAMAGE as error:
        raise UserError(
            f"{path} is damaged, and nothing was stored: {_cause(error)}. Ask for it to be sent again."
        ) from None
