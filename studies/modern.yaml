# Today's NVIDIA and AMD nodes, on ResNet-50 in the vendors' TensorFlow images, and what explains it.
#
# To use it, keep the systems that you have, and set their `match` and `slurm`.
# If TensorFlow's image sees no GPU, build envs/worker.def in its place: docs/containers.md says why.
effort: full
repeats: 3
engine: tensorflow

workloads:
  resnet50:
    # Scaling, and images/s/W, on every GPU count.
    - {mode: training, precision: bf16, xla: true, batch_size: 256}
    # Precisions and XLA, on one GPU. AMD systems skip tf32.
    - {gpus: 1, mode: [training, inference], precision: [fp32, tf32, fp16, bf16], xla: [false, true], batch_size: 256}
    # Batch sizes, on one GPU.
    - {gpus: 1, mode: training, precision: bf16, xla: true, batch_size: [32, 64, 128, 512, auto]}
  matmul:
  # These run on the host, through CuPy.
  roofline:
  detonation:
  interconnect:

systems:
  a100:
    label: NVIDIA A100
    match: {gpu: A100}
    container: &nvidia_image docker://tensorflow/tensorflow:2.22.0-gpu
    slurm: {partition: gpu, gpu_type: a100}
  h100:
    label: NVIDIA H100
    match: {gpu: H100}
    container: *nvidia_image
    slurm: {partition: gpu, gpu_type: h100}
  mi250x:
    label: AMD Instinct MI250X (a GPU is one die)
    match: {gpu: MI250}
    # Choose the tag that suits your ROCm driver. The record holds the digest of what was pulled.
    container: &amd_image docker://rocm/tensorflow:latest
    slurm: {partition: gpu, gpu_type: mi250x}
  mi300x:
    label: AMD Instinct MI300X
    match: {gpu: MI300X}
    container: *amd_image
    slurm: {partition: gpu, gpu_type: mi300x}
