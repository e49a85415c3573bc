"""How long a big study takes to plan and to draw: `python benchmarks/scale.py`.

The records are the tests' invented ones, in a temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.records import store_lab


def timed(what, config, *arguments):
    Path("config.yaml").write_text(yaml.safe_dump(config))
    started_s = time.monotonic()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "wattmark", "run", *arguments], stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise SystemExit(log.read().decode())
    print(f"{what}: {time.monotonic() - started_s:.1f} s; largest process {usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        few_sweeps = {"workloads": {"resnet50": {"batch_size": list(range(1, 668))}}}
        timed("Dry run of 2,001 runs in 3 sweeps", few_sweeps, "--dry-run")
        programs = {
            f"p{n}": {"command": [f"run {size}" for size in range(10)], "metric": "x"} for n in range(67)
        }
        timed("Dry run of 2,010 runs in 201 sweeps", {"workloads": programs}, "--dry-run")
        store_lab(batches=(64, 128, "auto"))
        timed("Figures of 2,304 records: 8 systems of 8 GPUs", {}, "figures")
