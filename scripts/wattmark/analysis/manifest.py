"""All that the tables and figures depend on: which records exist, and how to present them."""

import contextlib
from pathlib import Path

from pydantic import BaseModel

from wattmark import paths
from wattmark.files import short_hash, write_by_rename
from wattmark.records.store import RECORD_FILE, Store
from wattmark.study.config import Study


def _stamp(path: Path) -> str:
    with contextlib.suppress(OSError):
        status = path.stat()
        return f"{status.st_size}@{status.st_mtime_ns}"
    return "unreadable"


class Manifest(BaseModel):
    records: dict[str, str]  # run folder to its record's size and time
    study: Study  # for labels, units, and which points are current
    code: str

    @classmethod
    def of(cls, study: Study) -> "Manifest":
        sources = sorted(
            path for part in ("analysis", "figures") for path in (paths.PACKAGE / part).rglob("*.py")
        )
        return cls(
            records={
                str(folder): _stamp(folder / RECORD_FILE) for folder in Store(paths.RESULTS).all_run_folders()
            },
            study=study.model_copy(update={"only": [], "rerun": []}),
            code=short_hash([path.read_text(encoding="utf-8") for path in sources]),
        )

    @classmethod
    def read(cls) -> "Manifest":
        return cls.model_validate_json(paths.MANIFEST.read_bytes())

    def save(self) -> None:
        write_by_rename(paths.MANIFEST, self.model_dump_json().encode())

    def is_saved(self) -> bool:
        return paths.MANIFEST.exists() and paths.MANIFEST.read_bytes() == self.model_dump_json().encode()
