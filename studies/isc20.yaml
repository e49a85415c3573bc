# The protocol of K. Obenschain, D. Schwer and A. Sharma, "Initial assessment of the AMD MI50 GPGPUs for
# scientific and machine learning applications", poster, ISC High Performance 2020.
# Wattmark is independent of its authors.
#
# To use it, set benchmark_path, and each system's `match` and `slurm` to those of your nodes.
effort: full
repeats: 3
engine: tf_cnn_benchmarks

workloads:
  resnet50:
    # Scaling, and images/s/W, on 1 to 8 GPUs.
    - &protocol
      # Your clone of tensorflow/benchmarks, on the branch cnn_tf_v1.15_compatible.
      benchmark_path: ~/benchmarks
      mode: training
      precision: fp32
      xla: false
      steps: 500
    # fp16 and XLA, on one GPU.
    - <<: *protocol
      gpus: 1
      precision: [fp32, fp16]
      xla: [false, true]
  # The poster's other half, and the links that explain its scaling. The solver is ours, so its times are
  # not the poster's. These run on the host, through CuPy; before ROCm 7, give them `backend: opencl`.
  detonation: {precision: fp64, scaling: strong, physics_cells: 384x136}
  roofline: {precision: fp64}
  interconnect:

poster:
  # The panels of the 2020 poster. Put `overview` first to have that too.
  panels:
    - resnet50-scaling
    - resnet50-efficiency
    - resnet50-precision
    - resnet50-per_watt
    - detonation-kernel_times
    - detonation-time_to_solution

# The batches are the poster's: the largest power of two that fits each card.
systems:
  gtx1080ti:
    label: GTX 1080 Ti, PCIe
    match: {gpu: GTX 1080 Ti}
    gpus: &one_to_eight [1, 2, 3, 4, 5, 6, 7, 8]
    container: &nvidia_image docker://tensorflow/tensorflow:1.15.2-gpu-py3
    slurm: {partition: gpu, gpu_type: gtx1080ti}
    workloads: {resnet50: {batch_size: 64, warmup_steps: 5}}
  rtx2080ti:
    label: RTX 2080 Ti, no peer access
    match: {gpu: RTX 2080 Ti}
    gpus: *one_to_eight
    container: *nvidia_image
    slurm: {partition: gpu, gpu_type: rtx2080ti}
    workloads: {resnet50: {batch_size: 64, warmup_steps: 5}}
  v100:
    label: Tesla V100, NVLink
    match: {gpu: V100}
    gpus: *one_to_eight
    container: *nvidia_image
    slurm: {partition: gpu, gpu_type: v100}
    workloads: {resnet50: {batch_size: 256, warmup_steps: 5}}
  mi50:
    label: Instinct MI50, xGMI
    match: {gpu: MI50}
    gpus: *one_to_eight
    container: docker://rocm/tensorflow:rocm3.1-tf1.15-dev
    # As the study ran it. Before Apptainer 1.4, and in SingularityCE, this flag puts the host's ROCm libraries
    # in place of the image's. Remove the line to measure the image's own.
    container_flags: --rocm
    slurm: {partition: gpu, gpu_type: mi50}
    workloads: {resnet50: {batch_size: 256, warmup_steps: 100}}
