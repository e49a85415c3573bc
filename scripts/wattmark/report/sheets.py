"""The report's tables of results, links, costs, cards, failures and runs."""

from collections import Counter
from collections.abc import Callable, Iterator

from wattmark.findings.wording import setting_words, system
from wattmark.records.flags import FLAGS, in_words
from wattmark.records.units import Unit
from wattmark.report.grid import WORDS, Grid, Row, grid
from wattmark.results.case import COLUMN_SETTINGS, held_text, plain_text
from wattmark.results.cost import Cost, batches_of
from wattmark.results.energy import energies_by, energies_of
from wattmark.results.grouping import grouped
from wattmark.results.links import Link
from wattmark.results.peers import PeerCheck
from wattmark.results.references import Reference
from wattmark.results.result import WHOLE_NODE, Consumption, Measurement, Result
from wattmark.results.results import Results
from wattmark.results.sample import Sample
from wattmark.results.spread import Spread
from wattmark.words import FAILURES, POWER_SCOPES, batch_for, energy_unit, joined, sentences, things
from wattmark.workloads.base import AUTO

# Ladders give a study of 10,000 runs many times that many rows, which would make the page slow.
MOST_OTHER_ROWS = 2_000
NO_FAULT = ("skipped", "out_of_memory")
STATUSES = {"ok": "finished", **FAILURES, **{status: FLAGS[status] for status in NO_FAULT}}
BURSTS = "A burst is a window too brief for its power to be measured, and can be faster than sustained work."
_PRIVATE = ("env", "setup")


def _setting(case: Result | Sample) -> Row:
    words = setting_words(case) | {"burst": "burst" if case.is_burst else "", "batch_size": ""}
    text = joined(
        "" if "mode" in case.axes else plain_text(case.workload, {"mode": case.get("mode")}),
        *words.values(),
        f"{case.devices} logical devices" if case.is_on_logical_devices else "",
        case.on_nodes.strip(),
        "" if case.card is None else f"on GPU {case.card}",
        "largest batch" if case.asked("batch_size") == AUTO else "",
        held_text(case.held_s),
    )
    batch = None if case.get("batch_size") == AUTO else case.get("batch_size")
    return {"Setting": text, "GPUs": None if case.is_cpu else case.devices, "Batch": batch}


def point_cells(case: Result | Sample, series: int | None = None) -> Row:
    cells: Row = {"System": system(case), "Series": series, "Workload": case.title, **_setting(case)}
    return cells | {WORDS: f"{case.system.name} {case.name} {case.title}"}


def _unit(unit: Unit) -> str:
    return f"{unit.text} (lower is better)" if unit.better == "lower" else unit.text


def spread_cells(metric: Measurement | None) -> Row:
    value = metric.value if metric else None
    several = value if value and value.repeats != 1 else None
    return {
        "Median": value.median if value else None,
        "Unit": _unit(metric.unit) if metric else None,
        "Min": several.min if several else None,
        "Max": several.max if several else None,
        "Runs": value.repeats if value else 0,
    }


def _scope(power: Consumption) -> Row:
    return {"Power of": POWER_SCOPES.get(power.scope or "", "").replace(" power", "").replace("-", " ")}


def _medians(spreads: dict[str, Spread | None]) -> Row:
    return {heading: each.median if each else None for heading, each in spreads.items()}


def _power(result: Result) -> Row:
    node_w, per_watt = result.power.node_w, result.power.per_watt
    watts = {"Power, W": node_w, "Per watt": per_watt}
    whole = result.whole_node
    metered = {
        "Whole node, W": whole.node_w if whole else None,
        "Per whole-node watt": whole.per_watt if whole else None,
    }
    return _medians(watts) | _scope(result.power) | _medians(metered)


def _energy_column(results: list[Result]) -> Callable[[Result], Row]:
    """In one unit, so that it can be sorted."""
    known = energies_of(results)
    unit, size = energy_unit(*(each.joules.median for each in known.values())) if known else ("J", 1)
    noun = "Whole-node energy" if any(each.power.scope == WHOLE_NODE for each in known.values()) else "Energy"
    headings = {f"{noun}, {unit} {each.piece}": each.counted for each in known.values()}

    def cells(result: Result) -> Row:
        own = known.get(result)
        return {
            heading: own.joules.median / size if own and own.counted == counted else None
            for heading, counted in headings.items()
        }

    return cells


def _flags(flags: frozenset[str]) -> Row:
    return {"Flags": in_words(flags, "; ")}


def protocol_of(results: list[Result]) -> Callable[[Result], str]:
    """Where a system ran one setting in several ways: what tells them apart."""
    differing: set[str] = set()
    for twins in grouped(results, lambda r: (r.source, r.headline.name, *_setting(r).values())):
        differing |= {
            key for r in twins for key in r.settings if any(r.get(key) != o.get(key) for o in twins)
        }

    def text(result: Result) -> str:
        own = [key for key in result.settings if key in differing and key not in COLUMN_SETTINGS]
        words = [f"with `{key}`" if key in _PRIVATE else f"{key}: {result.get(key)}" for key in own]
        return joined(
            *words, "not in today's config" if differing and not result.in_study else "", joint="; "
        )

    return text


def of_workload(results: list[Result], current: set[Result]) -> tuple[Grid | None, Grid | None, Grid | None]:
    """Its current headline results, their other metrics and bursts, and those that were replaced."""
    main = [result for result in results if not result.is_burst]
    protocol, has_metrics = protocol_of(main), len({result.headline.name for result in main}) > 1
    energy = _energy_column(main)
    has_series = len({result.series for result in results if result.source.origin == "measured"}) > 1

    def row(result: Result, metric: Measurement) -> Row:
        is_main = metric is result.headline and not result.is_burst
        cells = point_cells(result, result.series if has_series else None) | {"Workload": None}
        cells["Protocol"] = protocol(result) if is_main else None
        cells["Metric"] = metric.name.replace("_", " ") if has_metrics or not is_main else None
        power = _power(result) | energy(result) if is_main else {}
        cells[WORDS] = joined(str(cells[WORDS]), *sorted(metric.flags), joint=" ")
        return cells | spread_cells(metric) | power | _flags(metric.flags)

    others = [
        (result, metric)
        for result in results
        for metric in result.metrics.values()
        if result in current and metric.value and (result.is_burst or metric is not result.headline)
    ]
    if len(others) > MOST_OTHER_ROWS:  # the flagged ones are linked to
        others.sort(key=lambda pair: not pair[1].flags)
    bursts = BURSTS if any(result.is_burst for result, _ in others) else ""
    left_out = len(others) - MOST_OTHER_ROWS
    more = f"{left_out:,} more rows are in summary.csv." if left_out > 0 else ""
    unused = (
        "A result of today's config, or a newer one, took the place of each. No figure or finding uses them."
    )
    return (
        grid("Results in detail", (row(each, each.headline) for each in main if each in current)),
        grid(
            "Other metrics and bursts",
            (row(*each) for each in others[:MOST_OTHER_ROWS]),
            sentences(bursts, more),
        ),
        grid("Replaced results", (row(each, each.headline) for each in main if each not in current), unused),
    )


def without_per_watt(results: list[Result]) -> Grid | None:
    """Nobody expects one of a time, of a burst, or of a ladder."""
    rates = (
        each for each in results if each.value and not (each.is_burst or each.ladder or each.unit.is_cost)
    )
    reasons = Counter(
        (system(each), each.why_no_per_watt) for each in rates if not each.widest_power.per_watt
    )
    rows: list[Row] = [{"System": name, "Results": n, "Cause": why} for (name, why), n in reasons.items()]
    return grid("Why there is no result per watt", rows)


def links(measured: list[Link]) -> Grid | None:
    rows = []
    for link in measured:
        row: Row = {"System": system(link.result), "From": link.source, "To": link.target, "Kind": link.kind}
        row |= {
            "Back end": link.result.backend,
            "Method": plain_text(link.result.workload, {"variant": link.method}),
            **spread_cells(link.result.headline),
        }
        row |= {"Class": link.link_class, "Finding": sentences(link.finding, link.wiring_fault)}
        rows.append(row | _flags(link.result.flags))
    return grid("Links, one way", rows)


def _to_solution(costs: list[Cost], currency: str | None) -> Iterator[Row]:
    """A workload's rows are all for as many pieces of work as make a sum worth printing, and in one unit."""
    by_result = {each.result: each for each in costs}
    energies = energies_by({each.result: each.power for each in costs})
    for own in grouped(energies, lambda result: energies[result].counted):
        bills = {
            result: bill.median for result in own if (bill := by_result[result].bill(energies[result].joules))
        }
        batch, count = batch_for(*bills.values()) if bills else ("", 1)
        unit, size = energy_unit(*(count * energies[result].joules.median for result in own))
        for result in own:
            row: Row = {"For": things(batch, energies[result].counted)}
            row |= {"Energy": count * energies[result].joules.median / size, "Unit": unit}
            row[joined("Electricity", currency)] = count * bills[result] if bills else None
            yield point_cells(result) | row | _scope(by_result[result].power) | _flags(result.flags)


def cost(results: Results) -> list[Grid]:
    currency, priced, billed = results.study.currency, list[Row](), list[Row]()
    batches = batches_of(results.costs)
    for each in sorted(results.costs, key=lambda each: (each.result.workload.rank, each.result.name)):
        result = each.result
        if each.per_price_share:
            money: Row = {
                f"Rate per 1,000 {currency or 'units of money'}": 1000 * each.per_price_share.median,
                "Unit": each.rate_unit,
                "Charged": "" if result.is_cpu else f"{result.devices} of {each.gpus_priced} GPUs",
            }
            priced.append(point_cells(result) | money | _flags(result.flags))
        if each.kwh_per_million and not result.workload.is_users_program:
            batch, count = batches[result.unit.counted]
            bill = each.bill(each.joules_each, count)
            energy: Row = {
                "For": things(batch, result.unit.counted),
                "kWh": each.kwh_per_million.median * count / 1e6,
            }
            energy[joined("Electricity", currency)] = bill.median if bill else None
            billed.append(point_cells(result) | energy | _scope(each.power) | _flags(result.flags))
    note = "A run on some of a node's GPUs is charged that share of the node's price."
    workloads = grouped(results.costs, lambda each: each.result.name)
    solved = (row for own in workloads for row in _to_solution(own, currency))
    grids = grid("Rate for the price", priced, note), grid("Energy for the work", billed)
    return list(filter(None, [*grids, grid("Energy and cost to solution", solved)]))


def peers(checks: list[PeerCheck], title: str, table: str) -> Grid | None:
    """Faults first, and the verdict to the left, since the table is both long and wide."""
    verdicts = [(check.subject, verdict) for check in checks for verdict in check.verdicts]
    verdicts.sort(key=lambda pair: (not pair[1].is_fault, not pair[1].finding))
    rows = []
    for subject, each in verdicts[:MOST_OTHER_ROWS]:
        card, score, change = each.peer, each.score, each.change_percent
        is_of_a_fleet = subject.result.system.is_fleet
        row: Row = {"System": system(subject.result), "Node": card.host if is_of_a_fleet else None}
        row |= {WORDS: subject.result.title, "GPU": card.gpu, "Verdict": each.word}
        row |= {"Against the others, %": change and (round(change, 1) or 0), "Work": subject.describe()}
        row |= spread_cells(score.metric if score else None)
        row["GPU power, W"] = score.result.power.gpus_in_use_w if score and score.is_headline else None
        row |= _flags(score.metric.flags if score else frozenset())
        rows.append(row | {"Host": None if is_of_a_fleet else card.host, "PCI address": card.pci_address})
    left_out = len(verdicts) - len(rows)
    return grid(title, rows, f"{left_out:,} more rows are in {table}." if left_out else "")


def references(results: Results) -> tuple[Grid | None, Grid | None]:
    """Their sources, and their figures."""
    sources: dict[tuple[str, str], Row] = {}
    for result in results.references:
        assert isinstance(result.system, Reference)
        own = result.system.credits[result.point.key]
        row: Row = {"System": system(result), "Source": own.source, "Credit": own.credit}
        sources.setdefault((result.system.name, own.source), row | {"Licence": own.licence})
    main = (result for result in results.references if not result.is_burst)
    figures = (
        point_cells(each) | spread_cells(each.headline) | _power(each) | _flags(each.flags) for each in main
    )
    return grid("Sources", sources.values()), grid("Published figures", figures)


def without_a_number(results: Results) -> tuple[Grid | None, Grid | None]:
    """Runs that failed, and what does not fit or is not available. Like ones share a row."""
    finished = {
        (each.system, each.run.node, each.series, each.point.key) for each in results.samples if each.values
    }
    lacking = (sample for sample in results.samples if not sample.values)
    failed, no_fault = list[Row](), list[Row]()
    for same in grouped(
        lacking, lambda s: (s.system, s.run.node, s.series, s.point.key, s.window_key, s.status, s.notes)
    ):
        last = max(same, key=lambda sample: sample.record.started_at)
        row = point_cells(last, last.series) | {"What happened": STATUSES[last.status], "Cause": last.notes}
        if last.status in NO_FAULT:
            no_fault += [] if last.run.node and row in no_fault else [row]  # once for a fleet
        else:
            others = (
                "finished" if (last.system, last.run.node, last.series, last.point.key) in finished else ""
            )
            failed.append(
                row
                | {
                    "Node": last.run.node,
                    "Runs": len(same),
                    "Other runs": others,
                    "Folder with its log": str(last.run.folder),
                }
            )
    return grid("Failed runs", failed), grid("Not measured, and no fault", no_fault)


def runs(results: Results) -> Grid | None:
    rows = []
    for samples in grouped(results.samples, lambda sample: sample.run.folder):
        first = max(samples, key=lambda sample: (bool(sample.values), not sample.is_burst))
        row = point_cells(first, first.series)
        row["Repeat"] = None if first.stated(first.headline) else first.record.repeat
        row |= {"Status": STATUSES[first.status], "Result": first.values.get(first.headline)}
        row |= {"Unit": _unit(first.units[first.headline]), "Power, W": first.power.node_w}
        row |= {"Started, UTC": first.measured_at[:16].replace("T", " "), "Host": first.host}
        rows.append(row | _flags(first.flags))
    return grid(
        "Runs of every series", rows, "A run of several cases shows its first. runs.csv has them all."
    )
