"""What a study found, in sentences. The poster and the report share them."""

from pathlib import Path

from wattmark.publishing.findings import contrasts, health, limits, money, rates
from wattmark.publishing.findings.finding import Finding
from wattmark.publishing.findings.results import read_results

__all__ = ["Finding", "findings"]


def findings(results: Path) -> list[Finding]:
    """From the tables, most important first: the leading workload, faults, then the other workloads."""
    tables = read_results(results)
    found = [
        *rates.best_results(tables),
        *contrasts.between_systems(tables),
        *contrasts.per_watt(tables),
        *rates.scaling(tables),
        *money.costs(tables),
        *contrasts.speed_ups(tables),
        *limits.roofs(tables),
        *limits.link_classes(tables),
        *health.slow_cards(tables),
        *health.slow_links(tables),
        *health.wiring_faults(tables),
        *health.endurance(tables),
        *health.failures(tables),
    ]
    return [finding for _, finding in sorted(found, key=lambda ranked: ranked[0])]
