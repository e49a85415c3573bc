"""How long a warm-up lasts, and the pacers: the ways in which steps are queued and waited for."""

import math
import statistics
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from wattmark.backends.queues import Action, Queue
from wattmark.worker.marks import SLICE_S, Marks

WARM_UP_SHARE = 0.15  # of the window, so that clocks and power have settled when it opens
LONGEST_WARM_UP_S = 1.0
# A GPU cools while a worker starts, and draws 2% less until it is warm again.
COLD_GPU_WARM_UP_SHARE = 1.5
LONGEST_COLD_GPU_WARM_UP_S = 3.0


def warm_up_s(window_s: float) -> float:
    return min(WARM_UP_SHARE * window_s, LONGEST_WARM_UP_S)


class WarmUps:
    """The lengths of one process's warm-ups."""

    def __init__(self) -> None:
        self._is_gpu_cold = True

    def next_s(self, window_s: float, on_gpu: bool, burst: bool = False) -> float:
        if burst or not on_gpu or not self._is_gpu_cold:
            return warm_up_s(window_s)
        self._is_gpu_cold = False
        return min(COLD_GPU_WARM_UP_SHARE * window_s, LONGEST_COLD_GPU_WARM_UP_S)


WARM_UPS = WarmUps()


class Pacer(ABC):
    """Each method returns with the device idle. One that has a clock of its own returns seconds by it."""

    done = 0  # steps, since it was made

    @abstractmethod
    def run(self, count: int) -> float | None:
        """That many steps, with no wait between them."""

    @abstractmethod
    def warm_up(self, length_s: float) -> None:
        """It also finds the pace, which `fill` needs."""

    @abstractmethod
    def fill(self, length_s: float, marks: Marks | None) -> float | None:
        """Steps for at least this long. `marks` takes the seconds and the steps so far."""

    def probe(self) -> None:
        """On a GPU, before the window: any steps that `enqueue_s` needs."""
        return

    def enqueue_s(self) -> float:
        """After the window: the time that the host needs to enqueue a step, or 0 if that is not known."""
        return 0.0


class Steps(Pacer):
    """By the host's clock, for a framework or for several devices. `step` enqueues, and does not wait."""

    SPARE_SHARE = 0.03  # more steps than the pace asks for, so that a window seldom needs topping up
    PROBES, PROBE_STEPS = 3, 4
    SLOWEST_PROBED_STEP_S = 0.005  # a few slower ones may fill the device's queue
    LEAST_BACKLOG_S = 0.001  # a full queue holds a thousand kernels, and none takes under a microsecond

    def __init__(
        self,
        step: Action,
        wait: Action,
        steps_a_call: int = 1,
        is_gradual: bool = True,
        agreed: Callable[[float], float] = float,
    ) -> None:
        """Unless `is_gradual`, the warm-up takes its pace from a single call.

        Ranks must take equal numbers of steps, so each time that decides one goes through `agreed`.
        """
        self.step, self._wait, self._agreed = step, wait, agreed
        self._steps_a_call, self._is_gradual = steps_a_call, is_gradual
        self._pace_s, self._probed_s = math.inf, 0.0
        self._last_enqueue_s = self._last_backlog_s = 0.0

    def _call(self, count: int) -> float:
        """Returns the seconds for each call."""
        start_s, step = time.monotonic(), self.step
        for _ in range(count):
            step()
        enqueued_s = time.monotonic()
        self._wait()
        end_s = time.monotonic()
        self.done += count * self._steps_a_call
        self._last_enqueue_s, self._last_backlog_s = (enqueued_s - start_s) / count, end_s - enqueued_s
        return self._agreed((end_s - start_s) / count)

    def run(self, count: int) -> None:
        self._call(math.ceil(count / self._steps_a_call))

    def warm_up(self, length_s: float) -> None:
        """In growing rounds. The pace is that of the last, where the wait for it counts least."""
        end_s, count = time.monotonic() + length_s, 1
        while length_s:
            self._pace_s = self._call(count)
            left = math.ceil(self._agreed(end_s - time.monotonic()) / self._pace_s)
            if left < count:
                return
            count = min(4 * count, left) if self._is_gradual else left

    def fill(self, length_s: float, marks: Marks | None) -> None:
        start_s, before = time.monotonic(), self.done
        while (left_s := self._agreed(length_s - (time.monotonic() - start_s))) > 0 or self.done == before:
            if marks:  # in slices, so that the clock decides the end whatever becomes of the rate
                self._pace_s = self._call(math.ceil(min(SLICE_S, left_s) / self._pace_s))
                marks.add(time.monotonic() - start_s, self.done - before)
            else:
                self._call(max(math.ceil((left_s + self.SPARE_SHARE * length_s) / self._pace_s), 1))

    def probe(self) -> None:
        if self._pace_s < self.SLOWEST_PROBED_STEP_S:
            found_s = []
            for _ in range(self.PROBES):
                self._call(self.PROBE_STEPS)
                found_s.append(self._last_enqueue_s)
            self._probed_s = statistics.median(found_s)

    def enqueue_s(self) -> float:
        """A host that waits for room in a full queue looks as busy as one that cannot keep up.

        So the window's own time to enqueue counts only if the device had no backlog at its end.
        """
        if self._probed_s:
            return self._probed_s / self._steps_a_call
        start_s = time.monotonic()
        self._wait()  # what waiting costs by itself
        has_backlog = self._last_backlog_s - (time.monotonic() - start_s) > self.LEAST_BACKLOG_S
        return 0.0 if has_backlog else self._last_enqueue_s / self._steps_a_call


def _repeat(step: Action, count: int) -> None:
    for _ in range(count):
        step()


class Batches(Pacer):
    """By the events of one device's queue, for kernels. On CUDA a batch of steps is a graph."""

    BATCH_S = 0.005  # between events: long enough that they cost nothing
    MOST_STEPS = 500
    IN_FLIGHT = 3  # the device never waits for the host, and the queue stays short

    def __init__(self, queue: Queue, step: Action, only_launches: bool = True) -> None:
        """`only_launches` is false for a step that also waits, or works on the host."""
        self._queue, self.step, self._only_launches = queue, step, only_launches
        self._batch, self._steps_a_batch = step, 1
        self._pace_s, self._probed_s = math.inf, 0.0

    def _enqueue_and_device_s(self, work: Action, steps: int) -> tuple[float, float]:
        before, start_s = self._queue.mark(), time.monotonic()
        work()
        enqueue_s = time.monotonic() - start_s
        (after := self._queue.mark()).wait()
        self.done += steps
        return enqueue_s, after.seconds_since(before)

    def run(self, count: int) -> float:
        return self._enqueue_and_device_s(partial(_repeat, self.step, count), count)[1]

    def warm_up(self, length_s: float) -> None:
        self._pace_s = self.run(1)
        self._steps_a_batch = min(math.ceil(self.BATCH_S / max(self._pace_s, 1e-7)), self.MOST_STEPS)
        # It must not refer to `self`, or a case's buffers would outlive it until Python looks for cycles.
        steps = partial(_repeat, self.step, self._steps_a_batch)
        self._batch = self._queue.recorded(steps) if self._only_launches else steps
        if self._pace_s < length_s:
            self.fill(length_s, None)

    def fill(self, length_s: float, marks: Marks | None) -> float:
        queue, end_s = self._queue, time.monotonic() + length_s
        passed, in_flight = queue.mark(), deque[Any]()
        steps, device_s = 0, 0.0
        while in_flight or not steps:
            if (not steps and not in_flight) or time.monotonic() < end_s:
                self._batch()
                in_flight.append(queue.mark())
                if len(in_flight) < self.IN_FLIGHT:
                    continue
            event = in_flight.popleft()
            event.wait()
            # Summed piece by piece: CUDA gives a span as an fp32 number, too coarse for hours.
            device_s += event.seconds_since(passed)
            steps, passed = steps + self._steps_a_batch, event
            if marks:
                marks.add(device_s, steps)
        self.done += steps
        return device_s

    def probe(self) -> None:
        if self._only_launches and self._pace_s < self.BATCH_S:
            enqueue_s, _ = self._enqueue_and_device_s(self._batch, self._steps_a_batch)
            self._probed_s = enqueue_s / self._steps_a_batch

    def enqueue_s(self) -> float:
        return self._probed_s
