"""What jobs tell the console. Each message is a small file, since a job may run on another host."""

import contextlib
import logging
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from wattmark.files import draft_of
from wattmark.study.progress import RunNews


class Message(BaseModel):
    text: str
    system: str | None = None
    run: RunNews | None = None  # if it tells of a run's start or end
    is_stage: bool = False  # it names what the invocation does next


class Mailbox:
    """It is open while the console reads it."""

    def __init__(self, invocation_folder: Path) -> None:
        self._folder = invocation_folder / "messages"

    def open(self) -> None:
        self._folder.mkdir(exist_ok=True)

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def send(self, message: Message) -> bool:
        """False if it is closed, or the disk is full."""
        file = self._folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}"
        try:
            (draft := draft_of(file)).write_text(message.model_dump_json(), encoding="utf-8")
            draft.replace(file)
        except (OSError, ValueError):  # or the text holds a file name that is not Unicode
            return False
        return True

    def take(self) -> Iterator[Message]:
        """Oldest first. While there are none, it costs one listing of an empty folder."""
        for file in sorted(self._folder.glob("[!.]*")):
            with contextlib.suppress(OSError, ValidationError):
                content = file.read_bytes()
                file.unlink()
                yield Message.model_validate_json(content)


class ToConsole(logging.StreamHandler):  # type: ignore[type-arg]
    """What cannot be sent is printed. So is everything in a Slurm job, whose output is its own log."""

    def __init__(self, mailbox: Mailbox, system: str | None, also_prints: bool) -> None:
        super().__init__()
        self._mailbox, self._system, self._also_prints = mailbox, system, also_prints

    def emit(self, record: logging.LogRecord) -> None:
        message = Message(text=self.format(record), system=self._system, run=getattr(record, "run", None))
        if not self._mailbox.send(message) or self._also_prints:
            super().emit(record)
