"""A kernel file in a back end's dialect. docs/extending.md lists the words that the preludes define."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

PRELUDES = Path(__file__).with_name("preludes")
DTYPES: dict[str, type[np.generic]] = {"fp32": np.float32, "fp64": np.float64, "int32": np.uint32}
_C_TYPES = {"fp32": "float", "fp64": "double", "int32": "unsigned int"}

Defines = Mapping[str, int | float | str]


def assemble(dialect: str, path: Path, defines: Defines, precision: str, vector_bytes: int) -> str:
    """`vector_bytes` is 0 for a GPU."""
    general = {"REAL": _C_TYPES[precision], precision.upper(): 1, "VECTOR_BYTES": vector_bytes}
    lines = [f"#define {name} {value}" for name, value in {**general, **defines}.items()]
    prelude = (PRELUDES / f"{dialect}.h").read_text(encoding="utf-8")
    return "\n".join([*lines, prelude, *_with_includes(path)])


def _with_includes(path: Path) -> list[str]:
    """A run-time compiler is given one text, so `#include "name"` of a file beside it is done here."""
    lines = [f'#line 1 "{path.name}"']  # so that a complaint names the file and the line that were written
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if included := re.fullmatch(r'#include "(.+)"', line):
            lines += [*_with_includes(path.with_name(included[1])), f'#line {number + 1} "{path.name}"']
        else:
            lines.append(line)
    return lines
