"""An NVIDIA card's error counters and links, from NVML."""

from typing import Any

import pynvml

from wattmark.sensors.health import Counters, PcieLink
from wattmark.sensors.nvidia_links import optional
from wattmark.sensors.nvidia_power import REASONS

_CRC_COUNTERS = (pynvml.NVML_NVLINK_ERROR_DL_CRC_FLIT, pynvml.NVML_NVLINK_ERROR_DL_CRC_DATA)


class NvmlHealth:
    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def _ask(self, name: str, *arguments: Any) -> Any:
        query = getattr(pynvml, name, None)  # an older pynvml lacks some
        return optional(query, self._handle, *arguments) if query else None

    def _remaps(self) -> tuple[int | None, int | None]:
        """Pending and failed. Since Ampere a card remaps rows, and before that it retired pages."""
        if rows := self._ask("nvmlDeviceGetRemappedRows"):
            return int(rows[2]), int(rows[3])
        return self._ask("nvmlDeviceGetRetiredPagesPendingStatus"), None

    def _crc_errors(self, link: int) -> int | None:
        """Hopper has them only as a field, and Blackwell not at all."""
        counts = [self._ask("nvmlDeviceGetNvLinkErrorCounter", link, kind) for kind in _CRC_COUNTERS]
        if known := [count for count in counts if count is not None]:
            return int(sum(known))
        fields = self._ask("nvmlDeviceGetFieldValues", [(pynvml.NVML_FI_DEV_NVLINK_ERROR_DL_CRC, link)])
        if not fields or fields[0].nvmlReturn != pynvml.NVML_SUCCESS:
            return None
        is_short = fields[0].valueType == pynvml.NVML_VALUE_TYPE_UNSIGNED_INT
        return int(fields[0].value.uiVal if is_short else fields[0].value.ullVal)

    def counters(self) -> Counters:
        ecc = self._ask("nvmlDeviceGetEccMode")
        uncorrected = pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC
        states = [self._ask("nvmlDeviceGetNvLinkState", link) for link in range(pynvml.NVML_NVLINK_MAX_LINKS)]
        up, known = [link for link, state in enumerate(states) if state], len(states) - states.count(None)
        errors = {link: count for link in up if (count := self._crc_errors(link)) is not None}
        return Counters(
            bool(ecc[0]) if ecc else None,
            self._ask("nvmlDeviceGetTotalEccErrors", *uncorrected),
            *self._remaps(),
            pcie_replays=self._ask("nvmlDeviceGetPcieReplayCounter"),
            links_up=len(up) if known else None,
            links_down=known - len(up) if known else None,
            link_errors=errors or None,
        )

    def pcie_link(self) -> PcieLink:
        use = self._ask("nvmlDeviceGetUtilizationRates")
        return PcieLink(
            self._ask("nvmlDeviceGetCurrPcieLinkWidth") or None,
            self._ask("nvmlDeviceGetCurrPcieLinkGeneration") or None,
            self._ask("nvmlDeviceGetMaxPcieLinkWidth") or None,
            self._ask("nvmlDeviceGetMaxPcieLinkGeneration") or None,  # of the card and its slot together
            use.gpu if use else None,
        )

    def throttles(self) -> tuple[str, ...]:
        return ("thermal", "hardware") if any(self._ask(name) is not None for name in REASONS) else ()
