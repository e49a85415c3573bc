"""Wattmark's matmul beside cuBLAS through PyTorch: `python benchmarks/matmul.py [--dry-run]`.

A card at its power limit slows as it heats. So PyTorch goes before Wattmark and again after it, and is
taken at its mean. Each turn is one fresh process that holds every precision, in the same order, for the
same time after the same warm-up.
"""

import argparse
import functools
import json
import math
import statistics
import subprocess
import sys
import time

PRECISIONS = ("fp64", "fp32", "tf32", "fp16", "bf16")
TARGET = 0.97


def peer_turn(size, precisions, warm_ups_s, window_s, device):
    """Shares no code with Wattmark, and prints a line of JSON for each precision."""
    import torch

    dtypes = {"fp64": torch.float64, "fp16": torch.float16, "bf16": torch.bfloat16}
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None

    def seconds_a_product(count, multiply, left, right, product):
        wait()
        start_s = time.monotonic()
        for _ in range(count):
            multiply(left, right, out=product)
        wait()
        return (time.monotonic() - start_s) / count

    def in_fp8(left, right, product):
        """With exact accumulation, and a product in bf16."""
        one = torch.ones((), device=device)
        multiply = functools.partial(torch._scaled_mm, scale_a=one, scale_b=one, out_dtype=torch.bfloat16)
        return multiply, left.to(torch.float8_e4m3fn), right.to(torch.float8_e4m3fn).T, product.bfloat16()

    torch.manual_seed(0)
    for precision, warm_up_s in zip(precisions, warm_ups_s, strict=True):
        torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
        dtype = dtypes.get(precision, torch.float32)
        matrices = [torch.randn(size, size, dtype=dtype, device=device) for _ in range(3)]
        matrices = in_fp8(*matrices) if precision == "fp8" else [torch.mm, *matrices]
        seconds_a_product(1, *matrices)  # loads the kernel
        step_s = seconds_a_product(1, *matrices)
        for length_s in (warm_up_s, window_s):
            count = math.ceil(length_s / step_s)
            step_s = seconds_a_product(count, *matrices)
        print(json.dumps([precision, (2 * size**3 - size**2) / step_s / 1e12, count * step_s]), flush=True)


def _say(who, precision, tflop_s, window_s, remark=""):
    print(f"matmul {precision}, {who}: {tflop_s:.4g} TFLOP/s for {window_s:.2f} s{remark}", flush=True)


def _peer(who, python, arguments):
    rates = {}
    argv = [python, __file__, "--peer-turn", json.dumps(arguments)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            precision, rates[precision], window_s = json.loads(line)
            _say(who, precision, rates[precision], window_s)
    if process.returncode:
        raise SystemExit(f"PyTorch failed under {python}. Name another interpreter with --peer-python.")
    return rates


def compare(size=8192, precisions=PRECISIONS, window_s=2.1, engine="jax", device="cuda", peer_python=None):
    """For each precision, Wattmark's TFLOP/s and PyTorch's."""
    # Not at the top: the peer's interpreter runs this file too, and needs only PyTorch.
    from harness import measure
    from wattmark.worker.pacing import WarmUps

    python = peer_python or sys.executable
    warm_ups = WarmUps()
    arguments = [
        size,
        precisions,
        [warm_ups.next_s(window_s, device == "cuda") for _ in precisions],
        window_s,
        device,
    ]
    before = _peer("PyTorch before", python, arguments)
    ours = {}
    options = {"size": size, "precision": list(precisions), "window_s": window_s}
    for window in measure("matmul", options, engine=engine):
        precision, tflop_s = window.params["precision"], window.metrics[0].value
        remark = "; ".join(["", window.check.detail, *window.flags])
        _say(
            "Wattmark" + "'s burst" * window.burst, precision, tflop_s, window.end_s - window.start_s, remark
        )
        if not window.burst:
            ours[precision] = tflop_s
    if missing := [precision for precision in precisions if precision not in ours]:
        raise SystemExit(f"Wattmark gave no number in {', '.join(missing)}.")
    after = _peer("PyTorch after", python, arguments)

    results = {name: (ours[name], statistics.mean([before[name], after[name]])) for name in precisions}
    for precision, (tflop_s, peer_tflop_s) in results.items():
        share = tflop_s / peer_tflop_s
        verdict = "met" if share >= TARGET else "MISSED"
        print(f"matmul {precision}, n = {size}: {share:.1%} of PyTorch; {TARGET:.0%} {verdict}", flush=True)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--precision", nargs="+", choices=(*PRECISIONS, "fp8"))
    parser.add_argument("--engine", choices=("jax", "tensorflow", "pytorch"), default="jax")
    parser.add_argument("--peer-python", help="an interpreter that has PyTorch, if this one has not")
    parser.add_argument("--dry-run", action="store_true", help="small and brief, on a machine with no GPU")
    parser.add_argument("--peer-turn", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.peer_turn:
        return peer_turn(*json.loads(given.peer_turn))
    small = {"size": 512, "window_s": 0.3, "device": "cpu"} if given.dry_run else {}
    precisions = given.precision or (PRECISIONS[:2] if given.dry_run else PRECISIONS)
    results = compare(precisions=precisions, engine=given.engine, peer_python=given.peer_python, **small)
    return int(not given.dry_run and any(ours < TARGET * peers for ours, peers in results.values()))


if __name__ == "__main__":
    sys.exit(main())
