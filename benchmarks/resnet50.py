"""ResNet-50 training beside PyTorch, and beside tf_cnn_benchmarks. peers.py runs these."""

import statistics

from harness import measure, peer_results, print_ratio

PEERS = {"bf16": "torch.compile with CUDA graphs", "tf32": "PyTorch eager", "fp32": "PyTorch eager"}


def images_per_s(engine, python=None, **options):
    (window,) = measure("resnet50", options, engine, python=python)
    power = f"; {window.power.node_w:.0f} W" if window.power.node_w else ""
    rate = window.metrics[0].value
    print(
        f"  {engine} {options}: {rate:,.2f} images/s{power}; {window.check.detail}; {window.flags}",
        flush=True,
    )
    return rate


def beside_pytorch(python=None, engine="jax", precisions=PEERS, batch_size=256, window_s=5.0, device="cuda"):
    options = {"batch_size": batch_size, "window_s": window_s} | ({"gpus": 1} if device == "cuda" else {})
    ours = {precision: images_per_s(engine, precision=precision, **options) for precision in precisions}
    turns = [[precision, batch_size, window_s, device, precision == "bf16"] for precision in precisions]
    for precision, rate in peer_results(python, "resnet50_torch.py", turns):
        what = f"ResNet-50 in {engine}, {precision}, batch {batch_size}"
        print_ratio(what, ours[precision], PEERS[precision], rate, "images/s")


def beside_the_original(benchmark_path, python, rounds):
    """On a CPU, in turns, since its speed drifts."""
    protocol = {"precision": "fp32", "batch_size": 4, "warmup_steps": 2, "steps": 20}
    original = {"benchmark_path": benchmark_path, "python": python}
    turns = [
        (images_per_s("tensorflow", **protocol), images_per_s("tf_cnn_benchmarks", **protocol, **original))
        for _ in range(rounds)
    ]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    print_ratio("ResNet-50 in TensorFlow, batch 4", ours, "tf_cnn_benchmarks", theirs, "images/s")
