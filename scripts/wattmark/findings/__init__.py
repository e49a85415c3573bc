"""What a study found, in sentences. The poster and the report share them."""

from wattmark.findings.between_systems import between_systems
from wattmark.findings.choosing import few
from wattmark.findings.communication import all_reduce
from wattmark.findings.faults import drops, failures, slow_cards, slow_links, wiring_faults
from wattmark.findings.finding import Finding
from wattmark.findings.fleet import fleet_spreads
from wattmark.findings.hardware import link_classes, peaks
from wattmark.findings.limits import level_work, limit_differences, nearest_to_a_limit, power_limits
from wattmark.findings.programs import choices, energy, parallel_scaling
from wattmark.findings.subjects import subjects_of
from wattmark.findings.workloads import best_result, costs, per_watt, scaling, tuning
from wattmark.results.results import Results

__all__ = ["Finding", "all_findings", "findings"]
_OF_EACH_SUBJECT = (
    best_result,
    between_systems,
    choices,
    parallel_scaling,
    per_watt,
    energy,
    scaling,
    all_reduce,
    costs,
    tuning,
)
_OF_THE_STUDY = (peaks, link_classes, fleet_spreads, slow_cards, slow_links, wiring_faults, drops, failures)
_OF_THE_LIMITS = (level_work, nearest_to_a_limit, power_limits)


def all_findings(results: Results) -> list[Finding]:
    """Most important first: the leading workload, faults, what explains them, then the other workloads."""
    subjects = subjects_of(results)
    found = list(limit_differences(results))
    found += [each for find in _OF_EACH_SUBJECT for subject in subjects for each in find(results, subject)]
    found += [each for find in (*_OF_THE_STUDY, *_OF_THE_LIMITS) for each in find(results)]
    return sorted(found, key=lambda finding: finding.importance)


def findings(results: Results) -> list[Finding]:
    """The few that matter most, and every warning."""
    return few(all_findings(results))
