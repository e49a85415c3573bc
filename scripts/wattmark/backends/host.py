"""The host as a device."""

import os
from pathlib import Path

# Read before any library pins this thread to one of them.
CPUS = os.sched_getaffinity(0)


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def last_cache_bytes() -> int:
    """Of all the last-level caches that our CPUs reach: a large EPYC has dozens."""
    caches = {}
    for cpu in CPUS:
        if levels := sorted(Path(f"/sys/devices/system/cpu/cpu{cpu}/cache").glob("index*/size")):
            sharers = levels[-1].with_name("shared_cpu_list").read_text()
            caches[sharers] = 1024 * int(levels[-1].read_text().strip().removesuffix("K"))
    return sum(caches.values())
