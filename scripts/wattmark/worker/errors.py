"""The ways in which a worker fails. The devices' own are in backends/errors.py."""

import re

OUT_OF_MEMORY = re.compile(
    r"RESOURCE_EXHAUSTED|ResourceExhaustedError|MemoryError|[Oo]ut of memory|OUT_OF_MEMORY|OutOfMemory"
    r"|OOM when allocating|bad_alloc|_STATUS_ALLOC_FAILED|can't allocate memory"
)
HOST_ALLOCATOR = "bad_alloc"  # in a framework's message, the sign that the host's memory ran out


class CannotRunError(Exception):
    """The message names the cause and the remedy."""


class WrongAnswerError(Exception):
    """The workload ran, and its answer failed the check."""


def out_of_memory_line(error: Exception) -> str | None:
    lines = f"{type(error).__name__}: {error}".splitlines()
    return next((line.strip() for line in lines if OUT_OF_MEMORY.search(line)), None)


def is_of_host_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or HOST_ALLOCATOR in str(error)
