"""Finding AMD GPUs in sysfs, in the order that ROCm numbers them."""

import platform
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from wattmark.records.model import Device, Gpu
from wattmark.sensors.amd_health import AmdHealth
from wattmark.sensors.amd_links import KFD_NODES, find_fabric, read_properties
from wattmark.sensors.amd_power import AmdSensor, read_power_w
from wattmark.sensors.amd_smi import energy_counter
from wattmark.sensors.base import GpuSet, Sensor, SensorInfo, read_number, read_text
from wattmark.sensors.health import HealthProbe
from wattmark.sensors.masks import rocm_masks, visible_to_rocm

RENDER_NODES = Path("/dev/dri")
TWO_DIE_CARDS = {"0x7408", "0x740c"}  # PCI ids of the MI250X and MI250
APUS = {"0x74a0"}  # MI300A; smaller ones are known by their north-bridge voltage
PARTITIONS = {"DPX": 2, "TPX": 3, "QPX": 4}
CHIPLETS = {"0x74a0": 6, "0x74a1": 8, "0x74a5": 8}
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


def _has_render_node(sysfs: Path, properties: dict[str, str]) -> bool:
    """ROCm passes over a GPU whose device file a container lacks, and numbers the rest without it."""
    if sysfs != Path("/sys") and not RENDER_NODES.exists():  # that sysfs may be another machine's
        return True
    minor = properties.get("drm_render_minor")
    return minor is None or (RENDER_NODES / f"renderD{minor}").exists()


def _compute_nodes(sysfs: Path) -> list[tuple[str, dict[str, str]]]:
    """The PCI address and properties of each GPU that ROCm may use. A cgroup hides the others."""
    nodes = []
    for folder in sorted((sysfs / KFD_NODES).glob("*"), key=lambda folder: int(folder.name)):
        properties = read_properties(folder)
        if int(properties.get("simd_count", 0)) and _has_render_node(sysfs, properties):
            domain, location = int(properties.get("domain", 0)), int(properties["location_id"])
            # A partitioned card gives its partitions the function numbers; the card is function 0.
            address = f"{domain:04x}:{location >> 8:02x}:{location >> 3 & 31:02x}.0"
            more = {"gpu_id": read_text(folder / "gpu_id") or "", "node": folder.name}
            more["memory_bytes"] = read_properties(folder / "mem_banks" / "0").get("size_in_bytes", "0")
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
        serial=read_text(card / "serial_number") or None,
        firmware=read_text(card / "vbios_version") or None,
    )


def _partitions(card: Path) -> int | None:
    """From the card's mode, since a job may be shown only some of them. CPX gives one to each chiplet."""
    mode = read_text(card / "current_compute_partition")
    return CHIPLETS.get(read_text(card / "device") or "") if mode == "CPX" else PARTITIONS.get(mode or "")


def _device(position: int, gpu: Gpu, properties: dict[str, str], parts: int) -> Device:
    """The card's own figure for memory is too large for a partition, and says nothing of an APU's."""
    return Device(
        gpu_index=gpu.index,
        mask_entry=str(position),
        # Under a name of its own, so that partitioning a card opens a new series.
        name=gpu.name if parts == 1 else f"{gpu.name} (1/{parts})",
        memory_bytes=int(properties.get("memory_bytes", 0)) or gpu.memory_bytes,
        is_slice=parts > 1,
    )


def _sensors(gpus: list[Gpu], cards: list[Path], monitors: list[Path]) -> list[Sensor]:
    has_two_dies = [read_text(card / "device") in TWO_DIE_CARDS for card in cards]
    reports = [read_power_w(monitor) is not None for monitor in monitors]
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
            has_doubtful_counter=True,
            includes_cpu=read_text(card / "device") in APUS or read_text(monitor / "in1_label") == "vddnb",
            power_limit_w=gpus[index].power_limit_w,
        )
        sensors.append(AmdSensor(info, monitor, energy_counter(card.name) if info.has_power else None))
    return sensors


def _is_amdgpu(card: Path) -> bool:
    """A server's old ATI display chip has the same vendor, and a driver that ROCm cannot use."""
    return read_text(card / "vendor") == "0x1002" and (card / "driver").resolve().name != "radeon"


def find_gpus(sysfs: Path, environment: Mapping[str, str]) -> GpuSet:
    links = filter(_is_amdgpu, sysfs.glob("class/drm/card*/device"))
    cards = sorted({link.resolve() for link in links}, key=lambda card: (card.name, card))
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
    in_rocm_order = nodes if has_topology else [(card.name, {}) for card in cards]
    ours = Counter(address for address, _ in in_rocm_order)
    devices = []
    for position, (address, properties) in enumerate(in_rocm_order):
        if gpu := by_address.get(address):
            parts = _partitions(cards[gpu.index]) or ours[address]
            devices.append(_device(position, gpu, properties, parts))
    masks = rocm_masks(environment)
    for mask in masks.values():
        devices = visible_to_rocm(devices, gpus, mask)

    def processes(gpu_index: int) -> set[int]:
        ids = [properties["gpu_id"] for address, properties in nodes if address == cards[gpu_index].name]
        usage = (path for gpu_id in ids for path in sysfs.glob(f"class/kfd/kfd/proc/*/vram_{gpu_id}"))
        return {int(path.parent.name) for path in usage if read_number(path)}

    hidden_by = " with ".join(f"{name}={mask}" for name, mask in masks.items()) or "ROCm's device list"
    problem = (
        f"{hidden_by} leaves no device of the {len(gpus)} GPU(s). "
        "Mend the masks, or access to /dev/kfd and /dev/dri."
    )
    driver = read_text(sysfs / "module" / "amdgpu" / "version") or f"amdgpu of Linux {platform.release()}"
    gpu_of_node = {own["node"]: by_address[address].index for address, own in nodes if address in by_address}
    fabric = partial(find_fabric, sysfs, gpu_of_node, [card.name for card in cards])
    sensors = _sensors(gpus, cards, monitors)
    health: list[HealthProbe] = [AmdHealth(sysfs, *own) for own in zip(gpus, cards, monitors, strict=True)]
    return GpuSet(gpus, devices, sensors, driver, processes, None if devices else problem, fabric, health)
