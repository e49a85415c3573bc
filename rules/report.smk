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


rule diagram:
    input:
        wiring.TABLES,
    output:
        wiring.DIAGRAM,
    log:
        ".wattmark/logs/diagram-{system}.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    params:
        jobs=invocation.jobs,
        invocation=invocation.id,
    message:
        "Drawing the topology of {wildcards.system}"
    shell:
        "{params.jobs} diagrams {params.invocation} {log:q} {wildcards.system:q}"


for name, files, arguments in invocation.figure_rules():

    rule:
        name:
            f"draw_{name}"
        input:
            wiring.TABLES,
        output:
            files,
        log:
            f".wattmark/logs/draw-{arguments[0]}.log",
        localrule: True
        conda:
            "../envs/base.yaml"
        params:
            jobs=invocation.jobs,
            invocation=invocation.id,
            arguments=arguments,
        message:
            "Drawing {params.arguments[0]}"
        shell:
            "{params.jobs} draw {params.invocation} {log:q} {params.arguments:q}"
