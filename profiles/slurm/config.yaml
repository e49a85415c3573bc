# snakemake --profile profiles/slurm all, or: wattmark run --profile slurm
executor: slurm
# Enough for a fleet's nodes side by side. Any other system has one job at a time.
jobs: 500
local-cores: 4
# Receipts cross a network file system.
latency-wait: 60
# Works with or without an accounting database.
slurm-status-command: squeue
# Wattmark submits a pre-empted sweep again itself.
slurm-no-requeue: true
