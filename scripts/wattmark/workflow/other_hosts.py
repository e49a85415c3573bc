"""Whose results a system shows, where several hosts belong to it."""

from wattmark.words import some_of
from wattmark.workflow.survey import Survey

MOST_HOSTS = 4


def _hosts(survey: Survey) -> list[str]:
    """Where the series' finished runs were made."""
    records = (run.record for run in survey.runs if run.state == "finished")
    return sorted({node.host for record in records if record for node in record.every_node})


def _other_hosts(survey: Survey) -> list[str]:
    """Of a system that this host belongs to. n01 and n01.cluster are one host."""
    if survey.where != "here" or survey.problem or not survey.node:
        return []
    this_host = survey.node.host.partition(".")[0].lower()
    return [host for host in _hosts(survey) if host.partition(".")[0].lower() != this_host]


def measured_on(survey: Survey) -> str | None:
    """The hosts' names, unless the results are this host's alone."""
    return some_of(_hosts(survey), MOST_HOSTS) if _other_hosts(survey) else None


def whose_results(survey: Survey) -> list[str]:
    if not (others := _other_hosts(survey)) or not survey.node:
        return []
    name, this_host, hosts = survey.name, survey.node.host, some_of(others, MOST_HOSTS)
    if others == _hosts(survey):
        whose = f"its results were measured on {hosts}, not on this host ({this_host})."
    else:
        whose = f"its results mix runs from {hosts} with runs from this host ({this_host})."
    if survey.due:
        whose += " Runs made here will be added to them."
    return [
        f"{name}: {whose} To measure {this_host} by itself, run with `--config rerun={name}`, which opens a "
        "new series and keeps this one. To show hosts side by side, give each its own system in the config."
    ]
