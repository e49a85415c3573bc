"""Slurm's host lists, such as gpu[01-04,07],spare1."""

import functools
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable

MOST_HOSTS = 5_000
HOST_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}"
_OUTSIDE_BRACKETS = r"(?![^\[\]]*\])"
_TOO_MANY = f"it names more than {MOST_HOSTS:,} hosts, which is the limit. Make several systems"


def split(text: str, separators: str = r"[,\s]") -> list[str]:
    """At the separators that are outside brackets."""
    return [part.strip() for part in re.split(separators + _OUTSIDE_BRACKETS, text) if part.strip()]


def _numbers(spans: str) -> list[str]:
    found: list[str] = []
    for span in spans.split(","):
        if not (ends := re.fullmatch(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?", span)):
            raise ValueError(f"[{spans[:60]}] is no list of numbers. Write it as [01-48] or [1,3,5-8]")
        first, last = int(ends[1]), int(ends[2] or ends[1])
        if last < first:
            raise ValueError(f"the range {span} runs backwards. Put the lower number first")
        if len(found) + last - first >= MOST_HOSTS:
            raise ValueError(_TOO_MANY)
        found += (str(number).zfill(len(ends[1])) for number in range(first, last + 1))
    return found


@functools.lru_cache(maxsize=64)
def expand(text: str) -> tuple[str, ...]:
    """Each host once, in the order given. Raises ValueError."""
    hosts: dict[str, str] = {}
    for part in split(text):
        pieces = re.split(r"\[([^\[\]]*)\]", part)
        choices = [_numbers(piece) if index % 2 else [piece] for index, piece in enumerate(pieces)]
        if len(hosts) + math.prod(map(len, choices)) > MOST_HOSTS:
            raise ValueError(_TOO_MANY)
        for host in map("".join, itertools.product(*choices)):
            if not re.fullmatch(HOST_PATTERN, host):
                raise ValueError(f"{part[:60]!r} is no host list. Write one as gpu[01-48] or gpu01,gpu02")
            hosts.setdefault(host.lower(), host)
    return tuple(hosts.values())


def fold(hosts: Iterable[str]) -> str:
    """The shortest list that is easy to read, with ranges over each name's last number."""
    alike: dict[tuple[str, str, int], list[int]] = defaultdict(list)
    for host in dict.fromkeys(hosts):
        if found := re.fullmatch(r"(.*?)([0-9]{1,9})([^0-9]*)", host):
            alike[found[1], found[3], len(found[2])].append(int(found[2]))
        else:
            alike[host, "", 0] = []
    parts = []
    for (before, after, width), numbers in alike.items():
        spans = []
        for _, run in itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
            own = [str(number).zfill(width) for _, number in run]
            spans.append("-".join(dict.fromkeys([own[0], own[-1]])))
        inner = ",".join(spans)
        parts.append(f"{before}[{inner}]{after}" if len(numbers) > 1 else before + inner + after)
    return ",".join(parts)


def is_same_host(first: str, second: str) -> bool:
    """gpu01 and GPU01.cluster are one host. gpu01.east and gpu01.west are two."""
    shorter, longer = sorted((first.lower(), second.lower()), key=len)
    return f"{longer}.".startswith(f"{shorter}.")
