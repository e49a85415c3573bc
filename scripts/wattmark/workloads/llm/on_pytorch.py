"""The port to PyTorch. Training is data parallel, and inference runs a replica on each device."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch

from wattmark.backends.errors import OutOfMemoryError
from wattmark.backends.matrix_peaks import dense_tflop_s
from wattmark.worker import memory
from wattmark.worker.engines.base import Settings
from wattmark.worker.engines.pytorch import ENGINE, STEPS_BEFORE_RECORDING, Graph, Group, dtype_of
from wattmark.worker.errors import CannotRunError
from wattmark.worker.pacing import Steps
from wattmark.worker.ranks import devices_per_node
from wattmark.workloads.llm.inference import Decode, Prefill
from wattmark.workloads.llm.model import PLAIN, Llama, load
from wattmark.workloads.llm.shapes import shape_of, shards_for
from wattmark.workloads.llm.training import Training


@dataclass(frozen=True)
class Program:
    pacer: Steps
    check: Callable[[], str]
    shards: int = 1


class Port:
    def __init__(self, settings: Settings) -> None:
        self.versions, self._settings = ENGINE.versions(), settings
        self._group, self._ops = Group(settings), PLAIN
        ENGINE.use_precision(settings["precision"])
        self.peak_tflop_s = None
        if self._group.device.type == "cuda":
            gpu = torch.cuda.get_device_properties(self._group.device)
            self.peak_tflop_s = dense_tflop_s(gpu.name, gpu.multi_processor_count, settings["precision"])
        if settings.get("tuned"):
            if reason := ENGINE.why_cannot_compile(ENGINE.installed_build()):
                raise CannotRunError(f"{reason} Install that, or set `tuned: false`, which is slower.")
            import triton

            from wattmark.workloads.llm.tuned.operations import TunedOperations

            self.versions["triton"], self._ops = triton.__version__, TunedOperations()

    @cached_property
    def _model(self) -> Llama:
        """For inference, whose cases share it."""
        model = Llama(shape_of(self._settings)).requires_grad_(False)
        return load(model, self._group.device, dtype_of(self._settings["precision"]))

    def program(self, batch_size: int, sequence_length: int) -> Program:
        settings, group = self._settings, self._group
        if settings["mode"] == "training":
            self._require_of_the_host(batch_size, sequence_length)
            training = Training(settings, group, self._ops, batch_size, sequence_length)
            return Program(group.pacer(training.step), training.check, training.shards)
        gc.collect()  # the last case's cache
        try:
            program, lack = self._inference(batch_size, sequence_length), None
        except Exception as error:
            lack = memory.reason_it_did_not_fit(error, settings)
        # If one replica has no room, all must go on to the next case.
        if reason := next(filter(None, group.of_all(lack)), None):
            raise OutOfMemoryError(reason)
        return program

    def _inference(self, batch_size: int, sequence_length: int) -> Program:
        self._require_of_the_host(batch_size, sequence_length)
        kind = Decode if self._settings["mode"] == "decode" else Prefill
        inference = kind(self._settings, self._group, self._model, self._ops, batch_size, sequence_length)
        pacer = self._group.pacer(step := inference.start())
        first_steps = STEPS_BEFORE_RECORDING + 1 if isinstance(step, Graph) else 1
        for _ in range(first_steps):  # they take the rest of its memory
            step()
        return Program(pacer, lambda: inference.check(first_steps + pacer.done))

    def _require_of_the_host(self, batch_size: int, sequence_length: int) -> None:
        """A GPU says at once when it is full. A host grants more than it has."""
        if self._group.device.type != "cpu":
            return
        settings, ranks = self._settings, self._group.size
        shape, mode, precision = shape_of(settings), settings["mode"], settings["precision"]
        fixed_bytes = shape.fixed_bytes(
            mode, precision, shards_for(settings, ranks, batch_size, sequence_length)
        )
        batch_bytes = batch_size * shape.sequence_bytes(mode, sequence_length, precision, is_tuned=False)
        memory.require(devices_per_node(settings) * (fixed_bytes + batch_bytes), settings)
