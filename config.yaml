# Every key is optional. As it stands, this measures the machine that it is on.
effort: quick # quick: minutes. full: the 2020 study's protocol
repeats: 3

# engine: jax # or pytorch; the default is tensorflow, or jax on GPUs that TensorFlow cannot use
#
# workloads: # when given, only these run; a list is an axis of the sweep
#   resnet50: {batch_size: [64, auto], precision: [fp32, fp16], xla: [false, true]}
#   llm: {model: 8b, mode: decode, batch_size: [1, 8, 64]}
#   linpack: {recipe: hpl, command: mpirun -np 4 xhpl}
#   my_solver: # see docs/applications.md
#     command: ./solver --gpus {devices} --cells {size}
#     sweep: {size: [1000, 4000]}
#     metrics:
#       speed: {pattern: 'rate: (\S+)', unit: cells/s}
#
# systems:
#   v100:
#     label: Tesla V100, NVLink
#     match: {gpu: V100}
#     gpus: [1, 2, 4, 8]
#     container: docker://tensorflow/tensorflow:2.22.0-gpu
#     slurm: {partition: gpu, gpu_type: v100}
