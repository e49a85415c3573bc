"""A meter that may take seconds to answer, or never does. It is asked on a thread that nothing waits for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from wattmark.records.trace import Reading
from wattmark.sensors.base import SensorInfo

NO_ANSWER = "it does not answer"
ANSWER_TIMEOUT_S = 20


class MeterError(Exception):
    """Its message is stored. Only `doctor` shows `detail`, which may quote a password."""

    def __init__(self, reason: str, detail: str = "", is_final: bool = False) -> None:
        super().__init__(reason)
        self.detail = detail
        self.is_final = is_final  # asking again could do harm


class Connection:
    """One run's way to a meter."""

    def read_w(self) -> float:
        """It may block, and raises MeterError."""
        raise NotImplementedError

    def abort(self) -> None:
        """Called from another thread when the run is over. It must not block."""


@dataclass
class _Session:
    is_over: threading.Event = field(default_factory=threading.Event)
    answer: tuple[float, float, float] | None = None  # its watts, when it came, and until when it holds
    failure: MeterError | None = None


class PolledMeter:
    def __init__(self, info: SensorInfo, connect: Callable[[], Connection]) -> None:
        self.info = info
        self._connect = connect
        self._session = _Session()

    @property
    def failure(self) -> MeterError | None:
        return self._session.failure

    @contextmanager
    def polling(self) -> Iterator[None]:
        # A session of its own, so that an answer which comes after its run cannot pass for the next run's.
        session = self._session = _Session()
        connection = self._connect()
        threading.Thread(target=self._poll, args=(connection, session), daemon=True).start()
        try:
            yield
        finally:
            session.is_over.set()
            connection.abort()

    def read(self, with_counter: bool) -> Reading:
        """The last answer, while it is fresh. Its `step_s` is when that answer came."""
        answer, now_s = self._session.answer, time.monotonic()
        if answer is None or now_s > answer[2]:
            return Reading(now_s, error=str(self.failure or NO_ANSWER))
        return Reading(now_s, power_w=answer[0], step_s=answer[1])

    def _poll(self, connection: Connection, session: _Session) -> None:
        period_s = self.info.update_period_s
        while True:
            asked_s, failure = time.monotonic(), None
            try:
                if not 0 < (power_w := connection.read_w()) <= self.info.most_w:
                    raise MeterError(f"it reads {power_w:,.0f} W, which no running node draws")
                now_s = time.monotonic()
                # Long enough to bridge one answer that is lost.
                session.answer = power_w, now_s, now_s + 2.5 * max(period_s, now_s - asked_s)
            except MeterError as error:
                failure = error
            except Exception as error:
                failure = MeterError(f"reading it fails ({type(error).__name__})", str(error))
            if session.is_over.is_set():
                return
            session.failure = failure
            if (failure and failure.is_final) or session.is_over.wait(asked_s + period_s - time.monotonic()):
                return
