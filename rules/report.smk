rule manifest:
    input:
        invocation.manifest_inputs,
    output:
        ".wattmark/manifest.json",
    log:
        ".wattmark/logs/manifest.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    params:
        jobs=invocation.jobs,
        invocation=invocation.id,
    message:
        "Listing the records"
    shell:
        "{params.jobs} manifest {params.invocation} {log:q}"


rule tables:
    input:
        rules.manifest.output,
    output:
        wiring.TABLES,
    log:
        ".wattmark/logs/tables.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    params:
        jobs=invocation.jobs,
        invocation=invocation.id,
    message:
        "Writing the tables"
    shell:
        "{params.jobs} tables {params.invocation} {log:q}"


for kind, names, figures in invocation.figure_rules():

    rule:
        name:
            f"draw_{kind}"
        input:
            wiring.TABLES,
        output:
            expand("results/figures/{{workload}}-{figure}.{format}", figure=figures, format=wiring.FORMATS),
        log:
            ".wattmark/logs/draw-{workload}.log",
        wildcard_constraints:
            workload=names,
        localrule: True
        conda:
            "../envs/base.yaml"
        params:
            jobs=invocation.jobs,
            invocation=invocation.id,
        message:
            "Drawing {wildcards.workload}"
        shell:
            "{params.jobs} draw {params.invocation} {log:q} {wildcards.workload}"
