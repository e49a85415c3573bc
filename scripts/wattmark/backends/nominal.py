"""A device's nominal peaks. What is not in these tables has none: a guess would be a wrong number."""

import re

from wattmark.backends.base import DeviceInfo

# Multiply-adds a clock for each multiprocessor, from NVIDIA's CUDA programming guide ("Arithmetic
# instructions") and AMD's data sheets. A precision is left out where cards of one architecture differ.
LANES: dict[str, dict[str, int]] = {
    "sm_13": {"fp32": 8, "fp64": 1},
    "sm_20": {"fp32": 32},
    "sm_35": {"fp32": 192},
    "sm_37": {"fp32": 192, "fp64": 64},
    "sm_50": {"fp32": 128, "fp64": 4},
    "sm_52": {"fp32": 128, "fp64": 4},
    "sm_60": {"fp32": 64, "fp64": 32},
    "sm_61": {"fp32": 128, "fp64": 4},
    "sm_70": {"fp32": 64, "fp64": 32, "int32": 64},
    "sm_75": {"fp32": 64, "fp64": 2, "int32": 64},
    "sm_80": {"fp32": 64, "fp64": 32, "int32": 64},
    "sm_86": {"fp32": 128, "fp64": 2, "int32": 64},
    "sm_89": {"fp32": 128, "fp64": 2, "int32": 64},
    "sm_90": {"fp32": 128, "fp64": 64, "int32": 64},
    "sm_100": {"fp32": 128, "fp64": 64},
    "sm_120": {"fp32": 128, "fp64": 2},
    "gfx900": {"fp32": 64, "fp64": 4},
    "gfx906": {"fp32": 64},
    "gfx908": {"fp32": 64, "fp64": 32},
    # A packed instruction does two fp32 multiply-adds in each of 64 lanes, and our kernels compile to it.
    "gfx90a": {"fp32": 128, "fp64": 64},
    "gfx942": {"fp32": 128, "fp64": 64},
}
# These architectures are also sold with most of their fp64 turned off, as in the H800 and the H20.
# So the figure above holds only for the cards that are known to have it all.
_WITH_FULL_FP64 = {"sm_90": re.compile(r"\bG?H[12]00"), "sm_100": re.compile(r"\bG?B[12]00")}
# Cut-down cards whose makers publish no rates: NVIDIA's for mining, and AMD's MI308X for export.
_UNPUBLISHED = re.compile(r"\b(CMP|MI308)")
# AMD's driver does not give the width of the memory bus. In GB/s, for one die.
AMD_BANDWIDTH_GB_S = {"gfx906": 1024.0, "gfx908": 1228.8, "gfx90a": 1638.4}


def known_lanes(name: str, architecture: str | None, precision: str) -> int | None:
    full_fp64 = _WITH_FULL_FP64.get(architecture or "")
    if _UNPUBLISHED.search(name) or (precision == "fp64" and full_fp64 and not full_fp64.search(name)):
        return None
    return LANES.get(architecture or "", {}).get(precision)


def peak_gflop_s(info: DeviceInfo, precision: str = "fp32") -> float | None:
    lanes = known_lanes(info.name, info.architecture, precision)
    return 2 * info.clock_ghz * info.multiprocessors * lanes if lanes and info.clock_ghz else None
