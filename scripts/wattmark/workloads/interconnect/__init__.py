"""The links of a node: GPU to GPU, and NUMA node to GPU, by each way of moving data."""
