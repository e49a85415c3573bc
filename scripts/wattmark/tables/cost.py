"""cost.csv."""

from wattmark.results.cost import Cost
from wattmark.study.config import Study
from wattmark.tables.measurements import POINT_COLUMNS, WHOLE_NODE_COLUMNS, Row, result_row, spread_cells

_RANGES = (
    "per_price",
    "per_price_share",
    "kwh_per_million",
    "cost_per_million",
    "joules_each",
    "cost_per_run",
)


def _with_range(column: str) -> tuple[str, str, str]:
    return column, f"{column}_min", f"{column}_max"


COST_COLUMNS = [
    *POINT_COLUMNS,
    *("median", "min", "max", "repeats", "price", "currency", "gpus_priced", "whole_node"),
    *_with_range("per_price"),
    *_with_range("per_price_share"),
    *("counted", "power_w", "power_scope", *_with_range("kwh_per_million")),
    *("electricity_price", *_with_range("cost_per_million")),
    *(
        "origin",
        "flags",
        "notes",
        "device_kind",
        "kind",
        "case",
        "in_study",
        "point",
        "window",
        "measured_at",
    ),
    *("rate_unit", *_with_range("joules_each"), "energy_j", *_with_range("cost_per_run")),
    *WHOLE_NODE_COLUMNS,
    "cost_scope",
    "nodes",
]


def cost_row(study: Study, cost: Cost) -> Row:
    row = result_row(cost.result) | {
        "price": cost.price,
        "currency": study.currency,
        "gpus_priced": cost.gpus_priced,
        "whole_node": cost.is_whole_node,
        "rate_unit": cost.rate_unit,
        "counted": cost.counted,
        "electricity_price": study.electricity_price,
        "notes": cost.notes,
        "cost_scope": cost.power.scope,
    }
    for column in _RANGES:
        row |= spread_cells(getattr(cost, column), *_with_range(column))
    return row
