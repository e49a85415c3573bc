import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# In a clone the package is here; in an installation this folder does not exist.
sys.path.insert(0, str(Path(workflow.basedir, "scripts")))

from wattmark.workflow.invocation import Invocation

# Reads the config itself: `configfile:` would merge a user's study with the default one.
invocation = Invocation(workflow)

# Holds the plan and the receipts. It is .wattmark/jobs/1, unless another invocation is using that.
JOBS = invocation.folder

# Makes `wattmark` in a rule this very copy, in a conda environment too.
shell.prefix(invocation.shell_prefix)


include: "rules/measure.smk"
include: "rules/draw.smk"


# Measure what is missing, then draw everything. Exits non-zero if a run did not finish.
rule all:
    default_target: True
    input:
        invocation.due_sweeps,
        DRAWINGS,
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
        DRAWINGS,
    localrule: True
    message:
        "Done"


onstart:
    invocation.start()


onsuccess:
    invocation.close(jobs_succeeded=True, logs=log)


onerror:
    invocation.close(jobs_succeeded=False, logs=log)
