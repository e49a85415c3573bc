"""The workloads by name."""

from typing import Any

from wattmark.workloads.base import Workload
from wattmark.workloads.cifar10.spec import Cifar10
from wattmark.workloads.command import Command
from wattmark.workloads.detonation.spec import Detonation
from wattmark.workloads.interconnect.spec import Interconnect
from wattmark.workloads.kernels.physics_specs import Binning, Histogram, Kde, Rayleigh
from wattmark.workloads.kernels.roofline_spec import Roofline
from wattmark.workloads.matmul.spec import Matmul
from wattmark.workloads.resnet50.spec import ResNet50

BUILT_IN: dict[str, Workload[Any]] = {
    "resnet50": ResNet50(),
    "cifar10": Cifar10(),
    "matmul": Matmul(),
    "roofline": Roofline(),
    "detonation": Detonation(),
    "interconnect": Interconnect(),
    "kde": Kde(),
    "histogram": Histogram(),
    "rayleigh": Rayleigh(),
    "binning": Binning(),
}
COMMAND = Command()


def workload_named(name: str) -> Workload[Any]:
    """Any name that is not built in belongs to a program of the user's."""
    return BUILT_IN.get(name, COMMAND)
