"""node_shares.csv: each node's part in the runs on several."""

from collections.abc import Iterator

from wattmark.results.sample import Sample
from wattmark.tables.measurements import WHOLE_NODE_COLUMNS, Row, case_cells, flags_cell

SHARE_COLUMNS = [
    *("system", "series", "workload", "nodes", "devices", "case", "repeat", "host", "power_w", "power_scope"),
    *("gpu_power_w", "energy_j", "window_s", "idle_power_w", "clock_error_s", "flags", "notes"),
    *WHOLE_NODE_COLUMNS,
    *("point", "window", "record"),
]


def share_rows(sample: Sample) -> Iterator[Row]:
    if not (sample.window and sample.window.shares and (window_s := sample.window_s)):
        return
    shared = case_cells(sample) | {"repeat": sample.record.repeat, "record": str(sample.run.folder)}
    for member, share in zip(sample.record.nodes, sample.window.shares, strict=False):
        power = share.power
        yield shared | {
            "host": member.node.host,
            "power_w": power.node_w,
            "power_scope": power.scope,
            "gpu_power_w": power.gpus_in_use_w,
            "energy_j": power.node_w and power.node_w * window_s,
            "whole_node_power_w": power.whole_node_w,
            "whole_node_energy_j": power.whole_node_w and power.whole_node_w * window_s,
            "whole_node_meter": power.whole_node_meter if power.whole_node_w else None,
            "window_s": window_s,
            "idle_power_w": member.idle.node_w if member.idle else None,
            "clock_error_s": member.clock_error_s,
            "flags": flags_cell(frozenset(share.flags)),
            "notes": " ".join(power.notes),
        }
