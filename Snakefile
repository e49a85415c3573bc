import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# In a clone the package is here; in an installation this folder does not exist.
sys.path.insert(0, str(Path(workflow.basedir, "scripts")))

from wattmark.workflow import invocation as wiring, outputs

# Reads the config itself: `configfile:` would merge a user's study with the default one.
invocation = wiring.Invocation(workflow)


wildcard_constraints:
    invocation="[^/]+",
    system="[^/]+",
    repeat="[0-9]+",


include: "rules/containers.smk"
include: "rules/measure.smk"
include: "rules/report.smk"


# Measure what is missing, then draw everything. Exits non-zero if a run did not finish.
rule all:
    default_target: True
    input:
        invocation.receipts,
        outputs.TABLES,
        invocation.figure_files,
        rules.poster.output,
        rules.report.output,
    log:
        ".wattmark/logs/all.log",
    localrule: True
    conda:
        "envs/base.yaml"
    message:
        "Done"
    shell:
        "date > {log}"  # a job that always runs, so that the handlers below always do


# Redraw from whatever results exist.
rule figures:
    input:
        outputs.TABLES,
        invocation.figure_files,
        rules.poster.output,
        rules.report.output,
    localrule: True
    message:
        "Done"


onstart:
    invocation.start()


onsuccess:
    invocation.close(jobs_succeeded=True)


onerror:
    invocation.close(jobs_succeeded=False)
