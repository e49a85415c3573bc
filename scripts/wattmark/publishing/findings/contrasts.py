"""One result against another on like work: systems, their rates per watt, precisions and XLA."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from wattmark.publishing.findings import wording
from wattmark.publishing.findings.finding import Finding, Rank, Ranked
from wattmark.publishing.findings.rates import representative
from wattmark.publishing.findings.results import Result, Tables, best, grouped
from wattmark.publishing.findings.spread import Span, why_unclear

# What systems must share to be compared. They may differ in the rest, which the sentence then names.
LIKE_WORK = ("device_kind", "precision", "variant", "case")
TUNING = ("xla", "batch_size", "engine", "backend")
PLAINEST_FIRST = ("fp32", "tf32", "fp64")


@dataclass(frozen=True)
class Measure:
    span: Callable[[Result], Span]
    unit_suffix: str
    ahead: str  # how the leader stands to the other, given the ratio

    def merit(self, result: Result) -> float:
        return self.span(result).median * (1 if result["better"] == "higher" else -1)


SPEED = Measure(lambda result: result.value, "", "is {} as fast as")
SCORE = Measure(lambda result: result.value, "", "does {} as well as")  # a user's result may be no speed
PER_WATT = Measure(lambda result: result.per_watt, "/W", "does {} the work per watt of")


def _contrast(topic: str, pair: list[Result], names: list[str], shared: str, measure: Measure) -> Finding:
    (first, first_name), (second, second_name) = sorted(
        zip(pair, names, strict=True), key=lambda side: -measure.merit(side[0])
    )
    spans = [measure.span(first), measure.span(second)]
    figures = (
        f"{wording.with_range(spans[0], first['unit'] + measure.unit_suffix)} against "
        f"{wording.with_range(spans[1], '')}{', where lower is better' * (first['better'] == 'lower')}"
    )
    if reason := why_unclear(*spans):
        text = f"{shared}: no clear difference between {first_name} and {second_name}, since {reason}"
        flags = wording.flagged(*(side.row for side in pair))
        return Finding(topic, wording.NO_CLEAR_DIFFERENCE, f"{text}: {figures}.{flags}")
    ratio = wording.times(max(spans).median / min(spans).median)
    text = f"{shared}: {first_name} {measure.ahead.format(ratio)} {second_name}, {figures}."
    return Finding(topic, ratio, text + wording.doubts(*pair, spans=spans))


def _entrants(group: list[Result], measure: Measure) -> list[Result]:
    """Each system's best, leader first: under the same tuning, if there is one that all of them have."""

    def each_best(results: list[Result]) -> list[Result]:
        by_system = grouped(results, lambda result: result["system"])
        return sorted((max(own, key=measure.merit) for own in by_system), key=measure.merit, reverse=True)

    everyone = each_best(group)
    alike = map(each_best, grouped(group, lambda result: wording.settings(result, TUNING)))
    complete = [entrants for entrants in alike if len(entrants) == len(everyone)]
    return max(complete, key=lambda entrants: measure.merit(entrants[0]), default=everyone)


def like_fields(results: list[Result], measure: Measure, *also_alike: str) -> list[list[Result]]:
    """Of the work that most systems share. If `devices` is alike: on the fewest, and on the most."""
    groups = grouped(
        (result for result in results if measure.span(result).low > 0),
        lambda result: (*result.cells(*LIKE_WORK, *also_alike), result.other_work),
    )
    fields = [field for group in groups if len(field := _entrants(group, measure)) > 1]
    fields.sort(key=lambda field: (field[0].is_cpu, -len(field), -measure.merit(field[0])))
    if "devices" not in also_alike:
        return fields[:1]
    counts = sorted({field[0].devices for field in fields})
    return [
        next(field for field in fields if field[0].devices == count)
        for count in dict.fromkeys(counts[:1] + counts[-1:])
    ]


def leader_against_next(topic: str, field: list[Result], measure: Measure, *notes: str) -> Finding:
    pair = field[:2]
    differing = [key for key in TUNING if wording.setting(pair[0], key) != wording.setting(pair[1], key)]
    other_command = pair[0].params.get("command") != pair[1].params.get("command")
    other_count = pair[0].devices != pair[1].devices
    names = [
        wording.system(side, wording.devices(side) * other_count, wording.settings(side, differing))
        for side in pair
    ]
    shared = wording.bracketed(
        wording.settings(pair[0], [key for key in wording.SETTINGS if key not in differing]),
        "each with its own command" * other_command,
        *notes,
        f"the two best medians of {len(field)} systems" * (len(field) > 2),
    )
    opening = (
        f"{wording.work(pair[0])} on {'whole nodes' if other_count else wording.devices(pair[0])}{shared}"
    )
    return _contrast(topic, pair, names, opening, measure)


def between_systems(tables: Tables) -> Iterator[Ranked]:
    for results, rank, detail_rank in tables.works():
        measure = SCORE if results[0]["kind"] == "command" else SPEED
        for index, field in enumerate(like_fields(results, measure, "devices")):
            yield (
                detail_rank if index else rank,
                leader_against_next("System against system", field, measure),
            )


def per_watt(tables: Tables) -> Iterator[Ranked]:
    for results, _, rank in tables.works():
        powered = [result for result in results if result["per_watt"] and result["power_scope"]]
        # Node power counts the idle GPUs too, so the widest run is the fairest.
        if fields := like_fields(powered, PER_WATT, "devices", "power_scope"):
            scope = wording.scope(*fields[-1][:2])
            yield rank, leader_against_next("Per watt", fields[-1], PER_WATT, scope)
        elif powered and rank < Rank.MINOR:
            fastest = best(representative(powered))
            unit = f"{fastest['unit']}/W"
            text = (
                f"{wording.work(fastest)} on {wording.system(fastest)} gives "
                f"{wording.with_range(fastest.per_watt, unit)}{wording.power(fastest)}"
                f"{wording.where(fastest)}." + wording.doubts(fastest, spans=[fastest.per_watt])
            )
            yield rank, Finding("Per watt", wording.amount(fastest.per_watt.median, unit), text)


def _plain_and_tuned(results: list[Result], column: str) -> list[list[Result]]:
    """For each system: the fastest pair on its fewest devices that differs in this setting alone."""
    plainest = PLAINEST_FIRST if column == "precision" else ("false",)
    pairs = []
    for group in grouped((r for r in results if r.value.low > 0), lambda result: result.protocol(column)):
        plain = next((result for cell in plainest for result in group if result[column] == cell), None)
        if plain and (others := [result for result in group if result[column] not in (plain[column], "")]):
            pairs.append([plain, best(others)])
    by_system = grouped(pairs, lambda pair: pair[0]["system"])
    chosen = [max(own, key=lambda pair: (-pair[0].devices, best(pair).merit)) for own in by_system]
    return sorted(chosen, key=lambda pair: -best(pair).merit)


def speed_ups(tables: Tables) -> Iterator[Ranked]:
    for results, _, rank in tables.works():
        for column, topic in (("precision", "Precision"), ("xla", "XLA")):
            for index, pair in enumerate(_plain_and_tuned(results, column)):
                rest = wording.settings(pair[0], [key for key in wording.SETTINGS if key != column])
                devices = wording.devices(pair[0]) * (not pair[0].is_cpu)
                shared = f"{wording.work(pair[0])} on {wording.system(pair[0], devices, rest)}"
                names = [wording.setting(side, column).replace("no XLA", "plain execution") for side in pair]
                finding = _contrast(topic, pair, names, shared, SPEED)
                is_unclear = finding.headline == wording.NO_CLEAR_DIFFERENCE
                yield Rank.UNCLEAR if is_unclear else Rank.MINOR if index else rank, finding
