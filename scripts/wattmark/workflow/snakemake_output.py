"""Keeping Snakemake's own output off the screen, unless it is the error. Its log file still gets all of it.

This filters Python's `logging`. A logger plugin would have to be installed, and a clone need not be.
"""

import logging
from collections.abc import Callable

from snakemake.logging import logger

from wattmark.words import listed, sentences

# By how they start. If Snakemake rewords one, the screen gets a line more or fewer, and no error is lost.
STOPPING = "Terminating processes on user request"
WORTH_SAYING = (STOPPING, "Will exit after finishing", "Nothing to be done", "Trying to restart job")
BEFORE_THE_MODE_IS_KNOWN = "Assuming unrestricted shared filesystem"
ECHOES_OF_A_FAILED_JOB = (
    "RuleException:\nCalledProcessError",
    "Exiting because a job execution failed",
    "WorkflowError:\nAt least one job did not complete",
)


def screen_handlers() -> list[logging.Handler]:
    """None under a `--logger` that has taken the screen."""
    streams = (each for each in logger.handlers if isinstance(each, logging.StreamHandler))
    return [each for each in streams if not isinstance(each, logging.FileHandler)]


class OnlyErrors(logging.Filter):
    def __init__(self, applies: Callable[[], bool], say: Callable[[str, str], None]) -> None:
        self._applies, self._say = applies, say
        self._failures: set[str] = set()
        self.was_stopped = False

    def filter(self, record: logging.LogRecord) -> bool:
        text = record.getMessage().strip()
        if not self._applies():
            return not text.startswith(BEFORE_THE_MODE_IS_KNOWN)
        self.was_stopped |= text.startswith(STOPPING)
        if getattr(record, "event", None) == "job_error":
            self._tell_failure(record)
        elif text.startswith(WORTH_SAYING):
            self._say(text, "")
        elif record.levelno >= logging.ERROR and not text.startswith(ECHOES_OF_A_FAILED_JOB):
            self._say(text, "red")
        return False

    def _tell_failure(self, record: logging.LogRecord) -> None:
        """In a line, since the job has said why. Snakemake reports each again at the end."""
        rule, why, logs = (getattr(record, name, None) for name in ("rule_name", "rule_msg", "log"))
        where = f"See {listed(map(str, logs))}." if logs else ""
        text = sentences(f"A job of the rule `{rule}` did not finish.", " ".join((why or "").split()), where)
        if not self.was_stopped and text not in self._failures:
            self._failures.add(text)
            self._say(text, "yellow")
