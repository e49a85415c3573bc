"""gpus.csv and nodes.csv."""

from collections.abc import Iterator
from dataclasses import replace

from wattmark.results.peers import PeerCheck
from wattmark.study.points import on_first_card
from wattmark.tables.measurements import POINT_COLUMNS, Row, case_cells, result_row

CARD_COLUMNS = [
    *POINT_COLUMNS,
    *("better", "gpu", "host", "pci_address", "uuid", "median", "min", "max", "repeats"),
    *("others_median", "change_percent", "verdict", "slow", "finding", "gpu_power_w", "flags"),
    *("origin", "device_kind", "kind", "case", "point", "group"),
]
NODE_COLUMNS = [*(name for name in CARD_COLUMNS if name not in ("gpu", "pci_address", "uuid")), "power_w"]


def peer_rows(check: PeerCheck) -> Iterator[Row]:
    """Every card's row names the first card's point."""
    result, metric = check.subject.result, check.subject.metric
    if result.card is not None:
        record = result.record.model_copy(update={"point": on_first_card(result.point)})
        result = replace(result, run=replace(result.run, record=record))
    shared = case_cells(result) | {
        "metric": metric.name,
        "unit": metric.unit.text,
        "better": metric.unit.better,
    }
    for each in check.verdicts:
        numbers = result_row(each.score.result, each.score.metric) if each.score else {"repeats": 0}
        yield (
            numbers
            | shared
            | vars(each.peer)
            | ({} if each.peer.gpu is None else {"device_ids": str(each.peer.gpu)})
            | {
                "series": each.score.result.series if each.score else shared["series"],
                "others_median": each.others_median,
                "change_percent": each.change_percent,
                "verdict": each.word,
                "slow": each.word == "slower",
                "finding": each.finding_with_cause,
                "group": each.group,
            }
        )
