"""Opening a worker's devices."""

import importlib
from typing import Any

from wattmark.backends.base import Device

# Each is imported only when chosen: a machine needs the library of just one.
MODULES = {"cuda": "cupy_backend", "hip": "cupy_backend", "opencl": "opencl", "openmp": "openmp"}


def open_devices(settings: dict[str, Any]) -> list[Device]:
    """Exactly `devices` of the `device_kind`, through `backend`. A GPU is never replaced by the CPU."""
    module = importlib.import_module(f"wattmark.backends.{MODULES[settings['backend']]}")
    return list(module.open_devices(settings))
