"""Numbers, settings and doubts in words."""

import json
from collections.abc import Iterable, Sequence

from wattmark.publishing.findings.results import Result, Row, flags_of
from wattmark.publishing.findings.spread import Span
from wattmark.publishing.words import counted, listed
from wattmark.records.cases import case_text
from wattmark.records.flags import FLAGS

NO_CLEAR_DIFFERENCE = "No clear difference"
SCOPES = {"cpu+gpu": "CPU and GPU power", "gpu": "GPU power only", "cpu": "CPU power only"}
NAMES = {
    **{"jax": "JAX", "tensorflow": "TensorFlow", "cuda": "CUDA", "hip": "HIP"},
    **{"opencl": "OpenCL", "openmp": "OpenMP", "c": "C"},
}
FAILURES = {
    "crashed": "crashed",
    "timed_out": "ran out of time",
    "check_failed": "gave a wrong answer",
    "no_metric": "printed no result",
}
SETTINGS = ("precision", "xla", "batch_size", "variant", "case", "engine", "backend")
LARGE = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))


def number(value: float) -> str:
    for size, word in LARGE:
        if abs(value) >= size:
            return f"{number(value / size)} {word}"
    return f"{value:,.0f}" if abs(value) >= 99.95 or value == 0 else f"{value:#.3g}"


def amount(value: float, unit: str) -> str:
    return f"{number(value)} {unit}".strip()


def with_range(span: Span, unit: str) -> str:
    low, high = number(span.low), number(span.high)
    return amount(span.median, unit) + f" ({low} to {high})" * (low != high)


def times(ratio: float) -> str:
    return f"{number(ratio)} times"


def system(result: Result, *details: str) -> str:
    is_cpu, is_imported = result.is_cpu and "CPU" not in result.label, result["origin"] == "imported"
    return result.label + bracketed("CPU" * is_cpu, "imported" * is_imported, *details)


def devices(result: Result) -> str:
    return (
        "the CPU"
        if result.is_cpu
        else counted(result.devices, "GPU")
        if result.card is None
        else f"GPU {result.card}"
    )


def work(result: Result) -> str:
    return f"{result.title} {result['mode']}".strip()


def setting(result: Result, column: str) -> str:
    cell = result[column]
    if not cell and column == "precision" and result.cells("origin", "unit") == ("imported", "images/s"):
        return "precision not stated"
    if not cell or (column == "backend" and result["engine"]):  # a framework's follows from the device
        return ""
    if column == "engine" and result.params.get("tuned"):
        return f"tuned {NAMES.get(cell, cell)}"
    if column == "case":
        return case_text(json.loads(cell))
    words = {"xla": "XLA" if cell == "true" else "no XLA", "batch_size": f"batch {cell}"}
    return words.get(column, NAMES.get(cell, cell) if column in ("engine", "backend") else cell)


def settings(result: Result, columns: Iterable[str] = SETTINGS) -> str:
    return ", ".join(filter(None, (setting(result, column) for column in columns)))


def bracketed(*parts: str) -> str:
    text = ", ".join(filter(None, parts))
    return f" ({text})" if text else ""


def scope(*results: Result) -> str:
    """Of results that share one. A node's power holds that of the GPUs which the work left idle."""
    idle = [
        result.label
        for result in results
        if "gpu" in result["power_scope"]
        and result.devices * (not result.is_cpu) < result.node_gpus
        and result["origin"] == "measured"  # a log may cover any of its node's GPUs
    ]
    whose = f" of {listed(idle)}" * (len(results) > 1)
    covered = SCOPES.get(results[0]["power_scope"], "power of an unstated scope")
    return covered + f", with the idle GPUs{whose}" * bool(idle)


def power(result: Result) -> str:
    return f" at {float(result['power_w']):,.0f} W ({scope(result)})" if result["power_w"] else ""


def where(result: Result) -> str:
    """To follow a figure. A CPU is said with the system's name."""
    return f", on {devices(result)}" * (not result.is_cpu) + bracketed(settings(result))


def flagged(*rows: Row, but: Iterable[str] = ()) -> str:
    flags = set().union(*map(flags_of, rows)).difference(but)
    return f" Flagged: {'; '.join(FLAGS.get(flag, flag) for flag in sorted(flags))}." if flags else ""


def doubts(*results: Result, spans: Sequence[Span] = ()) -> str:
    """Sentences to end a finding with. `spans` are the figures quoted, if they are not the results."""
    singles = sum(span.runs < 2 for span in spans or [result.value for result in results])
    basis = {0: "", 1: " It rests on a single run."}.get(singles, " It rests on single runs.")
    if any(result["repeats"] != "1" and not (result["min"] and result["max"]) for result in results):
        basis = " It rests on a table that gives no range."
    return basis + flagged(*(result.row for result in results), but=["few_repeats"] * bool(singles))


def link_doubts(links: list[Row]) -> str:
    """links.csv does not count repeats, but only a single run has no range."""
    is_single = all(row["min"] == row["max"] for row in links)
    return " It rests on a single run." * is_single + flagged(*links, but=["few_repeats"] * is_single)
