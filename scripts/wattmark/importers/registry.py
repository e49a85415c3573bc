"""The formats, and reading a file as whichever it is."""

import csv
from pathlib import Path

from wattmark.errors import UserError
from wattmark.importers import mixbench, p2p, tf_cnn_benchmarks
from wattmark.importers.base import Format, Parsed, Told
from wattmark.importers.source import Source

FORMATS: list[Format] = [
    tf_cnn_benchmarks,
    mixbench,
    p2p,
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
