"""How far an invocation has come over all of its systems, and how long the rest will take."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from wattmark.study.progress import Estimate, RunNews, estimate_text
from wattmark.words import counted
from wattmark.workflow.plan import Plan
from wattmark.workflow.survey import Survey


@dataclass
class Share:
    """One system's part. Its jobs correct the plan's figures, since they see the node and the new records."""

    is_on_slurm: bool
    runs_left: int
    time_left: Estimate
    running: RunNews | None = None
    since_s: float = 0.0


def shares_of(plan: Plan, surveys: list[Survey]) -> dict[str, Share]:
    return {
        survey.name: Share(survey.where == "slurm", len(survey.due), survey.time_needed)
        for survey in surveys
        if plan.systems[survey.name].sweeps
    }


class Tally:
    def __init__(self, shares: dict[str, Share], clock: Callable[[], float] = time.monotonic) -> None:
        self.shares, self._clock = shares, clock
        self.done = 0

    @property
    def total(self) -> int:
        return self.done + sum(share.runs_left for share in self.shares.values())

    def note(self, system: str, news: RunNews) -> None:
        share = self.shares[system]
        share.runs_left, share.time_left = news.runs_left, news.time_left
        share.running, share.since_s = None if news.status else news, self._clock()
        self.done += bool(news.status)

    def running_for_s(self, share: Share) -> float:
        return self._clock() - share.since_s if share.running else 0.0

    def _left_s(self, share: Share) -> float:
        """A run that is late takes nothing off the time of those after it."""
        spent_s = min(self.running_for_s(share), share.running.expected_s) if share.running else 0.0
        return max(share.time_left.seconds - spent_s, 0.0)

    @property
    def time_left(self) -> Estimate:
        """This host measures one system at a time. Those on Slurm run side by side."""
        shares = self.shares.values()
        here_s = sum(self._left_s(share) for share in shares if not share.is_on_slurm)
        seconds = max([here_s, *(self._left_s(share) for share in shares if share.is_on_slurm)])
        return Estimate(seconds, all(share.time_left.is_whole for share in shares))

    @property
    def time_left_text(self) -> str:
        text = f"estimated time left: {estimate_text(self.time_left)}"
        return f"{text} plus queueing" if self._needs_slurm and self.time_left.is_whole else text

    @property
    def activity(self) -> str:
        running = {name: share.running for name, share in self.shares.items() if share.running}
        if len(running) > 1:
            return f"{counted(len(running), 'run')} in progress"
        for name, news in running.items():
            return f"{name}: {news.what}" if len(self.shares) > 1 else news.what
        return "waiting for Slurm" if self._needs_slurm else ""

    @property
    def _needs_slurm(self) -> bool:
        return any(share.is_on_slurm and share.runs_left for share in self.shares.values())
