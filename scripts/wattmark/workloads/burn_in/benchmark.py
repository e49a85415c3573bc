"""The burn-in's worker. A port has `versions`, a `pacer`, a `check` and the `tested_bytes` of a device."""

from wattmark.worker import driver
from wattmark.worker.driver import Job, Metric, Settings, metric
from wattmark.worker.engines import open_port


def run(settings: Settings) -> None:
    port = open_port(__name__, settings)
    driver.report_software(port.versions)

    def metrics(steps_per_s: float) -> list[Metric]:
        flop_s = 2 * settings["size"] ** 3 * settings["devices"] * steps_per_s
        return [
            metric("throughput", "TFLOP/s", flop_s / 1e12),
            metric("memory_tested", "GB", port.tested_bytes / 1e9),
        ]

    driver.measure(Job(port.pacer, port.check, metrics), {}, settings).report()
