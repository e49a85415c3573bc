"""Small pieces of English that the findings, the poster and the report share."""

from collections.abc import Iterable, Mapping, Sequence

LONGEST_NAMES_IN_A_TITLE = 60


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def some_of(names: Iterable[str], most: int = 8) -> str:
    shown = list(dict.fromkeys(names))
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return listed(shown)


def default_title(summary: Sequence[Mapping[str, str]], labels: Sequence[str]) -> str:
    """It promises no power, and no GPU, that was not measured."""
    if not labels:
        return "Nothing is measured yet"
    names = some_of(labels)
    if len(labels) == 1 and "CPU" not in names and {row["device_kind"] for row in summary} == {"cpu"}:
        names += " (CPU)"
    subject = "Speed and power" if any(row["power_w"] for row in summary) else "Performance"
    subject = f"{subject} of" if any(row["median"] for row in summary) else "No results from"
    return f"{subject} {names if len(names) <= LONGEST_NAMES_IN_A_TITLE else counted(len(labels), 'system')}"
