"""The ResNet-50 worker: time the steps, then check what they computed."""

from typing import Any, Protocol

from wattmark.workloads import worker
from wattmark.workloads.resnet50 import checks, definition, reference
from wattmark.workloads.resnet50.training import Training


class Engine(Protocol):
    versions: dict[str, str]

    @property
    def arithmetic(self) -> Training: ...

    def step(self) -> None:
        """Enqueue one step on every device, without waiting for it."""

    def synchronise(self) -> None: ...

    def replicas(self) -> list[checks.ReplicaState]: ...


def start_engine(settings: dict[str, Any]) -> Engine:
    # An image has one of the two frameworks, so only that one is imported.
    if settings["engine"] == "jax":
        from wattmark.workloads.resnet50.engine_jax import JaxEngine

        return JaxEngine(settings)
    from wattmark.workloads.resnet50.engine_tensorflow import TensorFlowEngine

    return TensorFlowEngine(settings)


def run(settings: dict[str, Any]) -> None:
    engine = start_engine(settings)
    worker.report("software", versions=engine.versions)
    timed = worker.time_steps(engine.step, engine.synchronise, settings)

    replicas = engine.replicas()
    checks.check_steps(replicas, timed.steps_before + timed.steps)
    if settings["mode"] == "training":
        verdict = checks.check_training(replicas, engine.arithmetic.initial_weights)
    else:
        first_images = [definition.synthetic_batch(1, replica)[0][0] for replica in range(len(replicas))]
        references = [reference.inference_logits(image) for image in first_images]
        verdict = checks.check_inference(replicas, references, settings["precision"])

    images = timed.steps * settings["batch_size"] * settings["devices"]
    throughput = {"name": "throughput", "unit": "images/s", "value": images / (timed.end_s - timed.start_s)}
    timed.report([throughput], verdict, {"batch_size": settings["batch_size"]})
