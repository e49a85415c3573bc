"""The results that a finding may rest on, for each workload and mode."""

from dataclasses import dataclass

from wattmark.findings.finding import Importance
from wattmark.results.headlines import by_work, is_preferred
from wattmark.results.problems import of_leading_problem, total_merit
from wattmark.results.result import Result
from wattmark.results.results import Results


@dataclass(frozen=True)
class Subject:
    results: list[Result]  # each has a number, and all are in one unit
    importance: Importance
    detail_importance: Importance


def best(results: list[Result]) -> Result:
    """By the work of all its devices together, under the workload's preferred settings if any has them."""
    results = list(filter(is_preferred, results)) or results
    return max(of_leading_problem(results), key=lambda result: (result.held_s is None, total_merit(result)))


def subjects_of(results: Results) -> list[Subject]:
    """In reading order."""
    groups = by_work(results)
    subjects = [Subject(own, Importance.LEADING, Importance.LEADING_DETAIL) for own in groups[:1]]
    for own in groups[1:]:
        if own[0].workload.category == "application":
            subjects.append(Subject(own, Importance.APPLICATION, Importance.APPLICATION_DETAIL))
        else:
            subjects.append(Subject(own, Importance.MINOR, Importance.MINOR))
    return subjects
