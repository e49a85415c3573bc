# Snakemake deletes a rule's outputs, so records and images are no rule's. Each job leaves an empty receipt.


wildcard_constraints:
    system="[^/]+(/[^/]+)?",  # a node of a fleet is SYSTEM/NODE
    repeat="[0-9]+",
    nodes="[0-9]+",


# On the submitting host, since compute nodes may be offline.
rule pull_image:
    output:
        touch(f"{JOBS}/pulled/{{image}}"),
    log:
        ".wattmark/logs/pull/{image}.log",
    priority: 1_000_000
    localrule: True
    conda:
        "../envs/base.yaml"
    resources:
        host=1,
    params:
        system=invocation.system_to_pull_for,
    shell:
        "wattmark pull --system {params.system} --image={wildcards.image} --log {log}"


# A job is one sweep: one repeat of all of a workload's points on one system.
rule measure:
    input:
        invocation.images_to_pull,
    output:
        touch(f"{JOBS}/here/{{system}}/{{workload}}/{{repeat}}"),
    log:
        ".wattmark/logs/measure/{system}/{workload}-{repeat}.log",
    priority: invocation.priority
    localrule: True
    conda:
        invocation.conda_env
    resources:
        host=1,
    message:
        "Sweep {wildcards.repeat} of {wildcards.workload} on {wildcards.system}"
    shell:
        "wattmark measure --system {wildcards.system} --workload {wildcards.workload}"
        " --repeat {wildcards.repeat} --log {log}"


rule measure_on_slurm:
    input:
        invocation.images_to_pull,
    output:
        touch(f"{JOBS}/slurm/{{system}}/{{workload}}/{{repeat}}"),
    log:
        ".wattmark/logs/measure/{system}/{workload}-{repeat}.log",
    priority: invocation.priority
    retries: invocation.further_allocations
    conda:
        invocation.conda_env
    resources:
        **invocation.slurm_resources(),
        nodes=1,
        cpus_per_task=-1,  # no number, so that the worker is not bound to that many cores
    shell:
        "wattmark measure --system {wildcards.system} --workload {wildcards.workload}"
        " --repeat {wildcards.repeat} --log {log}"


# With the resource `mpi` the executor starts the job once, on its first node, and leaves `srun` to it.
rule measure_on_nodes:
    input:
        invocation.images_to_pull,
    output:
        touch(f"{JOBS}/slurm/{{system}}/{{workload}}/{{repeat}}-on-{{nodes}}"),
    log:
        ".wattmark/logs/measure/{system}/{workload}-{repeat}-on-{nodes}.log",
    priority: invocation.priority
    retries: invocation.further_allocations
    conda:
        invocation.conda_env
    resources:
        **invocation.slurm_resources(),
        mpi="srun",
        nodes=invocation.node_count,
        tasks=invocation.task_count,
        tasks_per_gpu=0,  # or the executor would ask for that many tasks on each GPU
        cpus_per_task=-1,
    shell:
        "wattmark measure --system {wildcards.system} --workload {wildcards.workload}"
        " --repeat {wildcards.repeat} --nodes {wildcards.nodes} --log {log}"
