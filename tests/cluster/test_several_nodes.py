"""Jobs on several nodes of a real Slurm, whose second node's clocks are eleven days ahead."""

from pathlib import Path

import pytest

from support import sysfs
from support.cluster import RUN_ON_SLURM
from support.needs import need_programs

pytestmark = pytest.mark.slow
MPIRUN = "mpirun --allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1"
MELT = """\
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 1000
"""


@pytest.fixture
def cluster(slurm_cluster):
    """Its nodes draw 300 W and 500 W."""
    cluster = slurm_cluster(2, clock_offsets_s={"node2": 10**6})
    for node, power_w in (("node1", 150), ("node2", 250)):
        with cluster.sysfs_of(node):
            sysfs.amd_node(2, power_w)
    return cluster


def test_an_mpi_program_from_config_to_scaling_figure(folder, cluster):
    need_programs("lmp", "mpirun")
    Path("in.lj").write_text(MELT)
    script = f"{MPIRUN} -np {{devices}} --map-by ppr:{{devices_per_node}}:node lmp -in in.lj -log none"
    folder.configure(
        repeats=1,
        workloads={"melt": {"recipe": "lammps", "command": script}},
        systems={"mi50": {"slurm": {}, "nodes": [1, 2]}},
    )
    print(folder.wattmark(*RUN_ON_SLURM))
    print(Path("results/runs.csv").read_text(), Path("results/node_shares.csv").read_text())
