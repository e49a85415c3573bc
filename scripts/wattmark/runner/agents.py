"""The first node's side of the agents on a job's other nodes. One `srun` starts them and connects them."""

import contextlib
import itertools
import json
import math
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from wattmark import paths
from wattmark.errors import UserError
from wattmark.runner.agent_messages import Assembler
from wattmark.runner.clocks import Sighting
from wattmark.runner.srun import one_task_on_each
from wattmark.words import some_of

SILENCE_S = 20  # an agent speaks every second
START_S = 180  # Python may be slow to load from a network file system
ANSWER_S = 900  # enough to go through the trace of a run of days
EXIT_S = 10
CLOCK_QUESTIONS = 5


class LostNodeError(Exception):
    """A node no longer answers, so this allocation is of no more use."""


class Agents:
    def __init__(self, hosts: list[str], process: "subprocess.Popen[str]") -> None:
        self.hosts, self._process = hosts, process
        self._assembler = Assembler()
        self._requests: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._numbers = itertools.count(1)
        self._due_s = dict.fromkeys(hosts, time.monotonic() + START_S)  # when each counts as lost
        self._answers: dict[str, tuple[int, Any, float]] = {}  # each one's last: number, content and arrival
        self._error: str | None = None
        self._lost: str | None = None
        for task in (self._listen, self._speak):
            threading.Thread(target=task, daemon=True).start()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            if heard := self._assembler.add(line):
                host, message = heard
                with self._changed:
                    self._due_s[host] = (now_s := time.monotonic()) + SILENCE_S
                    if "error" in message:
                        self._error = self._error or f"On {host}: {message['error']}"
                    if "number" in message:
                        self._answers[host] = message["number"], message["answer"], now_s
                    self._changed.notify()
        self._due_s = dict.fromkeys(self.hosts, -math.inf)

    def _speak(self) -> None:
        """On a thread of its own, since a dead node may block the pipe."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError), self._process.stdin as pipe:
            for line in iter(self._requests.get, ""):
                print(line, file=pipe, flush=True)

    def _silent(self) -> list[str]:
        return [host for host, due_s in self._due_s.items() if time.monotonic() > due_s]

    @property
    def lost(self) -> str | None:
        """A sentence on the nodes that have stopped answering, if any has. Raises what an agent has met."""
        if self._error:
            raise UserError(self._error)
        if not self._lost and (silent := self._silent()):
            said = self._assembler.last_error
            self._lost = f"{some_of(silent)} stopped answering" + (
                f' (srun printed "{said}").' if said else "."
            )
        return self._lost

    def tell(self, request: str, **arguments: Any) -> None:
        self._requests.put(json.dumps([request, 0, arguments]))

    def ask(self, request: str, **arguments: Any) -> dict[str, Any]:
        """The answers by host. If a node is lost, it still waits for the others before it raises."""
        number, deadline_s = next(self._numbers), time.monotonic() + ANSWER_S
        self._requests.put(json.dumps([request, number, arguments]))
        with self._changed:
            while not self._error:
                answered = {host for host, answer in self._answers.items() if answer[0] == number}
                if not (awaited := set(self.hosts) - answered - set(self._silent())):
                    break
                if time.monotonic() > deadline_s:
                    raise LostNodeError(f"{some_of(sorted(awaited))} gave no answer in {ANSWER_S} s.")
                self._changed.wait(1)
            if lost := self.lost:
                raise LostNodeError(lost)
            return {host: self._answers[host][1] for host in self.hosts}

    def sight_clocks(self) -> dict[str, Sighting]:
        """For each node, the best of a few."""
        found: dict[str, list[Sighting]] = {host: [] for host in self.hosts}
        for _ in range(CLOCK_QUESTIONS):
            asked_s = time.monotonic()
            for host, other_s in self.ask("clock").items():
                found[host].append(Sighting.of(asked_s, other_s, self._answers[host][2]))
        return {host: min(own, key=lambda sighting: sighting.error_s) for host, own in found.items()}

    def close(self) -> None:
        self._requests.put("")
        try:
            self._process.wait(1 if self._lost else EXIT_S)
        except subprocess.TimeoutExpired:
            self._process.terminate()  # on which srun has Slurm end the step
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._process.kill()
            self._process.wait()


@contextlib.contextmanager
def agents_on(hosts: list[str]) -> Iterator[Agents]:
    # The agents that are left must outlive one that dies, to clean up their own nodes.
    srun = one_task_on_each(hosts, "--input=all", "--kill-on-bad-exit=0", "--no-kill", "--wait=0")
    process = subprocess.Popen(
        [*srun, sys.executable, str(paths.BOOT), "wattmark.runner.agent"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    with contextlib.closing(Agents(hosts, process)) as agents:
        yield agents
