"""What the hardware can do at most: its roofs, and its links."""

from collections.abc import Iterator

from wattmark.publishing.findings import wording
from wattmark.publishing.findings.finding import Finding, Rank, Ranked
from wattmark.publishing.findings.results import NEVER_HIGHLIGHTED, Result, Tables, best, flags_of, grouped

_SAME_ROOF = ("system", "series", "device_kind", "backend", "precision")
_SAME_WINDOW = ("system", "series", "point", "window")
PEAKS = {"peak_compute": "nominal_compute", "peak_bandwidth": "nominal_bandwidth"}


def _beside(tables: Tables, result: Result, metric: str) -> Result | None:
    """Another metric of the same windows."""
    others = tables.metric(result["kind"], metric)
    return next(
        (other for other in others if other.cells(*_SAME_WINDOW) == result.cells(*_SAME_WINDOW)), None
    )


def _peaks(tables: Tables, metric: str) -> list[Result]:
    """A size of the user's may fit in a cache, so it counts only where the fitted one was not run."""
    by_roof = grouped(tables.metric("roofline", metric), lambda result: result.cells(*_SAME_ROOF))
    return [
        max(group, key=lambda result: (result.params.get("size", float("inf")), result.merit))
        for group in by_roof
    ]


def share_of_bound(tables: Tables, result: Result) -> tuple[float, list[Result]]:
    """Of the solver on one device, with the roofs of its own series; no roofs if there are none."""
    if result["kind"] != "detonation" or result.devices != 1:
        return 0, []
    flops, traffic = (_beside(tables, result, metric) for metric in ("flop_rate", "memory_rate"))
    own = [
        roof
        for metric in PEAKS
        for roof in _peaks(tables, metric)
        if roof.cells(*_SAME_ROOF) == result.cells(*_SAME_ROOF)
    ]
    if not (flops and traffic and len(own) == len(PEAKS)):
        return 0, []
    return max(flops.value.median / own[0].value.median, traffic.value.median / own[1].value.median), own


def roofs(tables: Tables) -> Iterator[Ranked]:
    """For each system: its fp32 and fp64 peaks and its memory's, against the nominal ones."""
    compute = [peak for peak in _peaks(tables, "peak_compute") if peak["precision"] in ("fp32", "fp64")]
    peaks = compute + _peaks(tables, "peak_bandwidth")
    by_system = grouped(peaks, lambda result: result.cells("system", "device_kind"))
    for index, own in enumerate(sorted(by_system, key=lambda own: -best(own).merit)):
        newest = max(int(result["series"]) for result in own)
        kinds = grouped(
            (result for result in own if int(result["series"]) == newest),
            lambda result: result["metric"] == "peak_compute" and result["precision"],
        )
        shown = sorted(
            map(best, kinds), key=lambda peak: (peak["metric"] != "peak_compute", peak["precision"])
        )
        parts, headlines = [], []
        for peak in shown:
            nominal = _beside(tables, peak, PEAKS[peak["metric"]])
            share = f"{peak.value.median / nominal.value.median:.0%} of nominal" if nominal else ""
            what = f"in {peak['precision']}" if peak["metric"] == "peak_compute" else "from memory"
            figure = wording.amount(peak.value.median, peak["unit"])
            parts.append(f"{figure} {what}{wording.bracketed(share)}")
            headlines.append(share or figure)
        backends = wording.listed(sorted({wording.setting(peak, "backend") for peak in shown} - {""}))
        text = (
            f"{wording.system(shown[0])} sustains {wording.listed(parts)}, on {wording.devices(shown[0])}"
            + f" through {backends}" * bool(backends)
            + f".{wording.doubts(*shown)}"
        )
        yield Rank.MINOR if index else Rank.HARDWARE, Finding("Roofline", headlines[0], text)


def link_classes(tables: Tables) -> Iterator[Ranked]:
    """For each system: its links between GPUs, or else those with the host."""
    points = {
        result.cells("system", "point"): result for result in tables.metric("interconnect", "bandwidth")
    }
    rows = [row for row in tables.table("links") if not flags_of(row) & NEVER_HIGHLIGHTED]
    for index, own in enumerate(grouped(rows, lambda row: row["system"])):
        maps = grouped(own, lambda row: row["point"])
        links = max(maps, key=lambda links: (len(links), max(float(row["median"]) for row in links)))
        path = next(path for path in ("GPU to GPU", "host to GPU", "GPU to host") if path in _paths(links))
        links = [row for row in links if row["path"] == path]
        classes = sorted(grouped(links, lambda row: row["link_class"]), key=lambda c: int(c[0]["link_class"]))
        parts = [
            f"{wording.counted(len(members), 'link')} at "
            f"{wording.amount(float(members[0]['class_median']), members[0]['unit'])}"
            + wording.bracketed(*sorted({row["link_kind"] for row in members} - {"unknown"}))
            for members in classes
        ]
        result = points.get((links[0]["system"], links[0]["point"]))
        name = wording.system(result) if result else tables.labels[links[0]["system"]]
        is_single = all(row["min"] == row["max"] for row in links)
        text = (
            f"From {path}, one way, {name} has {wording.listed(parts)}."
            + " It rests on a single run." * is_single
            + wording.flagged(set().union(*map(flags_of, links)))
        )
        headline = wording.amount(float(classes[0][0]["class_median"]), links[0]["unit"])
        yield Rank.MINOR if index else Rank.HARDWARE, Finding("Links", headline, text)


def _paths(links: list[dict[str, str]]) -> set[str]:
    return {row["path"] for row in links}
