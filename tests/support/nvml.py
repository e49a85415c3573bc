"""Invented NVIDIA GPUs behind pynvml's own functions."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pynvml


@dataclass
class FakeGpu:
    power_w: float
    uuid: str = ""
    name: str = "Fake V100"
    capability: tuple = (7, 0)
    counter_w: float | None = None  # what the energy counter gains, if not power_w
    has_counter: bool = True
    has_instant: bool = True
    fails_from_s: float = float("inf")
    reasons: int = 0
    slices: list = field(default_factory=list)
    pids: list = field(default_factory=list)
    bus_id: str = "00000000:1A:00.0"
    nvlinks: list = field(default_factory=list)  # each link's far end: an address, "switch", or None if down
    peers: list | None = None  # the addresses that it can reach, if the driver says
    pcie_widths: tuple | None = None  # now, and at most
    is_denied: bool = False  # by a cgroup
    has_c2c: bool = False
    module_w: float | None = None  # of the superchip, where NVML has that scope
    limit_w: float = 300
    health: dict = field(default_factory=dict)  # answers by the query's name, as in EccMode


HEALTH_QUERIES = (
    *("Serial", "VbiosVersion", "EccMode", "TotalEccErrors", "RemappedRows", "RetiredPagesPendingStatus"),
    *("PcieReplayCounter", "NvLinkErrorCounter", "UtilizationRates", "CurrPcieLinkGeneration"),
    "MaxPcieLinkGeneration",
)


def _health(name):
    return lambda gpu, *arguments: gpu.health[name] if name in gpu.health else _unsupported()


def _unsupported(error=pynvml.NVML_ERROR_NOT_SUPPORTED):
    raise pynvml.NVMLError(error)


def _processes(gpu):
    if gpu.slices:
        _unsupported(pynvml.NVML_ERROR_NO_PERMISSION)
    return [SimpleNamespace(pid=pid) for pid in gpu.pids]


def _nvlink_state(gpu, link):
    if link >= len(gpu.nvlinks):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_INVALID_ARGUMENT)
    return int(gpu.nvlinks[link] is not None)


def _peer_status(gpu, other, capability):
    assert capability == 0
    if gpu.peers is None:
        _unsupported()
    is_peer = other.bus_id in gpu.peers
    return pynvml.NVML_P2P_STATUS_OK if is_peer else pynvml.NVML_P2P_STATUS_GPU_NOT_SUPPORTED


class FakeNvml:
    def __init__(self, monkeypatch, gpus):
        self.time_s = 0.0
        for index, gpu in enumerate(gpus):
            gpu.uuid = gpu.uuid or f"GPU-{index}{index}aa-bbbb"
        functions = {
            "Init": lambda: None,
            "SystemGetDriverVersion": lambda: "580.1",
            "DeviceGetCount": lambda: len(gpus),
            "DeviceGetHandleByIndex": lambda index: (
                _unsupported(pynvml.NVML_ERROR_NO_PERMISSION) if gpus[index].is_denied else gpus[index]
            ),
            "DeviceGetName": lambda gpu: gpu.name,
            "DeviceGetUUID": lambda gpu: gpu.uuid,
            "DeviceGetPciInfo": lambda gpu: SimpleNamespace(busId=gpu.bus_id),
            "DeviceGetCudaComputeCapability": lambda gpu: gpu.capability,
            "DeviceGetMemoryInfo": lambda gpu: SimpleNamespace(total=32 << 30),
            "DeviceGetEnforcedPowerLimit": lambda gpu: 1000 * gpu.limit_w,
            "DeviceGetMemoryBusWidth": lambda gpu: 4096,
            "DeviceGetMaxClockInfo": lambda gpu, clock: 877,
            "DeviceGetMigMode": lambda gpu: [1, 1] if gpu.slices else _unsupported(),
            "DeviceGetMaxMigDeviceCount": lambda gpu: 7,
            "DeviceGetMigDeviceHandleByIndex": lambda gpu, i: (
                gpu.slices[i] if i < len(gpu.slices) else _unsupported(pynvml.NVML_ERROR_NOT_FOUND)
            ),
            "DeviceGetTotalEnergyConsumption": self._energy_mj,
            "DeviceGetFieldValues": self._fields,
            "DeviceGetPowerUsage": self._power_mw,
            "DeviceGetCurrentClocksThrottleReasons": lambda gpu: gpu.reasons,
            "DeviceGetCurrentClocksEventReasons": lambda gpu: gpu.reasons,
            "DeviceGetTemperature": lambda gpu, sensor: 60,
            "DeviceGetTemperatureV": lambda gpu, sensor: 60,
            "DeviceGetClockInfo": lambda gpu, clock: 1500,
            "DeviceGetComputeRunningProcesses": _processes,
            "DeviceGetC2cModeInfoV": lambda gpu: SimpleNamespace(isC2cEnabled=int(gpu.has_c2c)),
            "DeviceGetNvLinkState": _nvlink_state,
            "DeviceGetNvLinkRemoteDeviceType": lambda gpu, link: 2 * (gpu.nvlinks[link] == "switch"),
            "DeviceGetNvLinkRemotePciInfo": lambda gpu, link: SimpleNamespace(busId=gpu.nvlinks[link]),
            "DeviceGetP2PStatus": _peer_status,
            "DeviceGetCurrPcieLinkWidth": lambda gpu: (gpu.pcie_widths or _unsupported())[0],
            "DeviceGetMaxPcieLinkWidth": lambda gpu: (gpu.pcie_widths or _unsupported())[1],
        }
        functions |= {f"DeviceGet{name}": _health(name) for name in HEALTH_QUERIES}
        for name, function in functions.items():
            monkeypatch.setattr(pynvml, f"nvml{name}", function)

    def set_time(self, time_s):
        self.time_s = time_s

    def _power_mw(self, gpu):
        if self.time_s >= gpu.fails_from_s:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return int(gpu.power_w * 1000)

    def _fields(self, gpu, ids):
        ((field_id, scope),) = ids
        if field_id == pynvml.NVML_FI_DEV_NVLINK_ERROR_DL_CRC:
            value, kind = SimpleNamespace(ullVal=_health("CrcByLink")(gpu)[scope]), 3
            return [SimpleNamespace(nvmlReturn=pynvml.NVML_SUCCESS, valueType=kind, value=value)]
        assert field_id == pynvml.NVML_FI_DEV_POWER_INSTANT
        by_scope = {pynvml.NVML_POWER_SCOPE_GPU: self._power_mw(gpu)}
        by_scope |= {pynvml.NVML_POWER_SCOPE_MODULE: 1000 * gpu.module_w} if gpu.module_w else {}
        status = (
            pynvml.NVML_SUCCESS if gpu.has_instant and scope in by_scope else pynvml.NVML_ERROR_NOT_SUPPORTED
        )
        return [SimpleNamespace(nvmlReturn=status, value=SimpleNamespace(uiVal=by_scope.get(scope, 0)))]

    def _energy_mj(self, gpu):
        self._power_mw(gpu)
        updates = int(self.time_s * 10 + 1e-6)  # the real one changes every 100 ms
        return (
            5_000_000 + updates * 100 * (gpu.counter_w or gpu.power_w) if gpu.has_counter else _unsupported()
        )
