"""The small pieces of English, and the number formats, that every part of Wattmark shares."""

import re
import statistics
from collections.abc import Iterable

_LARGE = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))
# Each with its joules, and the joules from which it is used.
_ENERGY_UNITS = (
    *(("MWh", 3.6e9, 3.6e9), ("kWh", 3.6e6, 3.6e6), ("Wh", 3600, 1e5), ("kJ", 1e3, 1e3), ("J", 1, 0.1)),
    *(("mJ", 1e-3, 1e-4), ("\N{MICRO SIGN}J", 1e-6, 1e-7), ("nJ", 1e-9, 1e-10), ("pJ", 1e-12, 0)),
)
_LEAST_SUM = 0.01
_NAMES = {"jax": "JAX", "tensorflow": "TensorFlow", "pytorch": "PyTorch", "cuda": "CUDA", "hip": "HIP"}
_NAMES |= {"opencl": "OpenCL", "openmp": "OpenMP", "c": "C", "cudnn": "cuDNN", "rocm": "ROCm"}

POWER_SCOPES = {
    "cpu+gpu": "CPU and GPU power",
    "gpu": "GPU power only",
    "cpu": "CPU power only",
    "whole_node": "whole-node power",
    "gpus_in_use": "the power of the GPUs in use",
}
# What became of a run that has this status.
FAILURES = {
    "crashed": "crashed",
    "timed_out": "ran out of time",
    "check_failed": "gave a wrong answer",
    "no_metric": "printed no result",
}


def counted(count: int, noun: str) -> str:
    """1 run, 1,200 runs"""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(words: Iterable[str]) -> str:
    """a, b and c"""
    items = list(words)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def some_of(names: Iterable[str], most: int = 8, joint: str = "") -> str:
    """a, b and 6 more. Each name is given once. Names with commas of their own need another `joint`."""
    shown = list(dict.fromkeys(names))
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return joint.join(shown) if joint else listed(shown)


def joined(*parts: str | None, joint: str = ", ") -> str:
    """The parts that are not empty."""
    return joint.join(filter(None, parts))


def sentences(*parts: str | None) -> str:
    return joined(*parts, joint=" ")


def bracketed(*parts: str | None) -> str:
    """To follow a word: ` (a, b)`, or nothing if every part is empty."""
    text = joined(*parts)
    return f" ({text})" if text else ""


def capitalised(text: str) -> str:
    """To open a sentence. A precision such as fp64 stays as it is."""
    return text if re.match(r"[a-z]+\d", text) else text[:1].upper() + text[1:]


def change(ratio: float) -> str:
    """+19% for 1.19"""
    percent = round(100 * (ratio - 1))
    return f"{percent:+,}%".replace("-", "\N{MINUS SIGN}") if percent else "0%"


def clipped(text: str, length: int = 70) -> str:
    """On one line, of at most so many characters."""
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "\N{HORIZONTAL ELLIPSIS}"


def with_quotes(message: str) -> str:
    """A message sets names between backticks. In print they stand between quotation marks."""
    return re.sub(r"`([^`]+)`", "\N{LEFT DOUBLE QUOTATION MARK}\\1\N{RIGHT DOUBLE QUOTATION MARK}", message)


def software_name(key: str) -> str:
    """An engine or a back end, as its makers write it."""
    return _NAMES.get(key, key)


def number(value: float) -> str:
    """For a sentence, to three digits or more: 0.0500, 25.0, 6,096, 10.0 billion."""
    for size, word in _LARGE:
        if abs(value) >= size:
            return f"{number(value / size)} {word}"
    return f"{value:,.0f}" if abs(value) >= 99.95 or value == 0 else f"{value:#.3g}"


def table_number(value: float) -> str:
    """For a table, to four digits or so, with no zeros at the end: 0.05, 25, 6,096, 10 billion."""
    if abs(value) >= 1e15 or 0 < abs(value) < 1e-4:
        return f"{value:.3e}"
    for size, word in _LARGE:
        if abs(value) >= size:
            return f"{value / size:.4g} {word}"
    return f"{value:,.0f}" if abs(value) >= 999.95 else f"{value:.4g}"


def amount(value: float, unit: str) -> str:
    """6,096 images/s"""
    return f"{number(value)} {unit}".strip()


def singular(things: str) -> str:
    """steps, queries and ns give step, query and ns."""
    return re.sub(
        r"(?<=[a-z]{2})(ies|(?<=ch)es|(?<!s)s)$", lambda end: "y" if end[0] == "ies" else "", things
    )


def energy_unit(*joules: float) -> tuple[str, float]:
    """The unit that suits these together, and the joules in one of it."""
    typical = statistics.geometric_mean(joules)
    return next((unit, size) for unit, size, least in _ENERGY_UNITS if typical >= least)


def energy_amount(joules: float, *others: float) -> str:
    """17.0 J, in the unit that also suits the others."""
    unit, size = energy_unit(joules, *others)
    return amount(joules / size, unit)


def batch_for(*costs: float) -> tuple[str, float]:
    """How many things of these costs make a sum worth printing: `a thousand`, and the number."""
    typical = statistics.geometric_mean(costs)
    batches = [("", 1.0), ("a thousand", 1e3), *((f"a {word}", size) for size, word in reversed(_LARGE))]
    return next((batch for batch in batches if typical * batch[1] >= _LEAST_SUM), batches[-1])


def things(batch: str, counted: str) -> str:
    """one run, a thousand runs"""
    return f"{batch} {counted}" if batch else f"one {singular(counted)}"


def gibibytes(size_bytes: float | None) -> str:
    """A size of memory, or nothing if it is unknown."""
    return f"{size_bytes / 2**30:,.0f}\N{NO-BREAK SPACE}GiB" if size_bytes else ""
