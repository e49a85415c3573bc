"""What runs on each of a job's other nodes: it holds that node's lock, and reads that node's sensors.

Requests come on standard input, the same to every node. When that closes, however the runner has ended,
the agent kills what is left of the run here.
"""

import json
import os
import queue
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from wattmark.errors import UserError
from wattmark.records.model import Device, SensorEnergy, Window
from wattmark.runner.agent_messages import HEARTBEAT_S, Message, lines_of
from wattmark.runner.clocks import Clock
from wattmark.runner.host_lock import host_lock
from wattmark.runner.idle import idle_power
from wattmark.runner.job_processes import JobProcesses
from wattmark.runner.machine_check import checked_machine
from wattmark.runner.node_sums import label_trace, node_trace_file, share_of
from wattmark.runner.recording import Recording
from wattmark.runner.vanished import with_vanished_zones
from wattmark.study.config import System

LOOK_PERIOD_S = 0.05


class Agent:
    """Each public method is a request. An argument that differs between nodes is a dict by host."""

    def __init__(self, host: str, stack: ExitStack) -> None:
        self._host, self._stack = host, stack
        self._attempt = stack.enter_context(ExitStack())
        self.recording: Recording | None = None  # while it runs

    def probe(self, name: str, system: Message, expects_gpus: bool) -> Any:
        self._stack.enter_context(host_lock(alone=True))
        self._machine = checked_machine(name, System.model_validate(system), expects_gpus)
        return self._machine.node.model_dump()

    def prepare(self, devices: Message, zones: Message) -> None:
        self._devices = list(map(Device.model_validate, devices[self._host]))
        self._machine = with_vanished_zones(
            self._machine, map(SensorEnergy.model_validate, zones[self._host])
        )

    def idle(self) -> Any:
        power = idle_power(self._machine, self._machine.node.devices if self._devices else [])
        return power and power.model_dump()

    def clock(self) -> float:
        return time.monotonic()

    def start(self, mark: str, folder: str, numbers: Message) -> None:
        self._number, self._job = numbers[self._host], JobProcesses(mark)
        self._trace_file = node_trace_file(Path(folder), self._number)
        self._recording = Recording(self._machine, self._devices, self._trace_file, self._job)
        self._attempt.enter_context(self._recording.running())
        self.recording = self._recording

    def edge(self, opens: bool) -> None:
        self._recording.mark_edge(opens)

    def stop(self) -> bool:
        self.recording = None
        self._attempt.close()
        return self._job.has_worked

    def meter(self, windows: list[Message], origin_s: float, exited_s: float, clocks: Message) -> Any:
        """All times are on the first node's clock."""
        clock, recording = Clock(clocks[self._host]), self._recording
        ours = [clock.window_here(Window.model_validate(window)) for window in windows]
        metered, flags = recording.metered(ours, clock.here(exited_s))
        label_trace(
            self._trace_file, self._number, lambda at_s: clock.there(recording.origin_s + at_s) - origin_s
        )
        return {"shares": [share_of(window).model_dump() for window in metered], "flags": sorted(flags)}


def main() -> None:
    host, speaking = os.environ["SLURMD_NODENAME"], threading.Lock()
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()

    def say(**message: Any) -> None:
        with speaking, suppress(BrokenPipeError):
            sys.stdout.write(lines_of(host, message))
            sys.stdout.flush()

    def listen() -> None:
        for line in open(0, "rb"):  # noqa: SIM115 (Python cannot exit while sys.stdin is being read)
            requests.put(line.decode())
        requests.put("")

    def beat() -> None:
        while True:
            say()
            time.sleep(HEARTBEAT_S)

    signal.signal(signal.SIGTERM, lambda *_: requests.put(""))
    for task in (listen, beat):
        threading.Thread(target=task, daemon=True).start()
    with ExitStack() as stack:
        agent = Agent(host, stack)
        while True:
            try:
                if agent.recording:
                    agent.recording.look()
                if not (line := requests.get(timeout=LOOK_PERIOD_S)):
                    break
                name, number, arguments = json.loads(line)
                answer = getattr(agent, name)(**arguments)
                if number:
                    say(number=number, answer=answer)
            except queue.Empty:
                continue
            except (UserError, OSError) as error:
                say(error=str(error))
                break
    speaking.acquire()  # so that no line is cut short


if __name__ == "__main__":
    main()
