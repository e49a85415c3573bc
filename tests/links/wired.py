"""Nodes of eight GPUs, described to NVML and sysfs: the 2020 study's four, an MI250X node, and an NVSwitch one.

The poster gives the GPUs and their links. The PCIe trees and all rates are invented. Each description
returns the GB/s that a kernel gets between two GPUs, or None where there is no peer access.
"""

import shutil
from itertools import permutations

from support import sysfs
from support.nvml import FakeGpu, FakeNvml

CUBE_MESH = {
    **dict.fromkeys([(0, 3), (0, 4), (1, 2), (1, 5), (2, 3), (4, 7), (5, 6), (6, 7)], 2),
    **dict.fromkeys([(0, 1), (0, 2), (1, 3), (2, 6), (3, 7), (4, 5), (4, 6), (5, 7)], 1),
}
MI250X_LANES = {
    **dict.fromkeys([(0, 1), (2, 3), (4, 5), (6, 7)], 4),
    **dict.fromkeys([(0, 6), (2, 4)], 2),
    **dict.fromkeys([(0, 2), (1, 3), (1, 5), (3, 7), (4, 6), (5, 7)], 1),
}
MI50_RINGS = dict.fromkeys([(0, 1), (1, 2), (2, 3), (0, 3), (4, 5), (5, 6), (6, 7), (4, 7)], 1)


def lanes(wiring, first, second):
    return wiring.get((min(first, second), max(first, second)), 0)


def address(index):
    return f"0000:{0x10 + index:02x}:00.0"


def bus_id(index):
    return f"0000{address(index)}".upper()


def _begin(*cpu_lists, far=21):
    shutil.rmtree(sysfs.root(), ignore_errors=True)
    sysfs.numa_nodes(*cpu_lists, far=far)


def switch(port, bus, slot, vendor="0x10b5"):
    upstream = sysfs.pci_device(port, f"0000:{bus:02x}:00.0", vendor)
    return sysfs.pci_device(upstream, f"0000:{bus + 1:02x}:{slot:02x}.0", vendor)


def _slot(index, per_switch):
    """Four GPUs on each socket's host bridge, with a root port for each switch."""
    bus, group = 0x80 * (index // 4), index // (per_switch or 1)
    port = sysfs.pci_device(
        sysfs.root() / f"devices/pci0000:{bus:02x}", f"0000:{bus:02x}:{group:02x}.0", "0x8086"
    )
    return switch(port, 0x30 + 2 * group, index) if per_switch else port


def nvidia(monkeypatch, name, per_switch, rate_gb_s, nvlinks=lambda index: [], count=8):
    _begin("0-19,40-59", "20-39,60-79")
    gpus = []
    for index in range(count):
        sysfs.pci_device(_slot(index, per_switch), address(index), "0x10de", numa_node=index // 4)
        peers = [bus_id(other) for other in range(count) if rate_gb_s(index, other)]
        gpus.append(FakeGpu(50, name=name, bus_id=bus_id(index), nvlinks=nvlinks(index), peers=peers))
    FakeNvml(monkeypatch, gpus)
    return rate_gb_s


def gtx1080ti(monkeypatch):
    return nvidia(monkeypatch, "GeForce GTX 1080 Ti", 4, lambda a, b: 12.5 if a // 4 == b // 4 else None)


def rtx2080ti(monkeypatch):
    return nvidia(monkeypatch, "GeForce RTX 2080 Ti", 4, lambda a, b: None)


def v100(monkeypatch):
    def nvlinks(index):
        return [bus_id(other) for other in range(8) for _ in range(lanes(CUBE_MESH, index, other))]

    return nvidia(
        monkeypatch, "Tesla V100-SXM2-32GB", 2, lambda a, b: 24 * lanes(CUBE_MESH, a, b) or None, nvlinks
    )


def nvswitch(monkeypatch, down=0):
    """`down` of GPU 5's twelve links."""

    def nvlinks(index):
        return [None if index == 5 and link < down else "switch" for link in range(12)]

    return nvidia(monkeypatch, "A100-SXM4", 2, lambda *pair: 22 * (12 - down * (5 in pair)), nvlinks)


def one_gpu_vm(monkeypatch):
    shutil.rmtree(sysfs.root(), ignore_errors=True)
    FakeNvml(monkeypatch, [FakeGpu(50, name="H100", pcie_widths=(16, 16))])
    return lambda a, b: None


def _amd(monkeypatch, pci_id, numa_of, hive_of, wiring, lane_mb_s, host_type):
    FakeNvml(monkeypatch, [])
    nodes, first = sysfs.root() / "class/kfd/kfd/topology/nodes", max(numa_of) + 1
    for index in range(8):
        own_switch = switch(_slot(index, 0), 0x50 + 2 * index, 0, vendor="0x1002")
        sysfs.amd_gpu(index, pci_id, rocm_position=first - 1 + index, below=own_switch, power1_average=10**8)
        sysfs.pci_device(own_switch, address(index), "0x1002", numa_node=numa_of[index])
        with (nodes / f"{first + index}/properties").open("a") as properties:
            properties.write(f"hive_id {hive_of[index]}\np2p_links_count 0\n")
        sysfs.write(nodes / str(numa_of[index]), properties="cpu_cores_count 32\nsimd_count 0")
        host_link = f"type {host_type}\nnode_to {numa_of[index]}\nweight 20"
        sysfs.write(nodes / f"{first + index}/io_links/{index}", properties=host_link)
    for index, other in permutations(range(8), 2):
        if hive_of[index] == hive_of[other]:
            count = lanes(wiring, index, other)
            link = f"type 11\nnode_to {first + other}\nweight {15 if count else 30}\n"
            link += f"min_bandwidth {lane_mb_s * bool(count)}\nmax_bandwidth {lane_mb_s * count}"
            sysfs.write(nodes / f"{first + index}/io_links/{other}", properties=link)


def mi50(monkeypatch):
    _begin("0-63", "64-127", far=32)
    _amd(monkeypatch, "0x66a1", [0] * 4 + [1] * 4, [0xA1] * 4 + [0xB2] * 4, MI50_RINGS, 0, host_type=2)
    return lambda a, b: None if a // 4 != b // 4 else 33 if lanes(MI50_RINGS, a, b) else 30


def mi250x(monkeypatch):
    _begin("0-15", "16-31", "32-47", "48-63", far=12)
    _amd(monkeypatch, "0x7408", [3, 3, 1, 1, 0, 0, 2, 2], [7] * 8, MI250X_LANES, 50_000, host_type=11)
    return lambda a, b: 38 * (lanes(MI250X_LANES, a, b) or 0.95)


SYSTEMS = (gtx1080ti, rtx2080ti, v100, mi50, mi250x, nvswitch)
