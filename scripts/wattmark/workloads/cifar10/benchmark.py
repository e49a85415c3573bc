"""The CIFAR-10 worker: time each mode and batch size, then check what the steps computed."""

import itertools
from collections.abc import Callable
from typing import Any, Protocol

from wattmark.workloads import worker
from wattmark.workloads.cifar10 import checks, definition
from wattmark.workloads.engines import memory
from wattmark.workloads.engines.checks import ReplicaState, check_steps
from wattmark.workloads.engines.timing import time_window

HOST_BYTES_AN_IMAGE = {"training": 3e6, "inference": 1.5e6}  # generous, for where a CPU does the work


class Program(Protocol):
    def step(self) -> None:
        """Enqueue one step on every device, without waiting for it."""

    def restart(self) -> None:
        """Enqueue a return to the initial weights."""

    def synchronise(self) -> None: ...

    def replicas(self) -> list[ReplicaState]:
        """Their `output` is the last step's logits."""


class Engine(Protocol):
    versions: dict[str, str]

    def program(self, mode: str, batch_size: int) -> Program: ...


def start_engine(settings: dict[str, Any]) -> Engine:
    # An image has one of the two frameworks, so only that one is imported.
    if settings["engine"] == "jax":
        from wattmark.workloads.cifar10.engine_jax import JaxEngine

        return JaxEngine(settings)
    from wattmark.workloads.cifar10.engine_tensorflow import TensorFlowEngine

    return TensorFlowEngine(settings)


def _restarting(program: Program) -> Callable[[], None]:
    """The first step restarts too, so that nothing is left to compile inside the window."""
    places = itertools.cycle(range(definition.RESTART_STEPS))

    def step() -> None:
        if next(places) == 0:
            program.restart()
        program.step()

    return step


def _measure(engine: Engine, case: dict[str, Any], settings: dict[str, Any]) -> None:
    images = case["batch_size"] * settings["devices"]
    if settings["device_kind"] == "cpu":
        memory.require(images * HOST_BYTES_AN_IMAGE[case["mode"]], settings)
    program = engine.program(case["mode"], case["batch_size"])
    step = _restarting(program) if case["mode"] == "training" else program.step
    step()
    first = program.replicas()  # in training, NumPy knows the logits of this step alone
    timed = time_window(step, program.synchronise, settings)

    last = program.replicas()
    check_steps(last, 1 + timed.steps_before + timed.steps)
    if case["mode"] == "training":
        forward = checks.check_forward_pass(first, settings["precision"])
        verdict = f"first {forward}; {checks.check_training(last)}"
    else:
        verdict = checks.check_forward_pass(last, settings["precision"])
    timed.report([worker.metric("throughput", "images/s", images * timed.steps_per_s)], verdict, case)


def run(settings: dict[str, Any]) -> None:
    engine = start_engine(settings)
    worker.report("software", versions=engine.versions)
    for case in settings["cases"]:
        try:
            _measure(engine, case, settings)
        except Exception as error:
            worker.report_absent(case, "out_of_memory", memory.reason_it_did_not_fit(error, settings))
