"""The port to PyTorch: torch.distributed, on NCCL, RCCL or gloo."""

from functools import partial

import torch
from torch import distributed

from wattmark.backends.errors import OutOfMemoryError
from wattmark.worker import memory
from wattmark.worker.engines.base import Settings, Tensor
from wattmark.worker.engines.pytorch import ENGINE, Group
from wattmark.workloads.collectives.definition import ELEMENT_BYTES, PERIOD, Cycle, Exchange, data_of

# Each takes the result and then the data. PyTorch's all-reduce works in place.
# Two have been renamed, and their old names now cost a warning in each call.
CALLS = {
    "all_reduce": lambda result, _: distributed.all_reduce(result),
    "all_gather": getattr(distributed, "all_gather_single", None) or distributed.all_gather_into_tensor,
    "reduce_scatter": getattr(distributed, "reduce_scatter_single", None)
    or distributed.reduce_scatter_tensor,
    "all_to_all": distributed.all_to_all_single,
}
COMPARED_AT_ONCE = 4096 * PERIOD  # elements. Counting the wrong ones takes nine bytes for each


def _beside(values: Tensor, cycle: Cycle) -> list[tuple[Tensor, Tensor]]:
    """Views of the values, each with the part of the cycle that it should repeat."""
    period, whole = torch.from_numpy(cycle).to(values.device), len(values) // PERIOD * PERIOD
    rows = [(part.view(-1, PERIOD), period) for part in values[:whole].split(COMPARED_AT_ONCE) if len(part)]
    return [*rows, (values[whole:], period[: len(values) - whole])]


class Program:
    def __init__(self, group: Group, exchange: Exchange) -> None:
        self._group, self._exchange = group, exchange
        empty = partial(torch.empty, dtype=torch.float32, device=group.device)
        self._result = empty(exchange.received_elements)
        self._data = self._result if exchange.collective == "all_reduce" else empty(exchange.sent_elements)
        self._step = partial(CALLS[exchange.collective], self._result, self._data)
        self._start_afresh()
        self.pacer = group.pacer(self._step)

    def _start_afresh(self) -> None:
        self._result.zero_()  # which no right value is
        for values, cycle in _beside(self._data, data_of(self._group.rank)):
            values.copy_(cycle)

    def wrong(self) -> list[int]:
        """Each rank's count of wrong values, from one more step. A sum made in place has overflowed."""
        self._start_afresh()
        self._step()
        expected = self._exchange.expected(self._group.rank)
        blocks = zip(self._result.chunk(len(expected)), expected, strict=True)
        count = sum(int((values != cycle).sum()) for block in blocks for values, cycle in _beside(*block))
        return self._group.of_all(count)


class Port:
    def __init__(self, settings: Settings) -> None:
        self.versions, self._settings, self._group = ENGINE.versions(), settings, Group(settings)
        if self._group.device.type == "cuda":
            self.versions["rccl" if torch.version.hip else "nccl"] = ".".join(
                map(str, torch.cuda.nccl.version())
            )

    def program(self, exchange: Exchange) -> Program:
        try:
            if self._group.device.type == "cpu":  # gloo copies the data too
                ranks_here = exchange.ranks // self._settings.get("nodes", 1)
                memory.require(ranks_here * 4 * exchange.elements * ELEMENT_BYTES, self._settings)
            program, lack = Program(self._group, exchange), None
        except Exception as error:
            lack = memory.reason_it_did_not_fit(error, self._settings)
        # If one rank has no room, all must go on to the next case.
        if reason := next(filter(None, self._group.of_all(lack)), None):
            raise OutOfMemoryError(reason)
        return program
