"""Finding AMD GPUs in sysfs, in the order that ROCm numbers them."""

import platform
from collections.abc import Mapping
from pathlib import Path

from wattmark.records.model import Device, Gpu
from wattmark.sensors.amd_links import KFD_NODES, find_fabric, read_properties
from wattmark.sensors.amd_power import AmdSensor, energy_counter, power_file
from wattmark.sensors.base import GpuSet, Sensor, SensorInfo, read_number, read_text

TWO_DIE_CARDS = {"0x7408", "0x740c"}  # PCI ids of the MI250X and MI250
APUS = {"0x74a0"}  # MI300A; smaller ones are known by their north-bridge voltage
# Most cards leave `product_name` empty.
NAMES = {
    "0x66a1": "AMD Instinct MI50/MI60",
    "0x66af": "AMD Radeon VII",
    "0x738c": "AMD Instinct MI100",
    "0x7408": "AMD Instinct MI250X",
    "0x740c": "AMD Instinct MI250X/MI250",
    "0x740f": "AMD Instinct MI210",
    "0x74a0": "AMD Instinct MI300A",
    "0x74a1": "AMD Instinct MI300X",
    "0x74a5": "AMD Instinct MI325X",
}


def _compute_nodes(sysfs: Path) -> list[tuple[str, dict[str, str]]]:
    """The PCI address and properties of each GPU that ROCm may use. A cgroup hides the others."""
    nodes = []
    for folder in sorted((sysfs / KFD_NODES).glob("*"), key=lambda folder: int(folder.name)):
        properties = read_properties(folder)
        if int(properties.get("simd_count", 0)):
            domain, location = int(properties.get("domain", 0)), int(properties["location_id"])
            # A partitioned card gives its partitions the function numbers; the card is function 0.
            address = f"{domain:04x}:{location >> 8:02x}:{location >> 3 & 31:02x}.0"
            more = {"gpu_id": read_text(folder / "gpu_id") or "", "node": folder.name}
            nodes.append((address, properties | more))
    return nodes


def _describe(index: int, card: Path, monitor: Path, properties: dict[str, str]) -> Gpu:
    pci_id = read_text(card / "device") or "unknown"
    version = int(properties.get("gfx_target_version", 0))
    memory_bytes = read_number(card / "mem_info_vram_total")
    return Gpu(
        index=index,
        vendor="amd",
        name=NAMES.get(pci_id) or read_text(card / "product_name") or f"AMD GPU {pci_id}",
        uuid=f"GPU-{unique_id}" if (unique_id := read_text(card / "unique_id")) else None,
        pci_address=card.name,
        architecture=f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" if version else None,
        memory_bytes=int(memory_bytes) if memory_bytes else None,
        power_limit_w=read_number(monitor / "power1_cap", 1e-6) or None,
    )


def _sensors(cards: list[Path], monitors: list[Path]) -> list[Sensor]:
    has_two_dies = [read_text(card / "device") in TWO_DIE_CARDS for card in cards]
    reports = [power_file(monitor) is not None for monitor in monitors]
    second_dies = {
        index
        for index in range(1, len(cards))
        if has_two_dies[index] and has_two_dies[index - 1] and reports[index - 1] and not reports[index]
    }
    sensors: list[Sensor] = []
    for index, (card, monitor) in enumerate(zip(cards, monitors, strict=True)):
        info = SensorInfo(
            f"gpu{index}",
            "gpu",
            (index, index + 1) if index + 1 in second_dies else (index,),
            has_power=index not in second_dies,
            includes_cpu=read_text(card / "device") in APUS or read_text(monitor / "in1_label") == "vddnb",
        )
        sensors.append(AmdSensor(info, monitor, energy_counter(card.name) if reports[index] else None))
    return sensors


def _select(devices: list[Device], gpus: list[Gpu], mask: str | None) -> list[Device]:
    if mask is None:
        return devices
    by_entry = {str(gpus[device.gpu_index].uuid): device for device in devices}
    by_entry |= {str(position): device for position, device in enumerate(devices)}
    visible: list[Device] = []
    for entry in map(str.strip, mask.split(",")):
        if entry not in by_entry or by_entry[entry] in visible:
            break
        visible.append(by_entry[entry])
    return visible


def _masks(environment: Mapping[str, str]) -> dict[str, str]:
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


def find_gpus(sysfs: Path, environment: Mapping[str, str]) -> GpuSet:
    links = sysfs.glob("class/drm/card*/device")
    cards = sorted(
        {link.resolve() for link in links if read_text(link / "vendor") == "0x1002"},
        key=lambda card: (card.name, card),
    )
    if not cards:
        return GpuSet()
    monitors = [min(card.glob("hwmon/hwmon*"), default=card / "hwmon") for card in cards]
    nodes = _compute_nodes(sysfs)
    gpus = [
        _describe(index, card, monitor, dict(nodes).get(card.name, {}))
        for index, (card, monitor) in enumerate(zip(cards, monitors, strict=True))
    ]
    by_address = {gpu.pci_address: gpu for gpu in gpus}
    has_topology = (sysfs / "class" / "kfd").exists()
    in_rocm_order = [by_address.get(address) for address, _ in nodes] if has_topology else list(gpus)
    devices = [
        Device(
            gpu_index=gpu.index,
            mask_entry=str(position),
            name=gpu.name,
            memory_bytes=gpu.memory_bytes,
            is_slice=in_rocm_order.count(gpu) > 1,
        )
        for position, gpu in enumerate(in_rocm_order)
        if gpu
    ]
    masks = _masks(environment)
    for mask in masks.values():
        devices = _select(devices, gpus, mask)

    def processes(gpu_index: int) -> set[int]:
        ids = [properties["gpu_id"] for address, properties in nodes if address == cards[gpu_index].name]
        usage = (path for gpu_id in ids for path in sysfs.glob(f"class/kfd/kfd/proc/*/vram_{gpu_id}"))
        return {int(path.parent.name) for path in usage if read_number(path)}

    hidden_by = " with ".join(f"{name}={mask}" for name, mask in masks.items()) or "ROCm's device list"
    problem = (
        f"{hidden_by} leaves no device of the {len(gpus)} GPU(s). Mend the masks, or the access to /dev/kfd."
    )
    driver = read_text(sysfs / "module" / "amdgpu" / "version") or f"amdgpu of Linux {platform.release()}"
    gpu_of_node = {
        found["node"]: by_address[address].index for address, found in nodes if address in by_address
    }
    return GpuSet(
        gpus,
        devices,
        _sensors(cards, monitors),
        driver,
        processes,
        None if devices else problem,
        lambda: find_fabric(sysfs, gpu_of_node),
    )
