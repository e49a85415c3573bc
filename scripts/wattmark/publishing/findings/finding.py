"""A finding, and how much it matters."""

from dataclasses import dataclass
from enum import IntEnum, auto


@dataclass(frozen=True)
class Finding:
    topic: str
    headline: str  # a short, big figure
    text: str
    is_warning: bool = False


class Rank(IntEnum):
    LEADING = auto()  # the first workload's result, and how systems compare on it
    FAULT = auto()
    LEADING_DETAIL = auto()
    APPLICATION = auto()  # the solver, and users' own programs
    FAILURE = auto()
    HARDWARE = auto()
    APPLICATION_DETAIL = auto()
    MINOR = auto()
    UNCLEAR = auto()  # a lesser contrast that showed nothing


Ranked = tuple[Rank, Finding]
