"""Is a default window's power that of a long one? `python benchmarks/window_power.py [WORKLOAD...]`

It runs each workload as the default study does, then again with windows of 20 s. On a GPU, all of them take
a quarter of an hour. To choose one case, give the workload's keys: `kde --keys '{precision: fp32}'`.
"""

import argparse

import yaml

from harness import describe_machine, measure
from wattmark.records.cases import case_text
from wattmark.workloads.registry import built_in

LONG_WINDOW_S = 20


def with_power(windows):
    return [window for window in windows if window.power.node_w]


def compare_windows(name, keys, engine):
    short = with_power(measure(name, keys, engine))
    long = with_power(measure(name, keys | {"window_s": LONG_WINDOW_S}, engine))
    for default, held in zip(short, long, strict=True):
        assert default.params == held.params
        short_w, long_w = default.power.node_w, held.power.node_w
        rates = default.metrics[0].value / held.metrics[0].value
        methods = {energy.method for energy in default.energy if energy.method}
        short_s, long_s = (window.end_s - window.start_s for window in (default, held))
        print(
            f"{name}, {case_text(default.params)}: {short_w:.1f} W in {short_s:.1f} s "
            f"by {' and '.join(sorted(methods))}, {long_w:.1f} W in {long_s:.1f} s: "
            f"{short_w / long_w - 1:+.2%}; rate {rates - 1:+.2%}",
            *sorted({*default.flags, *held.flags}),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(built_in()))
    parser.add_argument("--engine", default="jax")
    parser.add_argument("--keys", type=yaml.safe_load, default={})
    arguments = parser.parse_args()
    describe_machine()
    for workload in arguments.workloads:
        compare_windows(workload, arguments.keys, arguments.engine)
