"""Another node's monotonic clock against the first node's. The hosts' dates are never used."""

from dataclasses import dataclass
from typing import NamedTuple

from wattmark.records.model import Window


class Sighting(NamedTuple):
    """One reading of the other clock, taken between a question and its answer."""

    first_s: float  # the first node's clock, half way between the two
    other_s: float
    error_s: float  # half of the round trip, which bounds how far the two may be apart in time

    @classmethod
    def of(cls, asked_s: float, other_s: float, answered_s: float) -> "Sighting":
        return cls((asked_s + answered_s) / 2, other_s, (answered_s - asked_s) / 2)


@dataclass
class Clock:
    """From a sighting before the run and one after it, so that a clock which runs fast is followed too."""

    sightings: list[Sighting]

    def __post_init__(self) -> None:
        self._before, after = (Sighting(*sighting) for sighting in self.sightings)
        self._rate = (after.other_s - self._before.other_s) / (after.first_s - self._before.first_s)
        self.error_s = max(self._before.error_s, after.error_s)

    def here(self, first_s: float) -> float:
        return self._before.other_s + (first_s - self._before.first_s) * self._rate

    def there(self, other_s: float) -> float:
        return self._before.first_s + (other_s - self._before.other_s) / self._rate

    def window_here(self, window: Window) -> Window:
        if window.start_s is None or window.end_s is None:
            return window
        return window.model_copy(
            update={"start_s": self.here(window.start_s), "end_s": self.here(window.end_s)}
        )
