"""Is another process on the GPU noticed, and only then? `python benchmarks/neighbour.py`. Needs CuPy."""

import subprocess
import sys

from harness import apart, describe_machine, measure

COMPETITOR = """
import cupy
x = cupy.ones(1 << 26)
print(float(x.sum()), flush=True)
while True:
    float(x.sum())
"""


def is_flagged(what):
    # Apart, since a runner takes every descendant of its process for its own worker.
    (window,) = apart(measure, "rayleigh", {})
    print(
        f"{what}: {window.metrics[0].value:,.0f} {window.metrics[0].unit}; flags {window.flags}", flush=True
    )
    return "gpu_shared" in window.flags


if __name__ == "__main__":
    describe_machine()
    when_quiet = is_flagged("Quiet")
    with subprocess.Popen([sys.executable, "-c", COMPETITOR], stdout=subprocess.PIPE) as competitor:
        try:
            competitor.stdout.readline()
            when_shared = is_flagged("Beside another process")
        finally:
            competitor.kill()
    sys.exit(when_quiet or not when_shared)
