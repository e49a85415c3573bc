"""The host as a device."""

import os
from collections.abc import Iterator
from pathlib import Path

# Read before any library pins this thread to one of them.
CPUS = os.sched_getaffinity(0)
# A control group's limit, by where each version mounts it. Slurm and containers set one.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def group_limits_bytes(root: Path) -> Iterator[int]:
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if controller in _LIMIT_FILES:
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                limit = root / "sys/fs/cgroup" / controller / folder / _LIMIT_FILES[controller]
                if limit.exists() and (text := limit.read_text().strip()).isdigit():
                    yield int(text)


def memory_bytes() -> int:
    """All that we may use: the machine's, or the job's share of it."""
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *group_limits_bytes(Path("/"))])


def last_cache_bytes() -> int:
    """Of all the last-level caches that our CPUs reach: a large EPYC has dozens."""
    caches = {}
    for cpu in CPUS:
        if levels := sorted(Path(f"/sys/devices/system/cpu/cpu{cpu}/cache").glob("index*/size")):
            sharers = levels[-1].with_name("shared_cpu_list").read_text()
            caches[sharers] = 1024 * int(levels[-1].read_text().strip().removesuffix("K"))
    return sum(caches.values())
