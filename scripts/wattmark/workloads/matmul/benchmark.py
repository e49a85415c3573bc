"""The matmul worker: time each case, check its product, and end each ladder where time or memory does."""

import math
import os
from typing import Any, Protocol

from wattmark.workloads import worker
from wattmark.workloads.engines import memory
from wattmark.workloads.engines.timing import time_window
from wattmark.workloads.matmul import definition

# XLA then chooses only among the vendor's kernels, which takes a fraction of the time. It must still
# choose: on an H100 the first that cuBLASLt recommends for tf32 has 55% of the best one's speed.
GPU_XLA_FLAGS = "--xla_gpu_enable_triton_gemm=false"
RUNG_COST_RATIO = 8  # twice the size


class Engine(Protocol):
    versions: dict[str, str]

    def product(self, given: definition.Inputs, precision: str, variant: str) -> definition.Product: ...


def start_engine(settings: dict[str, Any]) -> Engine:
    if settings["device_kind"] == "gpu":  # the user's own flags come last, and so win
        os.environ["XLA_FLAGS"] = f"{GPU_XLA_FLAGS} {os.environ.get('XLA_FLAGS', '')}".strip()
    # An image has one of the two frameworks, so only that one is imported.
    if settings["engine"] == "jax":
        from wattmark.workloads.matmul.engine_jax import JaxEngine

        return JaxEngine(settings)
    from wattmark.workloads.matmul.engine_tensorflow import TensorFlowEngine

    return TensorFlowEngine(settings)


def _measure(engine: Engine, case: dict[str, Any], settings: dict[str, Any]) -> float:
    """Reports the case's window, and returns a product's seconds."""
    size, precision, variant = case["size"], case["precision"], case["variant"]
    memory.require(definition.needed_bytes(size, precision, settings["device_kind"]), settings)
    given = definition.inputs(size)
    product = engine.product(given, precision, variant)
    timed = time_window(product.step, product.synchronise, settings, burst=case.get("burst", False))
    verdict = definition.check_rows(product.rows(definition.sampled_rows(size)), given, variant, precision)
    tflop_s = definition.operations(size) * timed.steps_per_s / 1e12
    timed.report([worker.metric(definition.METRIC, definition.UNIT, tflop_s)], verdict, case)
    return 1 / timed.steps_per_s


def run(settings: dict[str, Any]) -> None:
    engine = start_engine(settings)
    worker.report("software", versions=engine.versions)
    last_step_s: dict[tuple[str, str], float] = {}
    for case in settings["cases"]:
        ladder = case["precision"], case["variant"]
        is_optional = "burst" in case and "longest_step_s" in settings
        if is_optional and RUNG_COST_RATIO * last_step_s.get(ladder, 0) > settings["longest_step_s"]:
            continue
        try:
            last_step_s[ladder] = _measure(engine, case, settings)
        except Exception as error:
            reason = memory.reason_it_did_not_fit(error, settings)
            last_step_s[ladder] = math.inf
            if not is_optional:
                worker.report_absent(case, "out_of_memory", reason)
