"""The versions of NVIDIA's libraries that this process has loaded, whichever framework brought them."""

import ctypes
import re
from pathlib import Path


def loaded_versions(maps: Path = Path("/proc/self/maps")) -> dict[str, str]:
    found = re.findall(r" (/.*/lib(cudart|cudnn)(?:-\w+)?\.so[.\d]*)$", maps.read_text(), re.MULTILINE)
    files, versions = {name: file for file, name in found}, {}
    if "cudart" in files:
        number = ctypes.c_int()
        if ctypes.CDLL(files["cudart"]).cudaRuntimeGetVersion(ctypes.byref(number)) == 0:
            versions["cuda"] = f"{number.value // 1000}.{number.value % 1000 // 10}"
    if "cudnn" in files:
        whole = ctypes.CDLL(files["cudnn"]).cudnnGetVersion()
        major, rest = divmod(whole, 10_000 if whole >= 90_000 else 1000)  # it gained a digit with version 9
        versions["cudnn"] = f"{major}.{rest // 100}.{rest % 100}"
    return versions
