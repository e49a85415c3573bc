"""The health checks and `burn_in` on this machine's GPUs: `python benchmarks/burn_in.py [SECONDS]`.

It runs twice: as it is, and with one bit of one result flipped in the GPU's memory. It exits non-zero
unless the first is accepted and the second fails the card.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from wattmark import paths
from wattmark.acceptance import wording
from wattmark.acceptance.judging import judge
from wattmark.records.store import Store
from wattmark.study.loading import load_study

# Python loads it at start-up, so the worker's own code is what runs.
FLIP_ONE_BIT = """\
import sys

if any("burn_in.benchmark" in argument for argument in sys.orig_argv):
    import torch

    multiply, calls = torch.mm, []

    def flipping(*operands, **options):
        product = multiply(*operands, **options)
        calls.append(None)
        if len(calls) == 50:
            product.view(torch.int16)[7, 8] ^= 1
        return product

    torch.mm = flipping
"""


def judged(name):
    measuring = ["measure", "--system", name, "--workload", "burn_in"]
    subprocess.run([sys.executable, str(paths.BOOT), "wattmark", *measuring])
    acceptance = judge(load_study(), Store(paths.RESULTS), name)
    (node,) = acceptance.nodes
    print(f"{name}: {wording.WORDS[node.verdict]}")
    for check, (outcome, *_) in node.findings if name == "sound" else node.concerns:
        card = (
            f"{outcome.card.name}, serial {outcome.card.serial}" if name != "sound" and outcome.card else ""
        )
        print(
            f"  {outcome.verdict:12} {check.name}: {wording.measured(check, outcome)}", outcome.detail, card
        )
    for record in (run.record for run in acceptance.fleet.members[0].runs if name == "sound"):
        for window in record.windows:
            print(" ", window.check.detail, {each.name: each.value for each in window.metrics}, window.flags)
            print(" ", window.power.gpus_in_use_w, "W;", *record.health)
    return node


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("fault").mkdir()
        Path("fault/sitecustomize.py").write_text(FLIP_ONE_BIT)
        path = os.pathsep.join(filter(None, [f"{folder}/fault", os.environ.get("PYTHONPATH")]))
        config = {
            "repeats": 1,
            "workloads": {"burn_in": {"duration_s": float(sys.argv[1]) if sys.argv[1:] else 15}},
            "systems": {
                "sound": {},
                "flipped": {"env": {"PYTHONPATH": path}, "workloads": {"burn_in": {"duration_s": 3}}},
            },
            "accept": [{"workload": "burn_in", "min": 0}],
        }
        Path("config.yaml").write_text(yaml.safe_dump(config))
        sound, flipped = judged("sound"), judged("flipped")
        is_caught = any("different results" in own[0].detail for _, own in flipped.concerns)
        sys.exit(not (sound.verdict == "pass" and flipped.verdict == "fail" and is_caught))
