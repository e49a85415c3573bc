"""Lines on standard error, and below them a progress bar if that is a terminal."""

import contextlib
import os
import sys
import threading

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

BAR_WIDTH = 16


def _is_in_the_foreground() -> bool:
    """A bar that is drawn from the background would overwrite what the user types."""
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except (OSError, ValueError):  # no terminal, or not ours
        return False


class Screen:
    """Not standard output, which may be carrying --dag. A study goes on when its terminal has gone."""

    def __init__(self, may_have_bar: bool, in_colour: bool = True) -> None:
        self._console = Console(stderr=True, highlight=False, no_color=None if in_colour else True)
        self.has_bar = may_have_bar and _is_in_the_foreground() and self._console.is_interactive
        # It has no thread of its own, and is drawn only when it has changed.
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._shown: tuple[int, int, str] | None = None
        self._lock = threading.RLock()

    def say(self, text: str, style: str = "") -> None:
        with self._lock, contextlib.suppress(OSError):
            if self.has_bar and _is_in_the_foreground():
                self._console.print(Text(text, style), soft_wrap=True)
            else:
                self.remove_bar()
                print(text, file=sys.stderr, flush=True)

    def show_bar(self, done: int, total: int, text: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            if (done, total, text) == self._shown or not (self.has_bar and _is_in_the_foreground()):
                return
            self._shown, row = (done, total, text), Table.grid(padding=(0, 1))
            room = max(self._console.width - BAR_WIDTH - 4, 1)  # an echoed ^C must not start a new line
            row.add_column(no_wrap=True)
            row.add_column(no_wrap=True, max_width=room)
            row.add_row(ProgressBar(total or 1, done if total else 1, BAR_WIDTH), Text(text))
            if not self._live.is_started:
                self._live.start()
                self._console.show_cursor()  # or Ctrl-Z and kill -9 would leave the shell without one
            self._live.update(row, refresh=True)

    def remove_bar(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._shown = None
            self._live.stop()
