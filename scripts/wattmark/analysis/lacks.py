"""The runs and cases that gave no number, and the work that they would have timed."""

from dataclasses import dataclass
from typing import Any

from wattmark.analysis.samples import Sample
from wattmark.analysis.work import Settings, case_of, work_in
from wattmark.files import canonical_json
from wattmark.records.store import Run


@dataclass(frozen=True)
class Lack:
    """A run, or a case of one, that gave no number."""

    run: Run
    case: Settings  # empty for the whole run
    status: str
    reason: str

    @property
    def settings(self) -> Settings:
        return self.run.record.point.settings | self.case

    @property
    def work(self) -> str:
        return canonical_json([self.run.record.point.workload, work_in(self.settings)])

    @property
    def text(self) -> str:
        return f"{self.status.replace('_', ' ')}: {self.reason}".removesuffix(": ")

    def would_have_given(self, sample: Sample) -> bool:
        """A case that never ran lacks the parameters that a worker settles, such as a fitted size."""
        ours, theirs = self.run.record.point, sample.point
        if (ours.workload, ours.kind, ours.revision) != (theirs.workload, theirs.kind, theirs.revision):
            return False
        wanted, asked = work_in(sample.settings), work_in(self.settings)
        if asked.get("batch_size") == theirs.settings.get("batch_size") == "auto":
            asked["batch_size"] = wanted.get("batch_size")
        # A point that is skipped holds only the settings that rule it out.
        if self.status != "skipped" and not work_in(theirs.settings).keys() <= asked.keys():
            return False
        listed = ours.settings.get("cases")
        cases: list[Any] = listed if isinstance(listed, list) and not self.case else [{}]
        return any(all(wanted.get(k) == value for k, value in (asked | case).items()) for case in cases)


def lacks_of(runs: list[Run]) -> list[Lack]:
    """From the runs of one point in one series. A failure stands until its repeat has been made good."""
    finished = {run.record.repeat for run in runs if run.record.status == "ok"}
    lacks = []
    for run in runs:
        record = run.record
        is_made_good = record.repeat in finished or (finished and record.imported)
        if record.status == "ok" or not is_made_good:
            lacks += [Lack(run, case_of(record, a.params), a.status, a.reason) for a in record.absent]
        if not is_made_good and not (record.absent and record.status in ("skipped", "out_of_memory")):
            lacks.append(Lack(run, {}, record.status, record.reason or ""))
    return lacks
