"""What a vendor's driver tells of a card's health, with no root. What it does not tell is None."""

from typing import NamedTuple, Protocol


class Counters(NamedTuple):
    has_ecc: bool | None = None
    uncorrected_errors: int | None = None
    pending_remaps: int | None = None
    failed_remaps: int | None = None
    pcie_replays: int | None = None
    links_up: int | None = None
    links_down: int | None = None
    link_errors: dict[int, int] | None = None  # by link


class PcieLink(NamedTuple):
    width: int | None = None
    generation: int | None = None
    full_width: int | None = None
    full_generation: int | None = None
    busy_percent: float | None = None


class HealthProbe(Protocol):
    """For one card."""

    def counters(self) -> Counters: ...

    def pcie_link(self) -> PcieLink:
        """Quick, since it is read beside the work."""

    def throttles(self) -> tuple[str, ...]:
        """Which of `thermal` and `hardware` the card's sensor is able to report."""
