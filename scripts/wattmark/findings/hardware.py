"""What the hardware can do at most: its roofs, and its links."""

from collections.abc import Iterator

from wattmark.findings.finding import Evidence, Finding, Importance
from wattmark.findings.wording import devices, doubts, system
from wattmark.results.case import plain_text
from wattmark.results.grouping import grouped
from wattmark.results.headlines import quotable
from wattmark.results.limits import BANDWIDTH, COMPUTE, Roof, roofs
from wattmark.results.links import PATHS
from wattmark.results.overview import overview_of
from wattmark.results.results import Results
from wattmark.results.wiring import UNKNOWN
from wattmark.words import amount, bracketed, counted, listed, sentences, software_name

VECTOR_UNITS = "The arithmetic is that of the vector units, and matrix units can be faster."


def _peaks(own: list[Roof]) -> Iterator[tuple[Evidence, float | None, str]]:
    """The best of any back end in fp32, in fp64 and from memory, each with its nominal value and its name."""
    by_compute = sorted(own, key=lambda roof: -(roof.gflop_s or 0))
    for precision in ("fp32", "fp64"):
        if (
            roof := next((each for each in by_compute if each.precision == precision), None)
        ) and roof.compute:
            yield Evidence.of(roof.compute, COMPUTE), roof.nominal_gflop_s, f"in {precision}"
    if (roof := max(own, key=lambda each: each.gb_s or 0)).bandwidth:
        yield Evidence.of(roof.bandwidth, BANDWIDTH), roof.nominal_gb_s, "from memory"


def peaks(results: Results) -> Iterator[Finding]:
    """For each system: what it sustains, against the nominal figures."""
    found = sorted(roofs(quotable(results.shown)), key=lambda roof: -(roof.gflop_s or 0))
    by_system = grouped(found, lambda roof: (roof.results[0].system, roof.results[0].is_cpu))
    for index, own in enumerate(filter(None, (list(_peaks(own)) for own in by_system))):
        evidence = tuple(peak for peak, *_ in own)
        first, figures = evidence[0].result, [amount(peak.value.median, peak.unit) for peak in evidence]
        shares = [
            f"{peak.value.median / nominal:.0%} of nominal" if nominal else "" for peak, nominal, _ in own
        ]
        names = [name for *_, name in own]
        claim = f"{system(first)} sustains {listed(map(' '.join, zip(figures, names, strict=True)))}"
        nominal = listed(f"{share} {name}" for share, name in zip(shares, names, strict=True) if share)
        backends = listed(sorted({software_name(peak.result.backend or "") for peak in evidence} - {""}))
        has_compute = any(peak.quantity == COMPUTE for peak in evidence)
        text = sentences(
            f"{claim}.",
            nominal and f"That is {nominal}.",
            f"It ran on {devices(first)}{backends and f' through {backends}'}.",
            VECTOR_UNITS if has_compute and not first.is_cpu else "",
            doubts(*evidence),
        )
        is_compared = index or overview_of(results).limit_ratios
        importance = Importance.MINOR if is_compared else Importance.HARDWARE
        yield Finding("Roofline", shares[0] or figures[0], text, False, importance, evidence, claim=claim)


def link_classes(results: Results) -> Iterator[Finding]:
    """For each system: its links between GPUs, or else those with the host."""
    by_path = sorted(results.links, key=lambda link: PATHS.index(link.path))
    for index, own in enumerate(grouped(by_path, lambda link: link.result.system)):
        links = max(
            grouped(own, lambda link: (link.result.point.key, link.path)),
            key=lambda links: (-PATHS.index(links[0].path), len(links), links[0].class_gb_s),
        )
        classes = grouped(sorted(links, key=lambda link: link.link_class), lambda link: link.link_class)
        parts = [
            f"{counted(len(members), 'link')} at {amount(members[0].class_gb_s, 'GB/s')}"
            + bracketed(*sorted({link.kind for link in members} - {UNKNOWN}))
            for members in classes
        ]
        evidence = tuple(Evidence.of(link.result) for link in links)
        first = links[0].result
        methods = listed(
            dict.fromkeys(plain_text(first.workload, {"variant": link.method}) for link in links)
        )
        text = f"One way, it has {listed(parts)}."
        importance = Importance.MINOR if index or len(links) < 2 else Importance.HARDWARE
        fastest = amount(classes[0][0].class_gb_s, "GB/s")
        claim = f"{system(first)} moves {fastest} from {links[0].path}, by {methods}"
        text = sentences(f"{claim}.", text, doubts(*evidence))
        yield Finding("Links", fastest, text, False, importance, evidence, claim=claim)
