"""What an archive holds, and its limits. docs/archives.md describes it."""

import re

from pydantic import BaseModel

from wattmark.records.store import NODE_PREFIX
from wattmark.study.config import NAME_PATTERN

FORMAT = 1
CONTENTS_FILE = "wattmark.json"
SUMMARY_FILE = "summary.csv"  # for a reader who has no Wattmark
RUN_FILE = re.compile(
    rf"(?P<run>{NAME_PATTERN}(/{NODE_PREFIX}{NAME_PATTERN})?"
    rf"/series-(0|[1-9][0-9]{{0,5}})/{NAME_PATTERN}/[0-9a-f]{{12}}/run-[0-9]{{1,6}})"
    r"/(record\.json|trace\.csv|temperature\.npz)"
)
MOST_FILES = 100_000
MOST_BYTES = 8 << 30  # a day's trace of eight GPUs is 0.4 GB
MOST_RECORD_BYTES = 256 << 20  # all together, since they are held in memory


class Contents(BaseModel):
    format: int = FORMAT
    wattmark: str
    relative: bool
    runs: int
    left_out: list[str]


def past_limit(sizes: list[tuple[str, int]]) -> str | None:
    """From each file's name and its size when unpacked."""
    if len(sizes) > MOST_FILES:
        return f"it has {len(sizes):,} files, and the limit is {MOST_FILES:,}"
    for what, most, ending in (("files", MOST_BYTES, ""), ("records", MOST_RECORD_BYTES, ".json")):
        if (total := sum(size for name, size in sizes if name.endswith(ending))) > most:
            return f"its {what} unpack to {total / 2**20:,.0f} MiB, and the limit is {most / 2**20:,.0f} MiB"
    return None
