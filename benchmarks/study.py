"""The whole default study from cold caches to the poster: `python benchmarks/study.py FOLDER`.

It ends with where the time went. Run it on the same folder again to measure a second series, and see how
well the two agree. With `--profile-only` it measures nothing, and profiles the folder's newest series.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from tabulate import tabulate

from wattmark import paths
from wattmark.records.store import Store, load

PARTS = ("windows", "bursts", "before the first", "between", "after the last")


def wattmark(folder, *arguments):
    caches = {
        "CUPY_CACHE_DIR": "cupy",
        "CUDA_CACHE_PATH": "cuda",
        "POCL_CACHE_DIR": "pocl",
        "XDG_CACHE_HOME": "xdg",
    }
    env = os.environ | {name: str(folder / "caches" / part) for name, part in caches.items()}
    return subprocess.run([sys.executable, "-m", "wattmark", *arguments], cwd=folder, env=env).returncode


def parts_s(record):
    """A run's time. Windows, unlike bursts, are long enough for a power. Warm-ups fall outside both."""
    timed = sorted({(w.start_s, w.end_s, w.burst) for w in record.windows if w.start_s is not None})
    parts, reached_s = Counter(), 0.0
    for start_s, end_s, burst in timed:
        parts["between" if reached_s else "before the first"] += max(start_s - reached_s, 0)
        parts["bursts" if burst else "windows"] += max(end_s - max(start_s, reached_s), 0)
        reached_s = max(reached_s, end_s)
    parts["after the last" if timed else "before the first"] += record.duration_s - reached_s
    return parts


def print_profile(records):
    """In seconds, by workload."""
    groups = defaultdict(list)
    for record in sorted(records, key=lambda record: record.point.workload):
        groups[record.point.workload].append(record)
    repeats, rows = sorted({record.repeat for record in records}), []
    for name, own in {**groups, "all": records}.items():
        parts = sum(map(parts_s, own), Counter())
        by_repeat = [sum(record.duration_s for record in own if record.repeat == n) for n in repeats]
        rows.append([name, len(own), *(parts[part] for part in PARTS), *by_repeat, sum(by_repeat)])
    print(tabulate(rows, ["s", "runs", *PARTS, *(f"repeat {n}" for n in repeats), "total"], floatfmt=".1f"))


def newest_records(store, system):
    return [run.record for run in load(store.run_folders(system, store.newest_series(system))).runs]


def profile_folder(folder):
    store = Store(Path(folder) / paths.RESULTS)
    for system in store.systems():
        print(f"{system}:")
        print_profile(newest_records(store, system))


def time_study(folder, engine=None):
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    store = Store(folder / paths.RESULTS)
    settings = [f"engine={engine}"] * bool(engine) + [f"rerun={name}" for name in store.systems()]
    start_s, started_at_s = time.monotonic(), time.time()
    status = wattmark(folder, "run", *["--config"] * bool(settings), *settings)
    study_s = time.monotonic() - start_s
    if status or not (folder / paths.POSTER).exists():
        raise SystemExit(f"The study did not finish. Its logs are in {folder / paths.SCRATCH}.")

    (system,) = store.systems()
    series = store.newest_series(system)
    print_profile(records := newest_records(store, system))
    between_s = study_s - sum(record.duration_s for record in records)
    planning_s = min(record.started_at.timestamp() for record in records) - started_at_s
    ended_at_s = max(record.started_at.timestamp() + record.duration_s for record in records)
    drawing_s = started_at_s + study_s - ended_at_s
    print(
        f"Outside runs: {planning_s:.1f} s before the first, {between_s - planning_s - drawing_s:.1f} s "
        f"between them, and {drawing_s:.1f} s after the last, for the drawing."
    )
    largest_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(
        f"The default study: {study_s:.0f} s, {between_s:.0f} s of it outside runs; "
        f"largest process {largest_gb:.1f} GB",
        flush=True,
    )
    if series > 1:
        status = wattmark(folder, "compare", f"{system}@{series - 1}", f"{system}@{series}")
        print(f"`wattmark compare` exits {status}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--engine", choices=("tensorflow", "jax"))
    parser.add_argument("--profile-only", action="store_true")
    options = parser.parse_args()
    if options.profile_only:
        profile_folder(options.folder)
    else:
        time_study(options.folder, options.engine)
