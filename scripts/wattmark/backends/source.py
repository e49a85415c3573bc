"""A kernel file in a back end's dialect. docs/extending.md lists the words that the preludes define."""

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
    # So that a compiler's complaint names the file and the line that were written.
    return "\n".join([*lines, prelude, f'#line 1 "{path.name}"', path.read_text(encoding="utf-8")])
