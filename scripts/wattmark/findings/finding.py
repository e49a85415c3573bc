"""A finding, what it rests on, and how much it matters."""

from dataclasses import dataclass
from enum import IntEnum, auto

from wattmark.records.model import Better
from wattmark.results.result import Consumption, Result
from wattmark.results.spread import Spread

JOULES = "joules_each"


class Importance(IntEnum):
    LEADING = auto()  # the first workload's result, and how systems compare on it
    FAULT = auto()
    EXPLANATION = auto()  # the measured limits, and the work that follows them
    LEADING_DETAIL = auto()
    APPLICATION = auto()
    FAILURE = auto()
    HARDWARE = auto()
    APPLICATION_DETAIL = auto()
    MINOR = auto()
    UNCLEAR = auto()  # a lesser question that has no answer


@dataclass(frozen=True)
class Evidence:
    """A number that a finding quotes."""

    result: Result
    # One of its metrics, or per_watt, per_price, joules_each, bill, efficiency or share_of_bound.
    quantity: str
    value: Spread
    unit: str
    better: Better | None = None  # where that is not as for its result
    power: Consumption | None = None  # that it rests on, if it is of power or energy

    @classmethod
    def of(cls, result: Result, metric: str | None = None) -> "Evidence":
        """Its headline, unless another metric is named."""
        measured = result.metrics[metric] if metric else result.headline
        assert measured.value
        return cls(result, measured.name, measured.value, measured.unit.text)

    @property
    def sign(self) -> int:
        return {"higher": 1, "lower": -1, None: self.result.unit.sign}[self.better]

    @property
    def merit(self) -> float:
        return self.value.median * self.sign


@dataclass(frozen=True)
class Finding:
    topic: str
    headline: str  # a short, big figure
    text: str
    is_warning: bool = False
    importance: Importance = Importance.MINOR
    evidence: tuple[Evidence, ...] = ()
    ratio: float | None = None  # only for a ranking: how far the first of its evidence is ahead of the second
    claim: str = ""  # what was found, in one sentence with no full stop. `text` may open with it
    is_of_laggard: bool = False  # the claim is about the second of its evidence, which is behind
    also_tells: tuple[str, ...] = ()  # quantities of its results, which then need no finding of their own

    @property
    def title(self) -> str:
        has_topic = self.topic.split()[-1].lower().removesuffix("s") in self.headline.lower()
        return self.claim or (self.headline if has_topic else f"{self.topic}: {self.headline}")

    @property
    def detail(self) -> str:
        """To stand under its title."""
        return self.text.removeprefix(f"{self.claim}. ")
