"""Wattmark's copies of 1 GiB between the host and one GPU, beside PyTorch's. Needs a GPU and `torch`.

Exits non-zero unless the pinned ones reach 98% of PyTorch's.
"""

import sys
import time

from harness import measure
from wattmark.backends import numa
from wattmark.sensors.machine import probe
from wattmark.workloads.interconnect.spec import layout

SIZE_MIB = 1024
LEAST_SHARE = 0.98
WINDOWS_S = {"explicit": 2.0, "pageable": 0.5}
NAMES = {"explicit": "pinned", "pageable": "pageable"}


def pytorch_gb_s(method: str, to_gpu: bool) -> float:
    import torch  # only after Wattmark's run, whose GPU it would share

    host = torch.empty(SIZE_MIB << 18, dtype=torch.int32, pin_memory=method == "explicit")
    device = torch.randint(1 << 30, host.shape, dtype=torch.int32, device="cuda")
    host.copy_(device)
    target, source = (device, host) if to_gpu else (host, device)

    def seconds(copies: int) -> float:
        start_s = time.monotonic()
        for _ in range(copies):
            target.copy_(source, non_blocking=True)
        torch.cuda.synchronize()
        return time.monotonic() - start_s

    copies = max(round(WINDOWS_S[method] / (seconds(2) / 2)), 2)
    return copies * (SIZE_MIB << 20) / seconds(copies) / 1e9


def main() -> int:
    node = probe().node
    if not node.devices:
        sys.exit("This benchmark needs a GPU.")
    names = layout((node.devices[0].gpu_index,), node.topology)
    host, gpu = names["samples"][0]
    options = {"gpus": 1, "methods": list(NAMES), "size_mib": SIZE_MIB, "ladder": False}
    ours = {}
    for window in measure("interconnect", options):
        case, value = window.params, window.metrics[0].value
        if host in (case["source"], case["target"]):
            ours[case["variant"], case["mode"], case["target"]] = value
            link = f"{case['source']} to {case['target']}, {case['mode'].replace('_', ' ')}"
            print(f"Wattmark, {NAMES[case['variant']]}, {link}: {value:.2f} GB/s", *window.flags, flush=True)

    shares = []
    with numa.placed_on(**names["hosts"][host]):
        for method, name in NAMES.items():
            for source, target in ((host, gpu), (gpu, host)):
                theirs = pytorch_gb_s(method, to_gpu=target == gpu)
                share = ours[method, "one_way", target] / theirs
                shares += [share] * (method == "explicit")
                line = (
                    f"PyTorch, {name}, {source} to {target}: {theirs:.2f} GB/s. Wattmark reaches {share:.1%}"
                )
                print(line, flush=True)
    return int(min(shares) < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
