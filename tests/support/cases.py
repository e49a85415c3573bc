"""Invented records of runs that hold many cases."""

from support.records import store_run
from wattmark.records.model import Metric
from wattmark.records.store import RECORD_FILE


def store_cases(system, workload, cases, repeats=3, **settings):
    """Each case is its params, its metrics as (name, unit, value), and more fields of its window."""
    for repeat in range(1, repeats + 1):
        run = store_run(system, 1, repeat, workload=workload, power_w=400, **settings)
        windows = [
            run.record.windows[0].model_copy(
                update={
                    "params": params,
                    "metrics": [
                        Metric(name=name, unit=unit, value=value * (1 + 0.01 * (repeat - 2)))
                        for name, unit, value in metrics
                    ],
                    **more,
                    **({"power": {}} if more.get("burst") else {}),
                }
            )
            for params, metrics, more in cases
        ]
        record = run.record.model_copy(update={"windows": windows})
        (run.folder / RECORD_FILE).write_text(record.model_dump_json(warnings=False))
