"""All that the tables and figures depend on: which records exist, and how to present them."""

import contextlib
from pathlib import Path

from pydantic import BaseModel

from wattmark import paths
from wattmark.files import short_hash, write_by_rename
from wattmark.records.model import Metric
from wattmark.records.store import RECORD_FILE, Store
from wattmark.study.config import Study, System
from wattmark.study.points import workload_entries


def _stamp(path: Path) -> str:
    with contextlib.suppress(OSError):
        status = path.stat()
        return f"{status.st_size}@{status.st_mtime_ns}"
    return "unreadable"


class Manifest(BaseModel):
    records: dict[str, str]  # run folder to its record's size and time
    repeats: int
    labels: dict[str, str | None]  # the config's systems, in its order
    # By "system/workload", and "/workload" for systems outside the config. A unit mended in the config
    # reaches the tables without measuring again.
    headlines: dict[str, Metric]
    code: str

    @classmethod
    def of(cls, study: Study) -> "Manifest":
        systems = study.systems or {}
        headlines = {}
        for name, system in {"": System(), **systems}.items():
            entries = workload_entries(study, name, system)
            names = [entry.name for entry in entries]
            for entry in entries:
                if names.count(entry.name) == 1:
                    headlines[f"{name}/{entry.name}"] = entry.workload.headline(entry.options)
        sources = sorted(
            path for part in ("analysis", "figures") for path in (paths.PACKAGE / part).glob("*.py")
        )
        return cls(
            records={
                str(folder): _stamp(folder / RECORD_FILE) for folder in Store(paths.RESULTS).all_run_folders()
            },
            repeats=study.repeats,
            labels={name: system.label for name, system in systems.items()},
            headlines=headlines,
            code=short_hash([path.read_text(encoding="utf-8") for path in sources]),
        )

    @classmethod
    def read(cls) -> "Manifest":
        return cls.model_validate_json(paths.MANIFEST.read_bytes())

    def save(self) -> None:
        write_by_rename(paths.MANIFEST, self.model_dump_json().encode())

    def is_saved(self) -> bool:
        return paths.MANIFEST.exists() and paths.MANIFEST.read_bytes() == self.model_dump_json().encode()

    def headline(self, system: str, workload: str) -> Metric | None:
        return self.headlines.get(f"{system if system in self.labels else ''}/{workload}")
