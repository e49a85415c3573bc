"""Between Snakemake and the rest: the plan of an invocation, its jobs, and what the user is told."""
