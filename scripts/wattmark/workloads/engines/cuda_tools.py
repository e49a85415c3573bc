"""Which ptxas and libdevice TensorFlow's XLA compiles with."""

import os
from pathlib import Path

FLAG = "--xla_gpu_cuda_data_dir"


def prefer_those_of_pip(site_packages: Path) -> None:
    """XLA looks in /usr/local/cuda first, which may be too old for the GPU or, as CUDA 13, too new."""
    tools, flags = site_packages / "nvidia" / "cuda_nvcc", os.environ.get("XLA_FLAGS", "")
    if (tools / "bin" / "ptxas").exists() and FLAG not in flags:
        os.environ["XLA_FLAGS"] = f'{flags} {FLAG}="{tools}"'.strip()
