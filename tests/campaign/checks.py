"""What must hold after a fault. Each check returns its complaints."""

import zlib
from itertools import pairwise
from pathlib import Path

from campaign.study import HungError, living_descendants, wait_until
from wattmark.records.store import Store, load
from wattmark.records.trace import TRACE_FILE, read_trace
from wattmark.tables.spreadsheet import read_table

# What differs between two undisturbed studies: times, the host, folders' names, and flags of a busy machine.
LEFT_OUT = {"measured_at", "window_s", "energy_j", "time_s", "host", "record", "sysfs_root"}
TIMING_FLAGS = {"cpu_load", "short_window"}
# A starved sampler loses a power as a vanished sensor does, and says so.
TIMING_REASONS = ("no readings for part of the window", "too short to have a power")
POWER_COLUMNS = ("power", "watt", "kwh", "joules", "cost_scope")
POWER_FIGURES = ("-trace", "-per_watt", "-energy")  # not drawn without a power
ENDINGS = {".pdf": b"%%EOF", ".svg": b"</svg>", ".png": b"IEND\xaeB`\x82", ".html": b"</html>"}


def records_kept(snapshots):
    """Each snapshot is the stored bytes at a later moment."""
    return [
        f"{path} was {'changed' if path in later else 'lost'}"
        for earlier, later in pairwise(snapshots)
        for path in earlier
        if later.get(path) != earlier[path]
    ]


def records_whole():
    loaded = load(Store(Path("results")).all_run_folders())
    complaints = list(loaded.damaged)
    for run in loaded.runs:
        try:
            read_trace(run.folder / TRACE_FILE)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            complaints.append(f"the trace of {run.folder} is damaged: {error}")
        log = (run.folder / "log.txt").read_text()
        if run.record.status == "ok" and not all(
            part in log for part in ("opens", "closes", "rate:", "exited")
        ):
            complaints.append(f"the log of {run.folder} has a part missing")
    return complaints


def no_overlap(program_log):
    return ["two measurements overlapped"] * ("beside another" in program_log.read_text())


def nothing_left_running(timeout_s=60):
    try:
        wait_until(lambda: not living_descendants(), "", timeout_s)
    except HungError:
        return [f"left running: {' '.join(process.cmdline())[:200]}" for process in living_descendants()]
    return []


def outputs():
    """The tables' rows, and the names of the other derived files."""
    results = Path("results")
    files = [path for path in [*results.glob("[!.]*"), *results.glob("figures/[!.]*")] if path.is_file()]
    return {path: _untimed_rows(path) if path.match("results/*.csv") else None for path in sorted(files)}


def _untimed_rows(path):
    return [row for row in read_table(path) if row.get("metric") not in ("wall_time", "energy")]


def nothing_half_written():
    cut = [
        path for path in outputs() if not path.read_bytes().rstrip().endswith(ENDINGS.get(path.suffix, b""))
    ]
    drafts = [path for path in Path("results").rglob(".*") if path.is_file() or any(path.iterdir())]
    return [f"{path} is cut short" for path in cut] + [f"the draft {path} was left" for path in drafts]


def power_is_excused(runs, lost_sensor):
    """Whether any power is missing for a reason that the campaign gave it."""
    records = [run.record for run in runs]
    powers = [record.idle for record in records] + [w.power for record in records for w in record.windows]
    reasons = [*TIMING_REASONS, *([f"No power from {lost_sensor}"] if lost_sensor else [])]
    return any(reason in note for power in powers if power for note in power.notes for reason in reasons)


def tables_equal(expected, found, failed_runs=0, may_lack_power=False):
    of_power = {path for path in expected if may_lack_power and path.stem.endswith(POWER_FIGURES)}
    if differing := (expected.keys() ^ found.keys()) - of_power:
        return [f"these files differ: {sorted(map(str, differing))}"]
    complaints = []
    for path, rows in found.items():
        if rows is None:
            continue
        if path.name == "runs.csv":
            failures = [row for row in rows if row["status"] != "ok"]
            if [(row["status"], row["value"]) for row in failures] != [("crashed", "")] * failed_runs:
                complaints.append(f"{path} has {len(failures)} failure(s) where {failed_runs} should be")
            rows = [row for row in rows if row["status"] == "ok"]
        complaints += [
            f"{path}: {text}" for text in _differences(path.name, expected[path], rows, may_lack_power)
        ]
    return complaints


def _differences(name, expected, found, may_lack_power):
    if name == "traces.csv":  # its rows are moments, so only its distinct values can be compared
        expected, found = ({tuple(_comparable(row).items()) for row in rows} for rows in (expected, found))
        if found - expected or (expected - found and not may_lack_power):
            yield f"these rows differ: {sorted(expected ^ found)[:2]}"
        return
    if len(expected) != len(found):
        yield f"{len(found)} rows, not {len(expected)}"
        return
    if name == "runs.csv":  # a run that is made again comes later
        expected, found = (
            sorted(rows, key=lambda row: (row["point"], row["repeat"])) for rows in (expected, found)
        )
    for wanted, row in zip(map(_comparable, expected), map(_comparable, found), strict=True):
        excused = _missing_power(wanted, row) if may_lack_power else set()
        for column in sorted((wanted.keys() | row.keys()) - excused):
            if row.get(column) != wanted.get(column):
                yield f"{column} is {row.get(column)!r}, not {wanted.get(column)!r}"


def _comparable(row):
    row = {column: cell for column, cell in row.items() if column not in LEFT_OUT}
    if "flags" in row:
        row["flags"] = ";".join(flag for flag in row["flags"].split(";") if flag not in TIMING_FLAGS)
    return row


def _missing_power(wanted, row):
    """The cells that may differ for want of a power. None may hold another number, or none without a reason."""
    flags = set(row.get("flags", "").split(";")) ^ set(wanted.get("flags", "").split(";"))
    excused = {"flags"} if flags <= {"partial_power", ""} else set()
    empty = {
        column for column, cell in row.items() if not cell and any(part in column for part in POWER_COLUMNS)
    }
    if "No power from" in row.get("notes", ""):
        return excused | empty | {"notes"}
    return excused | empty & {"idle_power_w"}
