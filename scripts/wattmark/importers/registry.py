"""The formats, and reading a file as whichever it is."""

import csv
from pathlib import Path

from wattmark.errors import UserError
from wattmark.importers import (
    amd_smi,
    mixbench,
    nvidia_smi,
    p2p,
    rocm_smi,
    table,
    tf_cnn_benchmarks,
    transferbench,
    turbostat,
)
from wattmark.importers.base import Format, Parsed, Told
from wattmark.importers.source import Source

# The first that recognises a file reads it. A table's notes may quote any tool, so it leads.
FORMATS: list[Format] = [
    table,
    tf_cnn_benchmarks,
    mixbench,
    p2p,
    transferbench,
    rocm_smi,
    turbostat,
    amd_smi,
    nvidia_smi,
]


def read_file(path: Path, told: Told) -> tuple[Format, Parsed]:
    source = Source(path)
    try:
        reader = next((reader for reader in FORMATS if reader.recognises(source.head)), None)
        if reader is None:
            names = ", ".join(reader.NAME for reader in FORMATS)
            raise UserError(f"its format is unknown. Wattmark reads {names}, and its own archives.")
        return reader, reader.read(source, told)
    except (UserError, csv.Error) as error:
        raise UserError(f"{path}: {error}") from None
    except (ValueError, OverflowError) as error:  # such as a count of five thousand digits
        raise UserError(f"{path}: it holds a value that cannot be read: {str(error)[:200]}") from None
