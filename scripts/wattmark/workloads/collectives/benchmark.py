"""The worker. A port has `versions`, and makes a `program(exchange)` with a `pacer` and `wrong`."""

from functools import partial
from typing import Any

from wattmark.worker import driver
from wattmark.worker.driver import Case, Job, Metric, Settings, metric
from wattmark.worker.engines import open_port
from wattmark.worker.errors import WrongAnswerError
from wattmark.worker.ranks import rank_count
from wattmark.workloads.collectives.definition import (
    ELEMENT_BYTES,
    SMALLEST_BYTES,
    Exchange,
    bus_factor,
    title_of,
)


def metrics(exchange: Exchange, steps_per_s: float) -> list[Metric]:
    gb_s = exchange.elements * ELEMENT_BYTES * steps_per_s / 1e9
    bandwidths = [
        metric("bus_bandwidth", "GB/s", gb_s * bus_factor(exchange.collective, exchange.ranks)),
        metric("algorithm_bandwidth", "GB/s", gb_s),
    ]
    if exchange.message_bytes != SMALLEST_BYTES:
        return bandwidths
    restated = (each | {"is_judged": False} for each in bandwidths)
    return [metric("latency", "us", 1e6 / steps_per_s, "lower"), *restated]


def verdict(exchange: Exchange, wrong_by_rank: list[int]) -> str:
    what = f"{title_of(exchange.collective)} of {exchange.message_bytes:,} bytes"
    if faulty := [f"{wrong:,} on rank {rank}" for rank, wrong in enumerate(wrong_by_rank) if wrong]:
        raise WrongAnswerError(f"The {what} gave wrong values: {', '.join(faulty[:8])}.")
    return f"all {exchange.received_elements:,} values are right on each of {exchange.ranks} ranks"


def prepare(port: Any, settings: Settings, case: Case) -> Job:
    exchange = Exchange(case["collective"], case["message_bytes"], rank_count(settings))
    program, flags = port.program(exchange), ["shared_card"] if "ranks_per_gpu" in settings else []
    return Job(
        program.pacer,
        lambda: verdict(exchange, program.wrong()),
        partial(metrics, exchange),
        flags=lambda: flags,
    )


def run(settings: Settings) -> None:
    port = open_port(__name__, settings)
    driver.report_software(port.versions)
    driver.run_cases(settings, partial(prepare, port, settings))
