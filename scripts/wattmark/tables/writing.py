"""Writing every table."""

import logging
from collections.abc import Iterable
from pathlib import Path

from wattmark.results.cost import costs
from wattmark.results.links import links_of
from wattmark.results.results import Results
from wattmark.results.traces import endurance_traces
from wattmark.tables.cost import COST_COLUMNS, cost_row
from wattmark.tables.hardware import (
    LINK_COLUMNS,
    SYSTEM_COLUMNS,
    TOPOLOGY_COLUMNS,
    link_row,
    system_row,
    topology_rows,
)
from wattmark.tables.measurements import (
    REFERENCE_COLUMNS,
    RUN_COLUMNS,
    SUMMARY_COLUMNS,
    Row,
    result_rows,
    run_rows,
)
from wattmark.tables.node_shares import SHARE_COLUMNS, share_rows
from wattmark.tables.peers import CARD_COLUMNS, NODE_COLUMNS, peer_rows
from wattmark.tables.spreadsheet import write_table
from wattmark.tables.traces import TRACE_COLUMNS, trace_rows

log = logging.getLogger(__name__)


def write_tables(results: Results, folder: Path) -> None:
    """The tables keep the results that newer ones have replaced. Figures and findings leave those out."""
    for message in results.damaged:
        log.warning("%s", message)
    current = set(results.current)
    on_first_card = [result for result in results.all if result.card is None]
    links = links_of(on_first_card)
    held = endurance_traces(result for result in on_first_card if not result.is_on_logical_devices)
    summary = (row | {"current": each in current} for each in results.all for row in result_rows(each))
    axes = list(dict.fromkeys(axis for sample in results.samples for axis in sample.axes))
    tables: dict[str, tuple[list[str], Iterable[Row]]] = {
        "runs": (RUN_COLUMNS, (row for sample in results.samples for row in run_rows(sample))),
        "summary": (SUMMARY_COLUMNS, summary),
        "node_shares": (SHARE_COLUMNS, (row for sample in results.samples for row in share_rows(sample))),
        "systems": (SYSTEM_COLUMNS, map(system_row, results.systems)),
        "references": (REFERENCE_COLUMNS, (row for each in results.references for row in result_rows(each))),
        "cost": (
            COST_COLUMNS,
            (cost_row(results.study, cost) for cost in costs(results.study, on_first_card)),
        ),
        "gpus": (CARD_COLUMNS, (row for check in results.cards for row in peer_rows(check))),
        "nodes": (NODE_COLUMNS, (row for check in results.nodes for row in peer_rows(check))),
        "links": (LINK_COLUMNS, map(link_row, links)),
        "topology": (
            TOPOLOGY_COLUMNS,
            (row for each in results.systems for row in topology_rows(each, links)),
        ),
        "traces": (TRACE_COLUMNS, (row for traced in results.traces for row in trace_rows(traced))),
        "endurance": (TRACE_COLUMNS, (row for traced in held for row in trace_rows(traced))),
    }
    for name, (columns, rows) in tables.items():
        own = (
            [axis for axis in axes if axis not in columns]
            if "params" in columns and name != "references"
            else []
        )
        write_table(folder / f"{name}.csv", [*columns, *own], rows)
