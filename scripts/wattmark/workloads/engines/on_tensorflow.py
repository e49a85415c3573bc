"""TensorFlow's devices, and MirroredStrategy with NCCL (RCCL on AMD) between GPUs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

from wattmark.workloads.engines import cuda_tools
from wattmark.workloads.worker import CannotRunError, wrong_device_count

Tensor = Any


def open_devices(settings: dict[str, Any]) -> list[str]:
    count, kind = settings["devices"], settings["device_kind"].upper()
    if kind == "CPU":
        tf.config.set_visible_devices([], "GPU")
        logical = [tf.config.LogicalDeviceConfiguration()] * count
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], logical)
    else:
        cuda_tools.prefer_those_of_pip(Path(tf.__file__).parents[1])
    devices = [device.name for device in tf.config.list_logical_devices(kind)]
    if len(devices) != count:
        raise CannotRunError(wrong_device_count("TensorFlow", len(devices), settings))
    return devices


def open_strategy(settings: dict[str, Any]) -> Any:
    devices = open_devices(settings)
    # One pack is the study's --gradient_repacking 1. NCCL does not run on CPUs.
    on_gpus = settings["device_kind"] == "gpu"
    reduction = tf.distribute.NcclAllReduce(num_packs=1) if on_gpus else tf.distribute.ReductionToOneDevice()
    return tf.distribute.MirroredStrategy(devices, cross_device_ops=reduction)


def use_precision(precision: str) -> None:
    tf.config.experimental.enable_tensor_float_32_execution(precision == "tf32")


def compiled(function: Any, xla: bool) -> Any:
    return tf.function(function, jit_compile=True, autograph=False) if xla else function


def synchronise() -> None:
    tf.test.experimental.sync_devices()


def on_each_replica(value: Any) -> Any:
    """A variable that each replica updates alone, so that nothing but the all-reduce keeps them equal."""
    return tf.Variable(
        value,
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
    )


def read(variables: list[Any]) -> list[Tensor]:
    return [variable.read_value() for variable in variables]


def this_replica() -> int:
    """As an argument it makes tf.function trace once for each, so that each captures its own variables."""
    return int(tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group))


def summed_over_replicas(gradients: list[Tensor]) -> list[Tensor]:
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return gradients
    return list(context.all_reduce(tf.distribute.ReduceOp.SUM, gradients))


def resident_batch(strategy: Any, batch_of: Callable[[int], tuple[Any, Any]], dtype: str) -> Any:
    def on_device(context: Any) -> tuple[Tensor, Tensor]:
        replica = context.replica_id_in_sync_group
        images, labels = batch_of(replica)
        with tf.device(strategy.extended.worker_devices[replica]):
            # int32 tensors would stay in host memory.
            return tf.identity(tf.cast(images, dtype)), tf.cast(labels, tf.int64)

    return strategy.experimental_distribute_values_from_function(on_device)


def held(strategy: Any, **values: Any) -> list[dict[str, Any]]:
    """Each replica's copy of these values and lists of values, on the host."""

    def on(replica: int) -> Any:
        return tf.nest.map_structure(
            lambda value: strategy.experimental_local_results(value)[replica].numpy(), values
        )

    return [on(replica) for replica in range(strategy.num_replicas_in_sync)]
