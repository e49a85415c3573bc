"""Whether this machine can be measured as a given system."""

from wattmark.errors import UserError
from wattmark.records.model import Node
from wattmark.runner.launch import MASK_VARIABLES
from wattmark.sensors.machine import Machine, probe
from wattmark.study import placement
from wattmark.study.config import System


def _unlike_gpus(node: Node) -> str:
    listing = ", ".join(f"{device.mask_entry} ({device.name})" for device in node.devices)
    return (
        f"{node.host} has unlike GPUs, which are no one system: {listing}. "
        f"Choose alike ones with {MASK_VARIABLES[node.gpus[0].vendor]}, in the shell or the system's `env`."
    )


def checked_machine(name: str, system: System, expects_gpus: bool = False) -> Machine:
    machine = probe(system.env, system.meter)
    if why := placement.mismatch(system, machine.node):
        raise UserError(f"{why}. Mend the `match` of {name}, or ask Slurm for the right nodes.")
    if not system.cpu_devices:
        if machine.gpu_problem:
            raise UserError(f"{machine.gpu_problem} To measure the CPU, give the system `cpu_devices: 1`.")
        if len({device.name for device in machine.node.devices}) > 1:
            raise UserError(_unlike_gpus(machine.node))
        if expects_gpus and not machine.node.devices:
            raise UserError(
                f"Slurm granted GPUs, and {machine.node.host} shows none. Check the driver there."
            )
    return machine
