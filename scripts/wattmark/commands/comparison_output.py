"""A comparison as JSON for a script, and as text for a person."""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import Any, NamedTuple, get_args

from tabulate import tabulate

from wattmark.commands.selection import Selection
from wattmark.errors import UserError
from wattmark.results.comparison import FailOn, Judged, compare
from wattmark.results.differences import differences
from wattmark.results.energy import energies_of, energy_verdict
from wattmark.results.failures import failure_text
from wattmark.results.inputs import changed_inputs
from wattmark.results.pairing import Pair
from wattmark.results.peers import concern_lines
from wattmark.results.result import WHOLE_NODE
from wattmark.results.results import Results
from wattmark.results.sample import Sample
from wattmark.results.score import Score, scores_of
from wattmark.results.verdict import Word, change_percent
from wattmark.study.config import Study
from wattmark.words import counted, energy_amount, joined, some_of

Data = dict[str, Any]
MOST_LISTED = 20
MOST_NAMED = 3
_OF_ENERGY = {"faster": "less", "slower": "more"}


class Series(NamedTuple):
    selection: Selection
    results: Results

    @classmethod
    def of(cls, study: Study, selection: Selection, judged_axes: Collection[str]) -> "Series":
        """The results as if those runs were all that there is."""
        return cls(selection, Results(study, selection.runs, selection.damaged, judged_axes))


def _numbers(score: Score) -> Data:
    value, power = score.value, score.result.power if score.is_headline else None
    return {
        "median": value.median,
        "min": value.low,
        "max": value.high,
        "runs": value.runs,
        "doubtful_runs_left_out": score.runs_set_aside,
        "power_w": power.node_w.median if power and power.node_w else None,
        "power_scope": power.scope if power else None,
        "flags": sorted(value.flags),
        "device_ids": score.result.record.device_ids,
        "point": score.result.point.key,
    }


def _work(score: Score, card: int | None) -> Data:
    result, unit = score.result, score.metric.unit
    name = score.describe() if card is None else f"{score.describe()}, on GPU {card}"
    metric = {"metric": score.metric.name, "unit": unit.text, "better": unit.better}
    return {"name": name, "workload": result.name, "work": result.work_settings, **metric}


def _energy(pair: Pair, tolerance_percent: float) -> Data | None:
    """Of a user's program. It is judged only where the two compare, and never decides the outcome."""
    if not (pair.b and pair.a.is_headline):
        return None
    ours, theirs = map(energies_of([pair.a.result, pair.b.result]).get, (pair.a.result, pair.b.result))
    if not (ours and theirs) or ours.counted != theirs.counted:
        return None
    verdict = energy_verdict(ours, theirs, tolerance_percent)
    return {
        "per": ours.piece.removeprefix("per "),
        **({"scope": WHOLE_NODE} if ours.power.scope == WHOLE_NODE else {}),
        "a_j": ours.joules.median,
        "b_j": theirs.joules.median,
        "change_percent": change_percent(ours.joules.median, theirs.joules.median) if verdict else None,
        "verdict": _OF_ENERGY.get(verdict.word, verdict.word) if verdict else None,
    }


def _judged(row: Judged, tolerance_percent: float) -> Data:
    pair = row.pair
    return _work(pair.a, pair.card) | {
        "a": _numbers(pair.a),
        "b": _numbers(pair.b) if pair.b else None,
        "change_percent": row.change_percent,
        "verdict": row.verdict.word,
        "reason": row.verdict.reason or None,
        "energy": _energy(pair, tolerance_percent),
        "throttled": pair.is_throttled,
        "passes": row.outcome == "pass",
    }


def _unpaired(scores: dict[Score, Sample | None]) -> list[Data]:
    return [
        _work(score, score.result.card) | _numbers(score) | {"other_side": failure and failure_text(failure)}
        for score, failure in scores.items()
    ]


def _side(series: Series) -> Data:
    results = series.results
    bursts = sum(result.is_burst and not result.judged for result in results.current)
    return {
        "name": series.selection.name,
        "system": series.selection.system,
        "series": series.selection.series,
        "axes": series.selection.values,
        "bursts": bursts,
        "cards": concern_lines(results.cards),
    }


def _notes(series: Series) -> Iterator[str]:
    yield from series.results.damaged
    if replaced := len(scores_of(series.results.all)) - len(scores_of(series.results.current)):
        yield f"{series.selection.name}: {replaced} result(s) are left out, as others replace them."


def as_data(a: Series, b: Series, fail_on: Collection[FailOn]) -> Data:
    found = compare(a.results, b.results, fail_on)
    words, pairs = Counter(row.verdict.word for row in found.judged), [row.pair for row in found.judged]
    tolerance = a.results.study.tolerance
    changed = some_of(
        name for pair in pairs if pair.b for name in changed_inputs([pair.a.result, pair.b.result])
    )
    if changed and a.results.system(a.selection.system).judged_axes:
        raise UserError(
            f"A and B are different problems, since they read different versions of {changed}. "
            "Put both values in the config, and run again."
        )
    inputs = [f"A and B read different versions of {changed}, so the work may differ."] if changed else []
    return {
        "result": found.outcome,
        "reasons": found.reasons,
        "a": _side(a),
        "b": _side(b),
        "tolerance_percent": tolerance,
        "counts": {word: words[word] for word in get_args(Word)},
        "largest": _judged(found.largest, tolerance) if found.largest else None,
        "compared": [_judged(row, tolerance) for row in found.judged],
        "only_a": _unpaired(found.only_a),
        "only_b": _unpaired(found.only_b),
        "other_failures": [{"name": f.describe(), "reason": failure_text(f)} for f in found.other_failures],
        "differences": list(map(asdict, differences(a.results.current, b.results.current, pairs))),
        "notes": [*dict.fromkeys([*_notes(a), *_notes(b)]), *inputs],
    }


def _brief(text: str | None, width: int = 90) -> str:
    line = " ".join((text or "-").split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def _value(numbers: Data | None) -> str:
    if not numbers:
        return "-"
    if numbers["runs"] == 1 or not numbers["median"]:
        return f"{numbers['median']:.5g}{' (no range)' if numbers['runs'] == 1 else ''}"
    return f"{numbers['median']:.5g} +-{50 * (numbers['max'] - numbers['min']) / abs(numbers['median']):.1f}%"


def _power(a: Data, b: Data | None) -> str:
    ours, theirs = (f"{side['power_w']:.0f}" if side and side["power_w"] else "-" for side in (a, b))
    scopes = dict.fromkeys(side["power_scope"] for side in (a, b) if side and side["power_scope"])
    return f"{ours} > {theirs} ({' > '.join(scopes)})" if scopes else "-"


def _change(row: Data) -> str:
    return "-" if row["change_percent"] is None else f"{row['change_percent']:+.1f}%"


def _energy_text(energy: Data | None) -> str:
    if not energy:
        return "-"
    ours, theirs = energy["a_j"], energy["b_j"]
    judged = f"{_change(energy)}, {energy['verdict']}" if energy["verdict"] else "not comparable"
    judged += ", whole node" if energy.get("scope") else ""
    return f"{energy_amount(ours, theirs)} > {energy_amount(theirs, ours)} per {energy['per']} ({judged})"


def _cells(row: Data, has_energy: bool) -> list[str]:
    notes = [_brief(row["reason"], 120)] if row["reason"] else []
    for side in (side for side in ("a", "b") if row[side]):
        left_out = row[side]["doubtful_runs_left_out"]
        aside = f"the verdict leaves out {counted(left_out, 'doubtful run')}" if left_out else ""
        if said := joined(*row[side]["flags"], aside):
            notes.append(f"{side.upper()}: {said}")
    return [
        row["name"],
        _brief(row["unit"]) + (" (lower is better)" if row["better"] == "lower" else ""),
        _value(row["a"]),
        _value(row["b"]),
        _change(row),
        _power(row["a"], row["b"]),
        *([_energy_text(row["energy"])] if has_energy else []),
        row["verdict"] if row["passes"] else row["verdict"].upper(),
        "; ".join(notes),
    ]


def _listed(title: str, lines: list[str]) -> str:
    if len(lines) > MOST_LISTED:
        lines = [*lines[:MOST_LISTED], f"... and {len(lines) - MOST_LISTED} more, which --json lists"]
    return f"{title}\n" + textwrap.indent("\n".join(lines), "  ") if lines else ""


def _single_line(row: Data, other: str) -> str:
    why = f" (in {other}, {_brief(row['other_side'], 200)})" if row["other_side"] else ""
    return f"{row['name']}: {row['median']:.5g} {row['unit']}".strip() + why


def _names(rows: list[Data]) -> str:
    more = f"; and {len(rows) - MOST_NAMED} more" if len(rows) > MOST_NAMED else ""
    return "; ".join(row["name"] for row in rows[:MOST_NAMED]) + more


def _share(rows: list[Data], total: int) -> str:
    return f"{len(rows)} of {counted(total, 'result')} {'were' if rows[1:] else 'was'}"


def _open_questions(data: Data) -> Iterator[str]:
    """What the comparison could not settle and, where that keeps B from passing, what to do."""
    compared, missing = data["compared"], data["only_a"]
    unclear = [row for row in compared if row["verdict"] == "unclear"]
    # Those that do not pass are the ones to look at.
    if unclear := sorted(unclear, key=lambda row: row["passes"]):
        yield f"{_share(unclear, len(compared))} too uncertain to judge: {_names(unclear)}."
        if not unclear[0]["passes"]:
            yield "The notes say why. Measure again on a quiet machine, with more repeats."
    if missing:
        yield f"B lacks {len(missing)} of A's results: {_names(missing)}."
        if any(reason.endswith(" missing") for reason in data["reasons"]):
            yield "Measure those on B, or add --allow-missing to judge only what both have."
    if throttled := [row for row in compared if row["throttled"]]:
        yield f"{_share(throttled, len(compared))} measured while B was throttled: {_names(throttled)}."


def _conclusion(data: Data) -> list[str]:
    lines = []
    if bursts := max(data["a"]["bursts"], data["b"]["bursts"]):
        lines.append(f"{counted(bursts, 'brief burst')} {'is' if bursts == 1 else 'are'} not judged.")
    if data["result"] == "nothing_comparable":
        return [*lines, "NOTHING IS COMPARABLE: A has no number for any work that B ran."]
    counts = ", ".join(f"{count} {word}" for word, count in data["counts"].items() if count)
    lines.append(f"{len(data['compared'])} compared: {counts}.")
    if row := data["largest"]:
        lines.append(
            f"Largest difference in a headline metric: {_change(row)}, {row['name']} ({row['verdict']})."
        )
    if data["result"] == "regression":
        return [*lines, f"REGRESSION: {'; '.join(data['reasons'])}."]
    opening = "No regression." if data["result"] == "pass" else f"INCONCLUSIVE: {'; '.join(data['reasons'])}."
    return [*lines, " ".join([opening, *_open_questions(data)])]


def as_text(data: Data) -> str:
    a, b = data["a"]["name"], data["b"]["name"]
    differing = [[row["what"], _brief(row["a"]), _brief(row["b"])] for row in data["differences"]]
    has_energy = any(row["energy"] for row in data["compared"])
    headers = ["point", "unit", "A", "B", "change", "watts, A > B"]
    headers += [*(["energy, A > B"] if has_energy else []), "verdict", "notes"]
    rows = [_cells(row, has_energy) for row in data["compared"]]
    parts = [
        f"A, the baseline: {a}. B: {b}. Tolerance: {data['tolerance_percent']:g}%.",
        tabulate(differing, ["what differs", "A", "B"], disable_numparse=True)
        if differing
        else "The records show no difference in hardware or software.",
        tabulate(rows, headers, disable_numparse=True) if rows else "",
        _listed("Only A has:", [_single_line(row, "B") for row in data["only_a"]]),
        _listed("Only B has:", [_single_line(row, "A") for row in data["only_b"]]),
        _listed(
            "B also failed, on bursts or on work that A has no number for:",
            [f"{row['name']}: {_brief(row['reason'], 200)}" for row in data["other_failures"]],
        ),
        _listed("Cards of A:", data["a"]["cards"]),
        _listed("Cards of B:", data["b"]["cards"]),
        "\n".join([*data["notes"], *_conclusion(data)]),
    ]
    return "\n\n".join(filter(None, parts))
