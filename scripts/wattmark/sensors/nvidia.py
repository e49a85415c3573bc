"""Finding NVIDIA GPUs, through NVML."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pynvml

from wattmark.records.model import Device, Gpu
from wattmark.sensors.base import GpuSet, read_text
from wattmark.sensors.masks import visible_to_cuda
from wattmark.sensors.nvidia_health import NvmlHealth
from wattmark.sensors.nvidia_links import find_fabric, optional
from wattmark.sensors.nvidia_power import power_sensors

NO_SLICE = "MIG is on, and no slice is ours. Ask for one, or have an administrator make one or turn MIG off."


def _memory_bytes(handle: Any) -> int | None:
    memory = optional(pynvml.nvmlDeviceGetMemoryInfo, handle)
    return int(memory.total) if memory else None


def _bandwidth_gb_s(handle: Any) -> float | None:
    bus_bits = optional(pynvml.nvmlDeviceGetMemoryBusWidth, handle)
    clock_mhz = optional(pynvml.nvmlDeviceGetMaxClockInfo, handle, pynvml.NVML_CLOCK_MEM)
    # For HBM and GDDR alike, NVML's clock is half the rate of transfers.
    return 2 * clock_mhz * bus_bits / 8e3 if bus_bits and clock_mhz else None


def _describe(index: int, handle: Any) -> Gpu:
    capability = optional(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
    limit_mw = optional(pynvml.nvmlDeviceGetEnforcedPowerLimit, handle)
    pci = optional(pynvml.nvmlDeviceGetPciInfo, handle)
    return Gpu(
        index=index,
        vendor="nvidia",
        name=pynvml.nvmlDeviceGetName(handle),
        uuid=pynvml.nvmlDeviceGetUUID(handle),
        pci_address=pci.busId if pci else None,
        architecture="sm_{}{}".format(*capability) if capability else None,
        memory_bytes=_memory_bytes(handle),
        power_limit_w=limit_mw / 1e3 if limit_mw else None,
        bandwidth_gb_s=_bandwidth_gb_s(handle),
        serial=optional(pynvml.nvmlDeviceGetSerial, handle) or None,
        firmware=optional(pynvml.nvmlDeviceGetVbiosVersion, handle) or None,
    )


def _handles() -> list[Any]:
    """NVML also counts GPUs that a job's cgroup denies it. CUDA does not."""
    handles, denial = [], None
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            handles.append(pynvml.nvmlDeviceGetHandleByIndex(index))
        except pynvml.NVMLError as error:
            if error.value != pynvml.NVML_ERROR_NO_PERMISSION:
                raise
            denial = error
    if denial and not handles:
        raise denial
    return handles


def _slices(handle: Any) -> list[Any] | None:
    """None unless MIG is on."""
    mig = optional(pynvml.nvmlDeviceGetMigMode, handle)
    if not mig or mig[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return None
    slots = range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle))
    found = (optional(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, slot) for slot in slots)
    return [part for part in found if part is not None]


def _devices(gpu: Gpu, handle: Any, slices: list[Any] | None) -> list[Device]:
    """The GPU itself or, under MIG, its slices. Workers get UUIDs, so work and power cannot part ways."""
    return [
        Device(
            gpu_index=gpu.index,
            mask_entry=pynvml.nvmlDeviceGetUUID(part),
            name=pynvml.nvmlDeviceGetName(part),
            memory_bytes=_memory_bytes(part),
            is_slice=slices is not None,
        )
        for part in ([handle] if slices is None else slices)
    ]


def _has_card(sysfs: Path) -> bool:
    return any(
        read_text(device / "vendor") == "0x10de" and (read_text(device / "class") or "").startswith("0x03")
        for device in sysfs.glob("bus/pci/devices/*")
    )


def find_gpus(sysfs: Path, environment: Mapping[str, str]) -> GpuSet:
    try:
        pynvml.nvmlInit()
        handles = _handles()
        gpus = [_describe(index, handle) for index, handle in enumerate(handles)]
        slices = [_slices(handle) for handle in handles]
        devices = [device for gpu in gpus for device in _devices(gpu, handles[gpu.index], slices[gpu.index])]
        driver = pynvml.nvmlSystemGetDriverVersion()
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND or not _has_card(sysfs):
            return GpuSet()
        return GpuSet(
            problem=f"There is an NVIDIA GPU, and NVML fails with '{error}'. Get `nvidia-smi` working."
        )

    def processes(gpu_index: int) -> set[int]:
        # Under MIG the card's own handle answers only to root.
        return {
            process.pid
            for handle in (handles[gpu_index], *(slices[gpu_index] or []))
            for process in optional(pynvml.nvmlDeviceGetComputeRunningProcesses, handle) or []
        }

    mask = environment.get("CUDA_VISIBLE_DEVICES")
    visible = visible_to_cuda(devices, mask)
    problem = f"CUDA_VISIBLE_DEVICES={mask} leaves no device of the {len(gpus)} GPU(s). Mend or unset it."
    return GpuSet(
        gpus,
        visible,
        power_sensors(sysfs, gpus, handles),
        driver,
        processes,
        None if visible or not gpus else problem if devices else NO_SLICE,
        lambda: find_fabric(sysfs, gpus, handles),
        [NvmlHealth(handle) for handle in handles],
    )
