"""Saying once what holds for many of a fleet's nodes: `h100/gpu[01-48]: nothing to measure`."""

import re
from collections.abc import Iterable

from wattmark import host_lists
from wattmark.records.store import member_name, parts_of_name
from wattmark.results.grouping import grouped
from wattmark.study.config import NAME_PATTERN

_SUBJECT = re.compile(rf"({NAME_PATTERN}/{host_lists.HOST_PATTERN}): ")


def _together(names: list[str]) -> str:
    parts = list(map(parts_of_name, names))
    return member_name(parts[0][0], host_lists.fold(node for _, node in parts if node))


def folded(texts: Iterable[str]) -> list[str]:
    """Texts that begin with a node's name, and differ in nothing else, become one."""
    named = [(found[1] if (found := _SUBJECT.match(text)) else "", text) for text in texts]

    def likeness(pair: tuple[str, str]) -> object:
        name, text = pair
        return (parts_of_name(name)[0], text.replace(f"{name}: ", "")) if name else id(pair)

    return [
        own[0][1].replace(f"{own[0][0]}: ", f"{_together([name for name, _ in own])}: ")
        if own[1:]
        else own[0][1]
        for own in grouped(named, likeness)
    ]


def folded_rows(rows: list[list[object]]) -> list[list[object]]:
    """The same for a table whose first column has the names."""
    alike = grouped(rows, lambda row: (parts_of_name(str(row[0]))[0], *row[1:]))
    return [[_together([str(row[0]) for row in own]), *own[0][1:]] for own in alike]
