"""The TensorFlow engine: MirroredStrategy, with NCCL (RCCL on AMD) between GPUs."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from wattmark.workloads.resnet50.checks import ReplicaState
from wattmark.workloads.resnet50.definition import LEARNING_RATE, MOMENTUM, synthetic_batch
from wattmark.workloads.resnet50.network import Tensor
from wattmark.workloads.resnet50.step import Arithmetic
from wattmark.workloads.worker import CannotRunError, wrong_device_count


def _strategy(settings: dict[str, Any]) -> Any:
    count, kind = settings["devices"], settings["device_kind"].upper()
    if kind == "CPU":
        tf.config.set_visible_devices([], "GPU")
        logical = [tf.config.LogicalDeviceConfiguration()] * count
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], logical)
    devices = [device.name for device in tf.config.list_logical_devices(kind)]
    if len(devices) != count:
        raise CannotRunError(wrong_device_count("TensorFlow", len(devices), settings))
    # One pack is the study's --gradient_repacking 1. NCCL does not run on CPUs.
    reduction = (
        tf.distribute.NcclAllReduce(num_packs=1) if kind == "GPU" else tf.distribute.ReductionToOneDevice()
    )
    return tf.distribute.MirroredStrategy(devices, cross_device_ops=reduction)


def _on_each_replica(value: Any) -> Any:
    """A variable that each replica updates alone, so that nothing but the all-reduce keeps them equal."""
    return tf.Variable(
        value,
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.ONLY_FIRST_REPLICA,
    )


def _read(variables: list[Any]) -> list[Tensor]:
    return [variable.read_value() for variable in variables]


class TensorFlowEngine:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.versions = {"tensorflow": tf.__version__, "keras": keras.__version__}
        tf.config.experimental.enable_tensor_float_32_execution(settings["precision"] == "tf32")
        self._strategy = _strategy(settings)
        with tf.device("CPU:0"):  # the model's own variables are only templates
            self.arithmetic = Arithmetic(settings["precision"], use_fused_op=not settings["xla"])
        training = settings["mode"] == "training"
        weights = self.arithmetic.initial_weights
        with self._strategy.scope():
            self._steps = _on_each_replica(np.int64(0))
            self._weights = [_on_each_replica(weight) for weight in weights]
            self._statistics = [_on_each_replica(value) for value in self.arithmetic.initial_statistics]
            self._velocities = [_on_each_replica(np.zeros_like(weight)) for weight in weights if training]
        self._batch = self._resident_batch(settings["batch_size"])
        self._output: Tensor = None

        def compiled(function: Any) -> Any:
            return tf.function(function, jit_compile=True, autograph=False) if settings["xla"] else function

        # XLA cannot compile strategy.run, so the all-reduce lies between two compiled halves.
        self._forward_and_backward = compiled(self._differentiate)
        self._update = compiled(self._apply)
        self._forward = compiled(self.arithmetic.logits)
        replica_step = self._train if training else self._infer
        self._step = tf.function(lambda batch: self._strategy.run(replica_step, batch), autograph=False)

    def _resident_batch(self, batch_size: int) -> Any:
        def on_device(context: Any) -> tuple[Tensor, Tensor]:
            replica = context.replica_id_in_sync_group
            images, labels = synthetic_batch(batch_size, replica)
            with tf.device(self._strategy.extended.worker_devices[replica]):
                # int32 tensors would stay in host memory.
                return tf.identity(tf.cast(images, self.arithmetic.compute_dtype)), tf.cast(labels, tf.int64)

        return self._strategy.experimental_distribute_values_from_function(on_device)

    def _differentiate(
        self, weights: list[Tensor], statistics: list[Tensor], images: Tensor, labels: Tensor
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(weights)
            loss, statistics = self.arithmetic.scaled_loss(weights, statistics, images, labels)
        return loss, statistics, tape.gradient(loss, weights)

    def _apply(self, summed: list[Tensor], statistics: list[Tensor], replica: int) -> None:
        """`replica` makes tf.function trace once for each, so that each captures its own variables."""
        gradients = self.arithmetic.gradients(
            summed, _read(self._weights), self._strategy.num_replicas_in_sync
        )
        for weight, velocity, gradient in zip(self._weights, self._velocities, gradients, strict=True):
            tf.raw_ops.ResourceApplyMomentum(
                var=weight.handle,
                accum=velocity.handle,
                lr=LEARNING_RATE,
                grad=gradient,
                momentum=MOMENTUM,
                use_nesterov=True,
            )
        for variable, value in zip(self._statistics, statistics, strict=True):
            variable.assign(value, read_value=False)

    def _train(self, images: Tensor, labels: Tensor) -> Tensor:
        weights, statistics = _read(self._weights), _read(self._statistics)
        labels = self.arithmetic.labels_at(self._steps.read_value(), labels)
        loss, statistics, gradients = self._forward_and_backward(weights, statistics, images, labels)
        context = tf.distribute.get_replica_context()
        if context.num_replicas_in_sync > 1:
            gradients = context.all_reduce(tf.distribute.ReduceOp.SUM, gradients)
        self._update(gradients, statistics, int(tf.get_static_value(context.replica_id_in_sync_group)))
        self._steps.assign_add(1)
        return loss / self.arithmetic.loss_scale

    def _infer(self, images: Tensor, labels: Tensor) -> Tensor:
        self._steps.assign_add(1)
        return self._forward(_read(self._weights), _read(self._statistics), images)

    def step(self) -> None:
        self._output = self._step(self._batch)

    def synchronise(self) -> None:
        tf.test.experimental.sync_devices()

    def replicas(self) -> list[ReplicaState]:
        def on(replica: int, value: Any) -> Any:
            return self._strategy.experimental_local_results(value)[replica].numpy()

        return [
            ReplicaState(
                steps=int(on(replica, self._steps)),
                output=on(replica, self._output),
                weights=[on(replica, weight) for weight in self._weights],
                statistics=[on(replica, statistic) for statistic in self._statistics],
            )
            for replica in range(self._strategy.num_replicas_in_sync)
        ]
