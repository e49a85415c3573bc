"""The language model's worker: a port's steps for each case, and what their rate comes to.

A port has `versions` and `peak_tflop_s`, and makes a `program(batch_size, sequence_length)`
with a `pacer`, a `check` and its number of `shards`.
"""

from functools import partial
from typing import Any

from wattmark.worker import driver
from wattmark.worker.driver import Case, Job, Metric, Settings, metric
from wattmark.worker.engines import open_port
from wattmark.workloads.llm.shapes import shape_of


def metrics(settings: Settings, case: Case, peak_tflop_s: float | None, steps_per_s: float) -> list[Metric]:
    """A limit that is not known gives no share of it."""
    shape, mode, length = shape_of(settings), settings["mode"], case["sequence_length"]
    each_device = case["batch_size"] * (1 if mode == "decode" else length) * steps_per_s
    found = [metric("throughput", "tokens/s", settings["devices"] * each_device)]
    if mode == "decode":
        found.append(metric("time_per_token", "ms/token", 1e3 / steps_per_s, "lower"))
        if nominal_gb_s := settings.get("nominal_gb_s"):
            gb_s = _bytes_read(settings, case) * steps_per_s / 1e9
            found.append(metric("bandwidth_share", "%", 100 * gb_s / nominal_gb_s))
    elif peak_tflop_s:
        tflop_s = each_device * shape.flop_a_token(mode, length) / 1e12
        found.append(metric("mfu", "%", 100 * tflop_s / peak_tflop_s))
    return found


def _bytes_read(settings: Settings, case: Case) -> int:
    return shape_of(settings).decode_bytes(case["batch_size"], case["sequence_length"], settings["precision"])


def prepare(port: Any, settings: Settings, case: Case) -> Job:
    program = port.program(case["batch_size"], case["sequence_length"])
    return Job(
        program.pacer,
        program.check,
        partial(metrics, settings, case, port.peak_tflop_s),
        bytes_read=_bytes_read(settings, case) if settings["mode"] == "decode" else 0,
        flags=lambda: ["sharded"] if program.shards > 1 and "sharded" not in settings else [],
    )


def run(settings: Settings) -> None:
    port = open_port(__name__, settings)
    driver.report_software(port.versions)
    if "cases" in settings:
        driver.run_cases(settings, partial(prepare, port, settings))
    else:
        case = {key: settings[key] for key in ("batch_size", "sequence_length")}
        driver.measure(prepare(port, settings, case), case, settings).report()
