"""`amd-smi metric --csv` and `amd-smi monitor --csv`."""

from wattmark.errors import UserError
from wattmark.importers.base import Parsed, Told
from wattmark.importers.columns import Layout, read_columns
from wattmark.importers.gpu_rows import gpu_log
from wattmark.importers.source import Source, cells_of, delimiter_of, is_absent

NAME = "amd-smi"
OPTIONS = ("gpus_logged",)
# For each role, the columns that can fill it, best first.
FIELDS = {
    "power": ("socket_power", "power_usage", "current_socket_power", "average_socket_power"),
    "time": ("timestamp",),
    "device": ("gpu",),
    "temperature": ("hotspot", "hotspot_temperature", "edge"),
    "clock": ("gfx_0_clk", "gfx_clk", "gfx_clock"),
}
_OWN_COLUMNS = {*FIELDS["power"], *FIELDS["temperature"], *FIELDS["clock"], "gfx_activity", "vram_used"}


def _names(line: str) -> list[str]:
    return [cell.lower() for cell in cells_of(line, delimiter_of(line))]


def _header(head: str) -> str | None:
    lines = (line for line in head.splitlines()[:100] if len(line) < 50_000)
    return next(
        (line for line in lines if "gpu" in (names := _names(line)) and _OWN_COLUMNS & set(names)), None
    )


def recognises(head: str) -> bool:
    return _header(head) is not None


def read(source: Source, told: Told) -> Parsed:
    header = _header(source.head) or ""
    names, delimiter = _names(header), delimiter_of(header)
    below = (cells_of(line, delimiter) for line in source.head.splitlines()[:200] if line != header)
    rows = [row for row in below if len(row) == len(names)]
    roles: dict[str, int] = {}
    for role, fields in FIELDS.items():
        present = [names.index(field) for field in fields if field in names]
        filled = [index for index in present if not all(is_absent(row[index]) for row in rows)]
        roles |= {role: (filled or present)[0]} if present else {}
    if "power" not in roles:
        raise UserError("it has no power column. Give amd-smi `metric --power` or `monitor --power-usage`.")
    return gpu_log(read_columns(source, Layout(delimiter, len(names), roles, names)), told, "amd")
