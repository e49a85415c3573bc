# Accepting a delivery of GPU nodes. docs/acceptance.md goes from here to the signed report.
#
# Set the partition and the nodes, copy the contract's figures into `accept`, and then:
#   wattmark run --profile slurm
#   wattmark accept
#
# It is sized for about 15 minutes on a node of eight GPUs.
effort: quick
repeats: 3

systems:
  delivery:
    slurm: {partition: gpu}
    each_node: true # the partition's nodes, or a host list such as gpu[01-48]

workloads:
  # All GPUs hot together, with every result compared. For a day's soak, raise duration_s.
  burn_in: {duration_s: 90}
  # Real work on 1, 2, 4 and all GPUs, which also tries the links between them.
  llm: {mode: training}
  # Each card by itself: its arithmetic and its memory.
  roofline: {each_gpu: true, precision: fp32, variant: [bandwidth, compute]}

# Without this section, the nodes are held only to each other.
# accept:
#   - {workload: llm, where: {mode: training, gpus: 8}, min: 480000, max_power_w: 6500}
#   - {workload: roofline, where: {variant: bandwidth}, min: 3000}
