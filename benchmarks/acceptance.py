"""How long a fleet takes to judge and report: `python benchmarks/acceptance.py [NODES ...]`.

Each node has eight GPUs and 30 invented runs, and one node in 25 has a fault. `--keep FOLDER` leaves the
studies there, and `--all` also times a dry run, the tables, the figures, the poster and the report.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.fleets import config, store_node

WORKLOADS = {
    "burn_in": {},
    "llm": {"mode": "training", "gpus": 8},
    "roofline": {"each_gpu": True, "precision": "fp32", "variant": "bandwidth"},
}
USUAL = {"burn_in": 5400, "llm": 500_000, "roofline": 3100}
LIMITS = [
    {"workload": "llm", "where": {"gpus": 8}, "min": 480_000, "max_power_w": 5800, "power_scope": "gpu"},
    {"workload": "roofline", "min": 2950},
]
WRONG = ("check_failed", "GPU 5 gave different results for the same product, in 3 place(s).")
FAULTS = [
    {
        "slow": 0.88,
        "cards": {i: {"power_limit_w": 500} for i in range(8)},
        "health": {3: {"clock_mhz": 1350}},
    },
    None,  # down
    {"health": {6: {"pcie_width": 8}}},
    {"is_wrong": True, "health": {5: {"uncorrected_errors": 2}}},
    {"slow_card": 2, "health": {2: {"thermal_share": 0.6, "temperature_c": 88, "clock_mhz": 1200}}},
    {"slow": 0.96, "driver": "575.57"},
]


def store(content, host, noise, slow=1, slow_card=None, is_wrong=False, **odd):
    def values(planned):
        name = planned.point.workload
        usual = USUAL[name] * slow * (0.8 if planned.point.settings.get("other_card", -1) == slow_card else 1)
        found = [usual * noise.gauss(1, 0.004) for _ in range(3)]
        return [*found[:2], WRONG] if is_wrong and name == "burn_in" else found

    power = {"node_w": 5500, "gpus_in_use_w": 5500, "scope": "gpu"}
    store_node(content, host, values, gpu_count=8, power=power, **odd)


def invent(count):
    content = config(f"gpu[001-{count:03}]", WORKLOADS, {"slurm": {"partition": "gpu"}}, accept=LIMITS)
    Path("config.yaml").write_text(yaml.safe_dump(content))
    noise, apart = random.Random(0), 25 if count > 100 else max(count // len(FAULTS), 2)
    for number in range(1, count + 1):
        fault = {} if number % apart else FAULTS[(number // apart - 1) % len(FAULTS)]
        if fault is not None:
            store(content, f"gpu{number:03}", noise, **fault)


def timed(count, *arguments):
    start_s = time.monotonic()
    with Path(f"{arguments[0]}.log").open("w") as log:
        process = subprocess.Popen([sys.executable, "-m", "wattmark", *arguments], stdout=log, stderr=log)
    _, status, usage = os.wait4(process.pid, 0)
    print(
        f"{count} nodes, wattmark {' '.join(arguments)}: {time.monotonic() - start_s:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB, "
        f"exit status {os.waitstatus_to_exitcode(status)}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nodes", nargs="*", type=int, default=[125, 250, 500])
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).absolute()
        for count in options.nodes:
            (root / str(count)).mkdir(parents=True, exist_ok=True)
            os.chdir(root / str(count))
            if not Path("results").exists():
                invent(count)
            timed(count, "accept")
            others = [["run", "--dry-run"], ["tables"], ["figures"], ["poster"], ["report"]]
            for arguments in others if options.all else []:
                timed(count, *arguments)
