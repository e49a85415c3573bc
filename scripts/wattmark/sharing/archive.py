"""Importing an archive that `wattmark export` wrote."""

import tempfile
from pathlib import Path
from typing import Any

from wattmark.errors import UserError
from wattmark.files import short_hash
from wattmark.records.store import Run, Store, load, member_name
from wattmark.results.grouping import grouped
from wattmark.results.results import Results
from wattmark.sharing.artefacts import travelling
from wattmark.sharing.naming import check_name
from wattmark.sharing.unpacking import Opened, opened
from wattmark.study.config import Study
from wattmark.tables.measurements import result_rows, run_rows

_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")


def is_archive(path: Path) -> bool:
    """Any zip file, so that a damaged one, or another program's, gets a message that says so."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(4) in _ZIP_STARTS


def _by_system(archive: Opened) -> dict[str, list[Run]]:
    return {runs[0].system: runs for runs in grouped(archive.runs, lambda run: run.system)}


def describe_archive(path: Path) -> dict[str, Any]:
    with opened(path) as archive:
        systems = {
            name: {
                "runs": len(runs),
                "series": sorted({run.series for run in runs}),
                "workloads": sorted({run.record.point.workload for run in runs}),
            }
            for name, runs in _by_system(archive).items()
        }
        facts = archive.contents.model_dump(exclude={"format"})
        return {
            "format": "wattmark archive",
            "format_version": archive.contents.format,
            **facts,
            "systems": systems,
        }


def _identity(run: Run) -> str:
    record = run.record
    # A run whose unit or power was mended since is another result, and not one that is already here.
    values = [
        [each.power.node_w, each.power.gpus_in_use_w, *((m.value, m.unit, m.better) for m in each.metrics)]
        for each in record.windows
    ]
    return short_hash([run.series, record.point.key, record.repeat, record.started_at.timestamp(), values])


def _new_runs(runs: list[Run], store: Store, name: str) -> list[Run]:
    """A name that is in use takes only an earlier or a later export of the very same system."""
    coming = {_identity(run): run for run in runs}
    for local in store.systems():
        if local.lower() == name.lower():
            here = load(store.fleet_run_folders(local)).runs
            known = set(map(_identity, here))
            is_measured = any(run.record.origin == "measured" for run in here)
            if is_measured or local != name or not (known <= coming.keys() or known >= coming.keys()):
                what = "was measured here" if is_measured else "holds other results"
                raise UserError(
                    f"The system {local} {what}, so nothing was stored. "
                    "Give the archive's another name, with --system NAME."
                )
            return [run for identity, run in coming.items() if identity not in known]
    return list(coming.values())


def _stage(archive: Opened, run: Run, name: str, staging: Store) -> Run:
    artefacts = travelling(run.record.artefacts)
    files = {key: artefact.stored_as for key, artefact in artefacts.items()}
    with staging.draft(member_name(name, run.node), run.series, run.record.point) as draft:
        for artefact in artefacts.values():
            with archive.file.open(f"{run.folder}/{artefact.packed_as}") as member:
                artefact.unpack(member, draft / artefact.stored_as)
        record = run.record.model_copy(update={"origin": "imported", "artefacts": files})
        return staging.publish(draft, record)


def _check_that_tables_can_show(runs: list[Run]) -> None:
    """Records are never deleted, so one that would stop every later run must not get in."""
    try:
        results = Results(Study(), runs)
        for rows in (*map(run_rows, results.samples), *map(result_rows, results.current)):
            list(rows)
    except (TypeError, IndexError) as error:
        raise ValueError(f"its records do not hold together ({error})") from None


def _store(archive: Opened, new: dict[str, list[Run]], results: Path) -> None:
    """All is unpacked beside `results` before the first record appears in it."""
    beside = results if results.is_dir() else results.parent
    with tempfile.TemporaryDirectory(dir=beside, prefix=".") as folder:
        staging = Store(Path(folder))
        staged = [_stage(archive, run, name, staging) for name, runs in new.items() for run in runs]
        _check_that_tables_can_show(staged)
        store = Store(results)
        for run in staged:
            if run.series not in store.series_of(name := member_name(run.system, run.node)):
                store.open_series(name, run.series, "imported from an archive")
            target = results / run.folder.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            run.folder.rename(target)


def import_archive(path: Path, results: Path, system: str | None) -> list[str]:
    """Returns lines to print. `system` renames the archive's one system, or goes before each of several."""
    with opened(path) as archive:
        systems, lines = _by_system(archive), []
        new: dict[str, list[Run]] = {}
        what = "ratio(s)" if archive.contents.relative else "run(s)"
        for own_name, runs in systems.items():
            name = own_name if system is None else system if len(systems) == 1 else f"{system}-{own_name}"
            check_name(name, str(path) if system is None else "--system")
            if name.lower() in map(str.lower, new):
                raise ValueError(f"two of its systems are named {name}")
            new[name] = _new_runs(runs, Store(results), name)
            known = len(runs) - len(new[name])
            already = f"; {known} had been imported already" if known else ""
            lines.append(f"{path}: added {len(new[name])} {what} to {name}{already}.")
        _store(archive, new, results)
    return lines
