"""Invented sysfs trees."""

import os
from pathlib import Path


def root():
    return Path(os.environ["WATTMARK_SYSFS"])


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")
    return folder


def rapl_zone(path, name, energy_uj=0, range_uj=262143328850):
    limits = {"max_energy_range_uj": range_uj} if range_uj else {}
    return write(root() / "class/powercap" / path, name=name, energy_uj=energy_uj, **limits)


def numa_nodes(*cpu_lists, far=21):
    for index, cpus in enumerate(cpu_lists):
        distances = " ".join(str(10 if other == index else far) for other in range(len(cpu_lists)))
        memory = f"Node {index} MemTotal:       196608000 kB"
        write(root() / f"devices/system/node/node{index}", cpulist=cpus, distance=distances, meminfo=memory)


def pci_device(parent, address, vendor="0x10b5", width=16, **files):
    """Its link is idling at the lowest speed."""
    link = {"current_link_width": width, "max_link_width": 16}
    link |= {"current_link_speed": "2.5 GT/s PCIe", "max_link_speed": "8.0 GT/s PCIe"}
    folder = write(parent / address, vendor=vendor, **link | files)
    if not (entry := write(root() / "bus/pci/devices") / address).exists():
        entry.symlink_to(folder)
    return folder


def amd_gpu(index, pci_id="0x66a1", rocm_position=None, below=None, **monitor):
    """Returns its hwmon folder. `below` is the PCI port that it is plugged into."""
    bus = 0x10 + index
    card = write((below or root() / "devices/pci") / f"0000:{bus:02x}:00.0", vendor="0x1002", device=pci_id)
    write(card, mem_info_vram_total=32 << 30, unique_id=f"{0xABC0 + index:016x}")
    link = write(root() / f"class/drm/card{index}") / "device"
    if not link.exists():
        link.symlink_to(card)
    nodes = root() / "class/kfd/kfd/topology/nodes"
    write(nodes / "0", properties="cpu_cores_count 64\nsimd_count 0")
    properties = f"simd_count 240\nlocation_id {bus << 8}\ndomain 0\ngfx_target_version 90006"
    write(
        nodes / str(1 + (index if rocm_position is None else rocm_position)),
        properties=properties,
        gpu_id=100 + index,
    )
    return write(card / f"hwmon/hwmon{index}", name="amdgpu", **monitor)


def amd_node(count, power_w=100, **monitor):
    return [amd_gpu(index, power1_average=power_w * 10**6, **monitor) for index in range(count)]
