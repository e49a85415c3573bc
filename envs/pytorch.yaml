# For --sdm conda: sweeps with native PyTorch workers, on NVIDIA GPUs or a CPU.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - matplotlib==3.11.2
      - numpy==2.4.6
      - nvidia-ml-py==13.620.70
      - pandas==3.1.2
      - psutil==7.2.2
      - pydantic==2.14.4
      - PyYAML==6.0.5
      - tabulate==0.10.0
      - torch==2.11.0
