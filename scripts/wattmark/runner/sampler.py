"""Sampling the sensors from outside the worker, on a thread of its own."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from wattmark.records.trace import Reading
from wattmark.sensors.base import Sensor

PERIOD_S = 0.1
# NVML's energy counter takes 3.6 ms a GPU, so it is read at a window's edges and seldom between.
COUNTER_PERIOD_S = 10.0
WATCH_PERIOD_S = 2.0
# Bounds the cost when a program's `stop` pattern matches every line.
EDGES_APART_S = 0.05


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
        self._looping: Future[None] | None = None

    def raise_if_failed(self) -> None:
        """A run whose trace cannot be written leaves no record, so it should not go on for hours."""
        if self._looping and self._looping.done():
            self._looping.result()

    def mark_edge(self) -> None:
        self._edge.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._sample(with_counter=True)
        self._watch()
        with ThreadPoolExecutor(max_workers=1) as thread:
            self._looping = thread.submit(self._loop)
            try:
                yield
            finally:
                self._stopping = True
                self._edge.set()
            self._looping.result()
        self._sample(with_counter=True)
        self._watch()

    def _sample(self, with_counter: bool) -> None:
        for sensor in self._sensors:
            reading = sensor.read(with_counter)
            self._write(sensor.info.name, reading._replace(time_s=reading.time_s - self._origin_s))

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
