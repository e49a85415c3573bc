# On the submitting host, since compute nodes may be offline.
rule pull_image:
    output:
        touch(wiring.PULL_RECEIPT),
    log:
        ".wattmark/logs/{invocation}/pull-{image}.log",
    priority: 1_000_000
    localrule: True
    conda:
        "../envs/base.yaml"
    resources:
        host=1,
    params:
        jobs=invocation.jobs,
    shell:
        "{params.jobs} pull {wildcards.invocation} {log:q} {wildcards.image}"
