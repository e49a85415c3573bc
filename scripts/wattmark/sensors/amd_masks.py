"""The variables by which ROCm hides GPUs."""

from collections.abc import Mapping

from wattmark.records.model import Device, Gpu


def select(devices: list[Device], gpus: list[Gpu], mask: str | None) -> list[Device]:
    """As ROCm does: entries are indices or the start of UUIDs, and the first bad one ends the list."""
    if mask is None:
        return devices
    uuids = [(gpus[device.gpu_index].uuid or "").upper() for device in devices]
    visible: list[Device] = []
    for entry in map(str.strip, mask.upper().split(",")):
        matches = [
            device
            for position, (device, uuid) in enumerate(zip(devices, uuids, strict=True))
            if entry == str(position) or (len(entry) > len("GPU-") and uuid.startswith(entry))
        ]
        if len(matches) != 1 or matches[0] in visible:
            break
        visible += matches
    return visible


def masks_in(environment: Mapping[str, str]) -> dict[str, str]:
    """In the order that they apply: HIP's counts within what ROCr's has left."""
    masks = {
        name: environment[name]
        for name in ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
        if name in environment
    }
    cuda_mask = environment.get("CUDA_VISIBLE_DEVICES")
    # HIP also obeys CUDA's name. Slurm sets that to ROCr's list, and means it once.
    if "HIP_VISIBLE_DEVICES" not in masks and cuda_mask not in (None, masks.get("ROCR_VISIBLE_DEVICES")):
        masks["CUDA_VISIBLE_DEVICES"] = str(cuda_mask)
    return masks
