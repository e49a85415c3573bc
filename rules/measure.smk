# A job is one sweep: one repeat of all of a workload's points on one system.
rule sweep:
    input:
        invocation.images,
    output:
        touch(wiring.SWEEP_RECEIPTS["here"]),
    log:
        ".wattmark/logs/{invocation}/sweep-{system}-{workload}-{repeat}.log",
    priority: invocation.priority
    localrule: True
    conda:
        invocation.conda_env
    resources:
        host=1,
    params:
        jobs=invocation.jobs,
    message:
        "Sweep {wildcards.repeat} of {wildcards.workload} on {wildcards.system}"
    shell:
        "{params.jobs} sweep {wildcards.invocation} {log:q} {wildcards.system} {wildcards.workload} {wildcards.repeat}"


rule sweep_on_slurm:
    input:
        invocation.images,
    output:
        touch(wiring.SWEEP_RECEIPTS["slurm"]),
    log:
        ".wattmark/logs/{invocation}/sweep-{system}-{workload}-{repeat}.log",
    priority: invocation.priority
    retries: invocation.slurm_retries
    conda:
        invocation.conda_env
    resources:
        **invocation.slurm_resources(),
        nodes=1,
        cpus_per_task=-1,  # no number, so that the worker is not bound to that many cores
    params:
        jobs=invocation.jobs,
    shell:
        "{params.jobs} sweep {wildcards.invocation} {log:q} {wildcards.system} {wildcards.workload} {wildcards.repeat}"
