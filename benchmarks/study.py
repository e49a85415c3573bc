"""The whole default study from cold caches to the poster: `python benchmarks/study.py FOLDER`.

Run it on the same folder again to measure a second series, and see how well the two agree.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from wattmark import paths
from wattmark.records.store import Store, load


def wattmark(folder, *arguments):
    caches = {
        "CUPY_CACHE_DIR": "cupy",
        "CUDA_CACHE_PATH": "cuda",
        "POCL_CACHE_DIR": "pocl",
        "XDG_CACHE_HOME": "xdg",
    }
    env = os.environ | {name: str(folder / "caches" / part) for name, part in caches.items()}
    return subprocess.run([sys.executable, "-m", "wattmark", *arguments], cwd=folder, env=env).returncode


def time_study(folder, engine=None):
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    store = Store(folder / paths.RESULTS)
    settings = [f"engine={engine}"] * bool(engine) + [f"rerun={name}" for name in store.systems()]
    start_s = time.monotonic()
    status = wattmark(folder, "run", "--quiet", "rules", *["--config"] * bool(settings), *settings)
    study_s = time.monotonic() - start_s
    if status or not (folder / paths.POSTER).exists():
        raise SystemExit(f"The study did not finish. Its logs are in {folder / paths.SCRATCH}.")

    (system,) = store.systems()
    series = store.newest_series(system)
    runs_s = defaultdict(lambda: defaultdict(float))
    for run in load(store.run_folders(system, series)).runs:
        runs_s[run.record.point.workload][run.record.repeat] += run.record.duration_s
    for workload, by_repeat in sorted(runs_s.items()):
        print(f"  {workload}: {' + '.join(f'{seconds:.1f}' for seconds in by_repeat.values())} s")
    between_s = study_s - sum(sum(by_repeat.values()) for by_repeat in runs_s.values())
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
    time_study(**vars(parser.parse_args()))
