"""What only amdsmi gives. It comes with ROCm, and is optional."""

import contextlib
import importlib
import io
from collections.abc import Callable
from typing import Any

EnergyCounter = Callable[[], float | None]
NO_COUNTER = (2**32 - 1, 2**64 - 1)  # what a card that has none reads, with no error


def _open(pci_address: str) -> tuple[Any, Any]:
    """The module and the card's handle, or two Nones."""
    # Without ROCm the import prints and raises anything, KeyError included.
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            amdsmi = importlib.import_module("amdsmi")
        amdsmi.amdsmi_init()
        return amdsmi, amdsmi.amdsmi_get_processor_handle_from_bdf(pci_address)
    except Exception:
        return None, None


def energy_counter(pci_address: str) -> EnergyCounter | None:
    amdsmi, handle = _open(pci_address)

    def read_j() -> float | None:
        try:
            count = amdsmi.amdsmi_get_energy_count(handle)
        except amdsmi.AmdSmiException:
            return None
        ticks = count.get("energy_accumulator", count.get("power"))  # its name in older ROCm
        return None if ticks in NO_COUNTER else float(ticks * count["counter_resolution"] / 1e6)

    return read_j if amdsmi else None


def xgmi_links_up(pci_address: str) -> int | None:
    """Recent ROCm knows this of an MI300. A virtual function shows every link as down, which says nothing."""
    amdsmi, handle = _open(pci_address)
    if not hasattr(amdsmi, "amdsmi_get_gpu_xgmi_link_status"):
        return None
    try:
        return int(amdsmi.amdsmi_get_gpu_xgmi_link_status(handle)["status"].count("U")) or None
    except amdsmi.AmdSmiException:
        return None
