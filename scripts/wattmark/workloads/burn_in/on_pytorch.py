"""The burn-in on PyTorch. Results go round a ring that fills the memory, and each is compared a lap later.

So a wrong product shows, and so does a bit that changed while it lay in memory. Laps alternate between two
products, so that each write changes what the memory holds.
"""

from typing import Any

import torch

from wattmark.backends.errors import OutOfMemoryError
from wattmark.worker.checks import sample
from wattmark.worker.engines.base import Settings
from wattmark.worker.engines.pytorch import ENGINE, Group, dtype_of
from wattmark.worker.errors import WrongAnswerError

CPU_SLOTS = 8  # a host's memory is not what is tested
CHECKED_ROWS = 32  # and as many columns
# Of values that are about 1: several times what rounding gives.
ALLOWED_ERROR = {"fp64": 1e-10, "fp32": 1e-3, "tf32": 2e-2, "fp16": 2e-2, "bf16": 1e-1}


def _bits(matrix: Any) -> Any:
    return matrix.view(torch.int64)


class Port:
    def __init__(self, settings: Settings) -> None:
        self.versions, self._settings, self._group = ENGINE.versions(), settings, Group(settings)
        ENGINE.use_precision(settings["precision"])
        if torch.version.hip:  # rocBLAS may otherwise add in any order
            torch.use_deterministic_algorithms(True)
        size, device, dtype = settings["size"], self._group.device, dtype_of(settings["precision"])
        random = torch.Generator(device).manual_seed(size)
        *self._lefts, self._right = (
            (torch.randn(size, size, generator=random, device=device) / size**0.25).to(dtype)
            for _ in range(3)
        )
        self._firsts = [torch.mm(left, self._right) for left in self._lefts]
        self._ring = torch.empty((self._slot_count(), size, size), dtype=dtype, device=device)
        self._ring[:] = self._firsts[1]  # as if a lap had been run, so that even a short run reads all of it
        self._differences = torch.zeros((), dtype=torch.int64, device=device)
        self._steps = 0
        self.tested_bytes = min(self._group.of_all(self._ring.nbytes))
        self.pacer = self._group.pacer(self._step)

    def _slot_count(self) -> int:
        if self._group.device.type == "cpu":
            return CPU_SLOTS
        torch.cuda.empty_cache()
        free_bytes, result_bytes = torch.cuda.mem_get_info()[0], self._right.nbytes
        # Comparing needs room too.
        room_bytes = min(free_bytes * self._settings["memory_percent"] // 100, free_bytes - 2 * result_bytes)
        if room_bytes < result_bytes:
            raise OutOfMemoryError(
                "The GPU has no room for a result. Lower `size`, or raise `memory_percent`."
            )
        return int(room_bytes // result_bytes)

    def _compare_next(self) -> tuple[int, int]:
        """The oldest result, with the first of its kind. Returns its slot, and this lap's product."""
        lap, slot = divmod(self._steps, len(self._ring))
        self._differences += (_bits(self._ring[slot]) != _bits(self._firsts[(lap + 1) % 2])).sum()
        self._steps += 1
        return slot, lap % 2

    def _step(self) -> None:
        slot, which = self._compare_next()
        torch.mm(self._lefts[which], self._right, out=self._ring[slot])

    def _error_of_the_firsts(self) -> float:
        """A card that is always wrong in the same way agrees with itself."""
        some = sample(self._settings["size"], CHECKED_ROWS).tolist()
        right = self._right[:, some].cpu().double()
        errors = [
            (first[some][:, some].cpu().double() - left[some].cpu().double() @ right).abs().max()
            for left, first in zip(self._lefts, self._firsts, strict=True)
        ]
        return float(torch.stack(errors).max())

    def _fault(self) -> str | None:
        indices, rank = self._settings.get("gpu_indices"), self._group.rank
        name = f"GPU {indices[rank]}" if indices else f"Device {rank}"
        if not (error := self._error_of_the_firsts()) <= ALLOWED_ERROR[self._settings["precision"]]:
            return f"{name} gave a product that is off by {error:.1e}."
        if count := int(self._differences):
            return f"{name} gave different results for the same product, in {count:,} place(s)."
        return None

    def check(self) -> str:
        products = self._steps
        for _ in range(len(self._ring)):  # the last lap's
            self._compare_next()
        faults = self._group.of_all(self._fault())
        if found := [fault for fault in faults if fault]:
            if faults.index(found[0]) != self._group.rank:
                self._group.wait()  # so that the failure is told by a rank that is at fault
            raise WrongAnswerError(" ".join(found))
        return f"{products:,} products on each device, equal in every bit"
