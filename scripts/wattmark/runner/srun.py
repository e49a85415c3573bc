"""How `srun` is called inside an allocation, by Wattmark and by a user's program."""


def one_task_on_each(hosts: list[str], *flags: str) -> list[str]:
    """Each task may use all of its node's CPUs and GPUs, and holds none of them against another step."""
    where = [f"--nodelist={','.join(hosts)}", f"--nodes={len(hosts)}", f"--ntasks={len(hosts)}"]
    return ["srun", *where, "--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL", *flags]


def launcher_variables(hosts: list[str], cores: int, gpus: int | None, on_terminal: bool) -> dict[str, str]:
    """For a program's own `srun` or `mpirun`. Snakemake's executor drops those that describe the allocation.

    `gpus` is the count on each node, if that is fewer than the node has.
    """
    count, slots = str(len(hosts)), f"{cores}(x{len(hosts)})"
    return {
        **dict.fromkeys(("SLURM_JOB_NODELIST", "SLURM_NODELIST"), ",".join(hosts)),
        **dict.fromkeys(("SLURM_JOB_NUM_NODES", "SLURM_NNODES"), count),
        **dict.fromkeys(("SLURM_JOB_CPUS_PER_NODE", "SLURM_TASKS_PER_NODE"), slots),
        "SLURM_OVERLAP": "1",  # with the agents' step
        "SLURM_KILL_BAD_EXIT": "1",  # or the other ranks would wait for a dead one until the time limit
        **({"SLURM_GRES": f"gpu:{gpus}"} if gpus else {}),  # srun replaces our mask with the step's GPUs
        **({"SLURM_UNBUFFEREDIO": "1"} if on_terminal else {}),
    }
