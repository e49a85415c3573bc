from wattmark.workflow import snakemake_report

TABLES = "runs summary systems traces endurance links topology references cost gpus node_shares nodes".split()


# All that is drawn rests on this one list, even if another invocation is adding records.
rule list_records:
    input:
        invocation.plan_file,
        invocation.due_sweeps,
    output:
        f"{JOBS}/records.json",
    log:
        ".wattmark/logs/list-records.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    message:
        "Listing the records"
    shell:
        "wattmark list-records --output {output} --log {log}"


rule tables:
    input:
        records=invocation.if_outdated("tables", rules.list_records.output),
    output:
        expand("results/{table}.csv", table=TABLES),
    log:
        ".wattmark/logs/tables.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    message:
        "Writing the tables"
    shell:
        "wattmark tables --records {input.records} --log {log}"


# Only the records tell which figures there are, so the output is a list of the files in results/figures/.
rule draw_figures:
    input:
        records=invocation.if_outdated("figures", rules.list_records.output),
    output:
        ".wattmark/drawn/figures.json",
    log:
        ".wattmark/logs/figures.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    message:
        "Drawing the figures"
    shell:
        "wattmark figures --records {input.records} --log {log}"


rule poster:
    input:
        records=invocation.if_outdated("poster", rules.list_records.output),
    output:
        report("results/poster.pdf", caption="poster.rst", category="Overview", labels={"figure": "Poster"}),
    log:
        ".wattmark/logs/poster.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    message:
        "Typesetting the poster"
    shell:
        "wattmark poster --records {input.records} --log {log}"


rule report:
    input:
        rules.tables.output,
        rules.draw_figures.output,
        records=invocation.if_outdated("report", rules.list_records.output),
    output:
        report("results/report.html", caption="report.rst", category="Overview", labels={"figure": "Report"}),
    log:
        ".wattmark/logs/report.log",
    localrule: True
    conda:
        "../envs/base.yaml"
    message:
        "Writing the report"
    shell:
        "wattmark report --records {input.records} --log {log}"


DRAWINGS = [*rules.tables.output, *rules.draw_figures.output, *rules.poster.output, *rules.report.output]
if invocation.is_for_snakemakes_report:
    DRAWINGS += snakemake_report.figures(invocation.study, JOBS)
