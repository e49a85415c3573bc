"""Writing an archive."""

import gzip
import itertools
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wattmark import __version__
from wattmark.errors import UserError
from wattmark.records.model import Metric, Record
from wattmark.records.store import RECORD_FILE, Run, Store, load, member_name
from wattmark.results.grouping import grouped
from wattmark.results.results import Results
from wattmark.results.sample import Sample
from wattmark.sharing import cleaning, layout, ratios
from wattmark.sharing.artefacts import UNREADABLE, travelling
from wattmark.sharing.embargo import Embargo
from wattmark.sharing.naming import check_name, hardware_text, shared_names
from wattmark.sharing.privacy import Privacy
from wattmark.sharing.unpacking import is_ours
from wattmark.study.config import Study
from wattmark.tables.measurements import SUMMARY_COLUMNS, result_rows
from wattmark.tables.spreadsheet import write_table
from wattmark.validation import suggest


class _Packed(NamedTuple):
    run: Run  # its folder is its place in the archive
    source: Run | None  # whose trace and other files travel with it


def _in_todays_units(record: Record, samples: list[Sample]) -> Record:
    """A program's `unit` and `better` may have been mended in the config, which stays behind."""
    mended = {
        metric.name: {"unit": unit.text, "better": unit.better}
        for sample in samples
        for metric in (sample.window.metrics if sample.window else [record.headline])
        if (unit := sample.units.get(metric.name))
        and (unit.text, unit.better) != (metric.unit, metric.better)
    }

    def mend(metric: Metric) -> Metric:
        return metric.model_copy(update=mended.get(metric.name))

    windows = [each.model_copy(update={"metrics": list(map(mend, each.metrics))}) for each in record.windows]
    return record.model_copy(update={"headline": mend(record.headline), "windows": windows})


def _packed(results: Results, names: dict[str, str], privacy: Privacy, relative: bool) -> Iterator[_Packed]:
    systems = [results.system(name) for name in names]
    embargo = Embargo(text for s in systems for text in (s.name, s.config.label or "", hardware_text(s.runs)))
    samples = {own[0].run.folder: own for own in grouped(results.samples, lambda sample: sample.run.folder)}
    numbers = itertools.count(1)

    def placed(system: str, series: int, record: Record, is_of_a_fleet: bool = False) -> Run:
        """A fleet's node goes by its host's number."""
        name = member_name(names[system], record.node.host if record.node and is_of_a_fleet else None)
        folder = Path(
            Store(Path()).folder_of(name), f"series-{series}", record.point.workload, record.point.key
        )
        return Run(folder / f"run-{next(numbers)}", record)

    for system in systems:
        clean = cleaning.Cleaner(privacy).clean
        if relative:
            for series, record in ratios.ratio_records(system, results.shown):
                yield _Packed(placed(system.name, series, embargo.disguise(clean(record))), None)
        else:
            for run in system.runs:
                record = clean(_in_todays_units(run.record, samples.get(run.folder, [])))
                yield _Packed(placed(system.name, run.series, record, bool(run.node)), run)


def _member(name: str) -> zipfile.ZipInfo:
    """With no time and no owner."""
    member = zipfile.ZipInfo(name)
    member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
    return member


def _write_run(archive: zipfile.ZipFile, run: Run, source: Run | None, scratch: Path) -> Iterator[str]:
    """Yields a line for each file that it had to leave."""
    packed = {}
    for name, artefact in travelling(source.record.artefacts if source else []).items():
        assert source
        path = source.folder / Path(source.record.artefacts[name]).name
        try:
            with scratch.open("wb") as stream:
                artefact.pack(path, stream)
        except (FileNotFoundError, gzip.BadGzipFile, *UNREADABLE) as error:
            yield f"Passed over the damaged file {path}: {error}"
            continue
        member = _member(f"{run.folder}/{artefact.packed_as}")
        member.file_size = scratch.stat().st_size
        with scratch.open("rb") as stream, archive.open(member, "w") as target:
            shutil.copyfileobj(stream, target)
        packed[name] = artefact.packed_as
    # Marked as today's, so that the importer does not take its `better` for an old default.
    record = run.record.model_copy(update={"artefacts": packed, "secrets_hidden": True})
    archive.writestr(_member(f"{run.folder}/{RECORD_FILE}"), record.model_dump_json(indent=1))


def _write(packed: list[_Packed], contents: layout.Contents, repeats: int, target: Path) -> list[str]:
    # From what leaves and with no config, so that it holds nothing else and is what an importer will see.
    summary = Results(Study(repeats=repeats), (each.run for each in packed))
    current = set(summary.current)
    rows = (row | {"in_study": None, "current": r in current} for r in summary.all for row in result_rows(r))
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        draft, scratch = Path(folder, "draft"), Path(folder, "scratch")
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(_member(layout.CONTENTS_FILE), contents.model_dump_json(indent=1))
            write_table(scratch, SUMMARY_COLUMNS, rows)
            archive.writestr(_member(layout.SUMMARY_FILE), scratch.read_bytes())
            lines = [line for run, source in packed for line in _write_run(archive, run, source, scratch)]
            if reason := layout.past_limit([(each.filename, each.file_size) for each in archive.infolist()]):
                raise UserError(f"No archive was written, since {reason}. Export fewer systems at a time.")
        draft.replace(target)
    return lines


def _chosen(store: Store, systems: list[str], target: Path) -> list[str]:
    if not (known := store.systems()):
        raise UserError(f"{store.root} holds no records. Measure or import first, in the study's folder.")
    for name in systems:
        if name not in known:
            raise UserError(f"There are no records of a system named {name!r}. {suggest(name, known)}")
    if target.exists() and not is_ours(target):
        raise UserError(f"{target} exists and is no Wattmark archive, so it was left. Give another --output.")
    if not target.parent.is_dir():
        raise UserError(f"There is no folder {target.parent} to write the archive in.")
    return list(dict.fromkeys(systems)) or known


def export(
    study: Study,
    folder: Path,
    target: Path,
    systems: list[str],
    relative: bool = False,
    alias: str | None = None,
) -> list[str]:
    """Returns lines to print. With no `systems`, it takes them all."""
    store = Store(folder)
    chosen = _chosen(store, systems, target)
    loaded = load(run for name in chosen for run in store.fleet_run_folders(name))
    results, privacy = Results(study, loaded.runs), Privacy(run.record for run in loaded.runs)
    by_system = {name: runs for name in chosen if (runs := [r for r in loaded.runs if r.system == name])}
    names = shared_names(by_system, privacy, alias and check_name(alias, "--as"), relative)
    packed = list(_packed(results, names, privacy, relative))
    if not packed:
        needs = " A ratio needs two GPU counts, two precisions, or a kernel on a GPU." if relative else ""
        raise UserError(" ".join([f"There is nothing to export.{needs}", *loaded.damaged[:3]]))
    lines = list(loaded.damaged)
    for system, name in names.items():
        shown = system if name == system else f"{system}, as {name}"
        count = sum(each.run.system == name for each in packed)
        lines.append(f"{shown}: {count} {'ratio' if relative else 'run'}(s)")
    left_out = ratios.LEFT_OUT + cleaning.LEFT_OUT if relative else cleaning.LEFT_OUT
    contents = layout.Contents(wattmark=__version__, relative=relative, runs=len(packed), left_out=left_out)
    lines += _write(packed, contents, study.repeats, target)
    workloads = ", ".join(sorted({each.run.record.point.workload for each in packed}))
    return [
        *lines,
        f"Wrote {target} ({target.stat().st_size / 1e6:.2f} MB), with the workloads {workloads}. Left out:",
        *(f"- {line}" for line in left_out),
    ]
