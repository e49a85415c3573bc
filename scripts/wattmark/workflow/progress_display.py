"""While jobs run: a line for each result and each note, and how far the study has come."""

import contextlib
import threading
from collections.abc import Iterable

from wattmark.study.progress import RunNews
from wattmark.workflow.messages import Mailbox, Message
from wattmark.workflow.screen import Screen
from wattmark.workflow.tally import Tally

LOOK_PERIOD_S = 1.0  # seldom enough to disturb no measurement on this host
LONG_RUN_S = 120  # a log file has no bar, so a run that lasts longer gets a line of its own
STYLES = {"ok": "", "skipped": "dim", "out_of_memory": "yellow"}  # any other status is a failure


class ProgressDisplay:
    def __init__(self, screen: Screen, mailbox: Mailbox, tally: Tally, said: Iterable[str] = ()) -> None:
        """`said` is the plan's lines, which jobs say again for their own logs."""
        self._screen, self._mailbox, self._tally = screen, mailbox, tally
        self._said, self._stage, self._last = set(said), "", ""
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def start(self) -> None:
        with contextlib.suppress(OSError):  # the jobs then print for themselves
            self._mailbox.open()
        self._thread.start()

    def stop(self) -> None:
        if not self._ended.is_set():
            self._ended.set()
            self._thread.join()
            self.look()
            self._mailbox.close()
        self._screen.remove_bar()

    def _follow(self) -> None:
        self.look()
        while not self._ended.wait(LOOK_PERIOD_S):
            self.look()

    def look(self) -> None:
        tally = self._tally
        for message in self._mailbox.take():
            self._tell(message)
        if self._stage or tally.done == tally.total:
            self._screen.show_bar(tally.done, tally.total, self._stage)
        else:
            text = f"{tally.done}/{tally.total}, {tally.time_left_text}   {tally.activity}"
            self._screen.show_bar(tally.done, tally.total, text)
        for system, share in () if self._screen.has_bar else tally.shares.items():
            if share.running and tally.running_for_s(share) > LONG_RUN_S:
                self._say_once(f"{self._whose(system)}{share.running.what}: still running.")

    def _tell(self, message: Message) -> None:
        system, text = message.system or "", message.text
        share = self._tally.shares.get(system)
        if message.is_stage:
            self._stage = text
            if not self._screen.has_bar:
                self._screen.say(f"{text}.")
        elif share and message.run:
            self._tally.note(system, message.run)
            if message.run.status:
                self._tell_result(system, message.run, text.strip())
        elif share and share.running and text.startswith(" "):  # of the run in progress
            self._screen.say(f"{self._whose(system)}{share.running.what}: {text.strip()}", "dim")
        elif text.startswith(f"{system}: "):
            self._say_once(text)
        elif self._whose(system) + text != self._last:  # as from jobs that wait side by side
            self._screen.say(self._whose(system) + text)
        self._last = self._whose(system) + text

    def _tell_result(self, system: str, run: RunNews, text: str) -> None:
        tally = self._tally
        count = f"{tally.done:{len(str(tally.total))}}/{tally.total}"
        if not self._screen.has_bar and tally.done < tally.total:
            count += f", {tally.time_left_text}"
        style = STYLES.get(run.status or "", "red")
        self._screen.say(f"[{count}] {self._whose(system)}{run.what}: {text}", style)

    def _whose(self, system: str) -> str:
        return f"{system}: " if system and len(self._tally.shares) > 1 else ""

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._screen.say(text)
