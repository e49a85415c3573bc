"""Wattmark beside its peers in one run, as ratios: `python benchmarks/peers.py [PART...]`.

With no part named: every one that suits this machine. PyTorch is the peer of most on a GPU, and
likwid-bench of `cpu`. `original` needs --tf-cnn-benchmarks.
"""

import argparse
import sys
import tempfile
import traceback
from types import SimpleNamespace

import detonation
import interconnect
import kernels
import llm
import matmul
import resnet50
import study
from harness import describe_machine, torch_python
from wattmark.sensors.machine import probe


def whole_study(given):
    with tempfile.TemporaryDirectory() as folder:
        study.time_study(folder, given.engine)


ON_A_GPU = {
    "resnet50": lambda given: resnet50.beside_pytorch(given.torch_python),
    "resnet50-pytorch": lambda given: resnet50.beside_pytorch(given.torch_python, "pytorch", ["bf16"]),
    "llm": lambda given: llm.beside_torch_compile(given.torch_python),
    "fp8": lambda given: matmul.compare(precisions=["fp8"], engine="pytorch", peer_python=given.torch_python),
    "matmul": lambda given: matmul.compare(peer_python=given.torch_python),
    "roofline": lambda given: kernels.compare_roofline(given.mixbench),
    "histogram": lambda given: kernels.compare_histogram(),
    "sums": lambda given: kernels.compare_sums(limit_s=120),
    "interconnect": lambda given: interconnect.main(given.rounds),
}
ON_A_CPU = {
    "cpu": lambda given: kernels.compare_cpu(given.rounds),
    "original": lambda given: resnet50.beside_the_original(
        given.tf_cnn_benchmarks, given.tf1_python, given.rounds
    ),
}
ANYWHERE = {
    "detonation": lambda given: detonation.rate(SimpleNamespace(cells=None, subdomains=[1])),
    "study": whole_study,
}
PARTS = ON_A_GPU | ON_A_CPU | ANYWHERE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--torch-python", default=torch_python(), help="an interpreter that has PyTorch")
    parser.add_argument("--mixbench", help="your build of it")
    parser.add_argument("--tf-cnn-benchmarks", help="the folder of your copy")
    parser.add_argument("--tf1-python", help="an interpreter that has TensorFlow 1.15")
    parser.add_argument("--engine", choices=("tensorflow", "jax"), help="for `study`")
    parser.add_argument("--rounds", type=int, default=3, help="where turns alternate; the median counts")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    suiting = [*(ON_A_GPU if probe().node.devices else ON_A_CPU), *ANYWHERE]
    describe_machine()
    failed = []
    for name in given.parts or [name for name in suiting if name != "original" or given.tf_cnn_benchmarks]:
        try:
            PARTS[name](given)
        except (Exception, SystemExit):  # one missing peer should not cost the others' figures
            traceback.print_exc(limit=-1)
            failed.append(name)
    return f"No ratio from: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
