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
    resources:
        turn=invocation.wait_for_turn,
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
        outputs.TABLES,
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


# Of the systems that have records, in one job: starting Matplotlib takes longer than a diagram does.
if invocation.drawings.stored_systems:

    rule diagrams:
        input:
            outputs.TABLES,
        output:
            outputs.diagram_files(invocation.drawings.stored_systems),
        log:
            ".wattmark/logs/diagrams.log",
        localrule: True
        conda:
            "../envs/base.yaml"
        params:
            jobs=invocation.jobs,
            invocation=invocation.id,
            systems=invocation.drawings.stored_systems,
        message:
            "Drawing the systems' topologies"
        shell:
            "{params.jobs} diagrams {params.invocation} {log:q} {params.systems:q}"

    ruleorder: diagrams > diagram


# Of a system that is new, whose name may be known only once this machine is probed.
rule diagram:
    input:
        outputs.TABLES,
    output:
        outputs.DIAGRAM,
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
            outputs.TABLES,
        output:
            files,
        log:
            f".wattmark/logs/draw-{name}.log",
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


rule poster:
    input:
        outputs.TABLES,
        invocation.figure_files,
        invocation.cover_inputs(outputs.POSTER),
    output:
        outputs.POSTER,
    log:
        ".wattmark/logs/poster.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    params:
        jobs=invocation.jobs,
        invocation=invocation.id,
    message:
        "Typesetting the poster"
    shell:
        "{params.jobs} poster {params.invocation} {log:q}"


rule report:
    input:
        outputs.TABLES,
        invocation.figure_files,
        invocation.cover_inputs(outputs.REPORT),
    output:
        outputs.REPORT,
    log:
        ".wattmark/logs/report.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    params:
        jobs=invocation.jobs,
        invocation=invocation.id,
    message:
        "Writing the report"
    shell:
        "{params.jobs} report {params.invocation} {log:q}"
