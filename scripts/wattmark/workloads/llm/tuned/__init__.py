"""The tuned path: Triton kernels, which compile for NVIDIA and AMD GPUs alike."""
