"""Sampling the sensors from outside the worker, on threads of their own."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

from wattmark.records.trace import Reading
from wattmark.sensors.base import Sensor
from wattmark.sensors.counter_steps import SteppedCounter, read_all
from wattmark.sensors.polled import PolledMeter

PERIOD_S = 0.1
# A GPU's energy counter is slow to read, so it is read at a window's edges and seldom between.
COUNTER_PERIOD_S = 10.0
WATCH_PERIOD_S = 2.0
# These bound the cost when a program's `stop` pattern matches every line.
EDGES_APART_S = 0.05
STEPPED_EDGES_APART_S = 1.5


class _CounterFollower:
    """Reads the stepped counters. It waits for their steps, so it has a thread to itself."""

    def __init__(self, sensors: list[Sensor], deliver: Callable[[tuple[str, Reading]], None]) -> None:
        self._deliver = deliver
        self._counters = {
            sensor.info.name: SteppedCounter(partial(_energy_j, sensor), sensor.info.update_period_s)
            for sensor in sensors
        }
        self._edges: queue.SimpleQueue[bool | None] = queue.SimpleQueue()
        self._marked_s = dict.fromkeys((True, False), -STEPPED_EDGES_APART_S)

    def mark_edge(self, opens: bool) -> None:
        if (now_s := time.monotonic()) - self._marked_s[opens] >= STEPPED_EDGES_APART_S:
            self._marked_s[opens] = now_s
            self._edges.put(opens)

    def stop(self) -> None:
        self._edges.put(None)

    def on_each(self, action: Callable[[SteppedCounter], None]) -> None:
        """Side by side, since locating a counter's steps is mostly waiting."""
        with ThreadPoolExecutor(len(self._counters) or 1) as pool:
            list(pool.map(action, self._counters.values()))

    def follow(self, locates_first: bool) -> None:
        if locates_first:
            self.on_each(SteppedCounter.locate_steps)
            self.on_each(self._locate_again)
        while True:
            try:
                opens = self._edges.get(timeout=COUNTER_PERIOD_S)
            except queue.Empty:
                self._read(after_next_step=False)
                self.on_each(SteppedCounter.keep_located)
                continue
            if opens is None:
                return
            self._read(after_next_step=opens)
            if opens:  # the next edge is least likely now
                self.on_each(SteppedCounter.keep_located)

    def _locate_again(self, counter: SteppedCounter) -> None:
        """A worker that is opening its device may have held up the driver."""
        if not counter.is_located and self._edges.empty():
            counter.locate_steps()

    def _read(self, after_next_step: bool) -> None:
        for named in read_all(self._counters, after_next_step):
            self._deliver(named)


def _energy_j(sensor: Sensor) -> float | None:
    return sensor.read(True).energy_j


@contextmanager
def polling(sensors: list[Sensor]) -> Iterator[None]:
    """A slow meter has readings only inside this."""
    with ExitStack() as stack:
        for sensor in sensors:
            if isinstance(sensor, PolledMeter):
                stack.enter_context(sensor.polling())
        yield


class Sampler:
    def __init__(
        self,
        sensors: list[Sensor],
        write: Callable[[str, Reading], None],
        watch: Callable[[], None],
        origin_s: float,
    ) -> None:
        self._sensors = sensors
        self._write = write
        self._watch = watch
        self._origin_s = origin_s
        self._edge = threading.Event()
        self._stopping = False
        self._threads: list[Future[None]] = []
        self._counted: queue.SimpleQueue[tuple[str, Reading]] = queue.SimpleQueue()
        stepped = [sensor for sensor in sensors if sensor.info.has_stepped_counter]
        self._follower = _CounterFollower(stepped, self._counted.put)

    def raise_if_failed(self) -> None:
        """A run whose trace cannot be written leaves no record, so it should not go on for hours."""
        for thread in self._threads:
            if thread.done():
                thread.result()

    def mark_edge(self, opens: bool) -> None:
        """Call it as a window opens or closes."""
        self._follower.mark_edge(opens)
        self._edge.set()

    @contextmanager
    def running(self, opens_late: bool = False) -> Iterator[None]:
        """If no window opens for a second or two, the counters' steps are located meanwhile."""
        with polling(self._sensors), ThreadPoolExecutor(max_workers=2) as pool:
            if not opens_late:
                self._follower.on_each(SteppedCounter.locate_steps)
            self._sample(with_counter=True)
            self._watch()
            try:
                self._threads = [pool.submit(self._loop), pool.submit(self._follower.follow, opens_late)]
                yield
            finally:
                self._stopping = True
                self._edge.set()
                self._follower.stop()
        self.raise_if_failed()
        self._sample(with_counter=True)
        self._watch()

    def _sample(self, with_counter: bool) -> None:
        while not self._counted.empty():
            self._record(*self._counted.get())
        for sensor in self._sensors:
            self._record(sensor.info.name, sensor.read(with_counter and not sensor.info.has_stepped_counter))

    def _record(self, sensor: str, reading: Reading) -> None:
        step_s = None if reading.step_s is None else reading.step_s - self._origin_s
        self._write(sensor, reading._replace(time_s=reading.time_s - self._origin_s, step_s=step_s))

    def _loop(self) -> None:
        sampled_s = counted_s = watched_s = time.monotonic()
        while True:
            at_edge = self._edge.wait(max(sampled_s + PERIOD_S - time.monotonic(), 0))
            self._edge.clear()
            if self._stopping:
                return
            sampled_s = time.monotonic()
            with_counter = at_edge or sampled_s - counted_s >= COUNTER_PERIOD_S
            self._sample(with_counter)
            if with_counter:
                counted_s = sampled_s
            if sampled_s - watched_s >= (WATCH_PERIOD_S / 4 if at_edge else WATCH_PERIOD_S):
                self._watch()
                watched_s = sampled_s
            if at_edge:
                time.sleep(EDGES_APART_S)
