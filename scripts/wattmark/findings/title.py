"""The title that the poster and the report share."""

from wattmark.results.results import Results
from wattmark.words import counted, listed, some_of

LONGEST_NAMES, LONGEST_PROGRAMS = 60, 30


def study_title(results: Results) -> str:
    """The config's, or else one that promises no power, and no GPU, that was not measured."""
    if results.study.poster.title:
        return results.study.poster.title
    current = results.current
    if not (labels := [system.label for system in results.systems if system.runs]):
        return "Nothing is measured yet"
    names = some_of(labels)
    if len(labels) == 1 and "CPU" not in names and all(result.is_cpu for result in current):
        names += " (CPU)"
    subject = (
        "Speed and power of" if any(result.widest_power.node_w for result in current) else "Performance of"
    )
    if not any(result.value for result in current):
        subject = "No results from"
    names = names if len(names) <= LONGEST_NAMES else counted(len(labels), "system")
    programs = listed(name for name, _ in results.workloads)
    if (
        all(workload.is_users_program for _, workload in results.workloads)
        and len(programs) <= LONGEST_PROGRAMS
    ):
        return f"{subject} {programs} on {names}"
    return f"{subject} {names}"
