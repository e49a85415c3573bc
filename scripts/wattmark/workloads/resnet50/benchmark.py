"""The ResNet-50 worker: a port's steps, and the check of what they computed.

A port has `versions`, its `arithmetic`, and a `program` with `step`, `wait` and `replicas`.
One with ranks has `agreed` too, and gives the replicas to rank 0 alone.
"""

from wattmark.worker import driver
from wattmark.worker.driver import Job, Metric, Settings, metric
from wattmark.worker.engines import open_port
from wattmark.worker.pacing import Steps
from wattmark.worker.replicas import check_steps
from wattmark.workloads.resnet50 import checks, definition, reference


def run(settings: Settings) -> None:
    port = open_port(__name__, settings)
    driver.report_software(port.versions)
    steps = Steps(port.program.step, port.program.wait, agreed=getattr(port, "agreed", float))

    def check() -> str:
        if not (replicas := port.program.replicas()):
            return ""
        check_steps(replicas, steps.done)
        if settings["mode"] == "training":
            return checks.check_training(replicas, port.arithmetic.initial_weights)
        first_images = [definition.synthetic_batch(1, replica)[0][0] for replica in range(len(replicas))]
        references = [reference.inference_logits(image) for image in first_images]
        return checks.check_inference(replicas, references, settings["precision"])

    def metrics(steps_per_s: float) -> list[Metric]:
        return [metric("throughput", "images/s", settings["batch_size"] * settings["devices"] * steps_per_s)]

    # As in the 2020 study, a fixed number of steps has no warm-up but its `warmup_steps`.
    is_counted = settings.get("steps") and not settings.get("duration_s")
    job = Job(steps, check, metrics, warm_up_s=0 if is_counted else None)
    driver.measure(job, {"batch_size": settings["batch_size"]}, settings).report()
