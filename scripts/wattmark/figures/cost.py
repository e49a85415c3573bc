"""Throughput for the money, and the energy and its cost for a million of what a rate counts."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from wattmark.figures import style
from wattmark.figures.data import SETTING, SYSTEM, WINDOW, Data, Frame, by_system
from wattmark.figures.per_watt import SCOPE_MARKS, scope_note
from wattmark.figures.settings import by_setting, joined

TITLE = "cost"
MONEY, ENERGY = "per_price_share", "kwh_per_million"
MOST_SETTINGS = 4
_RANGES = [f"{name}{end}" for name in (MONEY, ENERGY, "cost_per_million") for end in ("", "_min", "_max")]
_NUMBERS = ["price", "gpus_priced", "electricity_price", *_RANGES]
_TEXTS = ["currency", "whole_node", "counted"]


def _costs(data: Data) -> Frame:
    table = data.table("cost", [*WINDOW, "metric", "notes", *_TEXTS, *_NUMBERS], _NUMBERS)
    ends = {f"{name}_{end}": table[name] for name in (MONEY, ENERGY) for end in ("min", "max")}
    table = table.fillna(ends)  # an imported table may give no range
    return data.measured.merge(table.rename(columns={"notes": "cost_notes"}))


def _fullest(rows: Frame, column: str) -> Frame:
    """Each system's fastest point on the most GPUs, since the price and the power are the whole node's."""
    known = rows[rows[column].notna()].sort_values(["devices", "median"])
    known = known.sort_values(
        "flags", key=lambda flags: ~flags.str.contains("loss_not_finite"), kind="stable"
    )
    return known.drop_duplicates([*SYSTEM, *SETTING], keep="last").sort_index()


def _money_text(row: Any) -> str:
    part = "" if row.whole_node == "true" else f"{row.devices}/{row.gpus_priced:.0f} of "
    return f"{style.number(row.per_price_share)} at {part}{row.price:,.0f} {row.currency}".strip()


def _energy_text(row: Any, mark: str) -> str:
    text = style.number(row.kwh_per_million) + mark
    if pd.isna(row.cost_per_million):
        return text
    return f"{text}, costing {style.number(row.cost_per_million)} {row.currency}".strip()


def _panel(axis: Axes, rows: Frame, column: str, scopes: set[str]) -> None:
    if rows.empty:
        lack = "no price" if column == MONEY else "no power"
        axis.text(0.5, 0.5, lack, transform=axis.transAxes, ha="center", color=style.GREY)
        axis.set(xticks=[], yticks=[])
        return
    points, first = list(rows.itertuples()), rows.iloc[0]
    if column == MONEY:
        texts = list(map(_money_text, points))
        axis.set_xlabel(f"{first['unit']} for each {first['currency'] or 'unit of money'} (higher is better)")
    else:
        texts = [
            _energy_text(row, SCOPE_MARKS.get(row.power_scope, "") * (len(scopes) > 1)) for row in points
        ]
        axis.set_xlabel(f"kWh for a million {first['counted']} (lower is better)")
    style.bars(
        axis, rows, list(map(style.bar_name, points)), texts, (column, f"{column}_min", f"{column}_max")
    )
    style.leave_room_for_text([axis], rows, f"{column}_max", 1.9)


def _reasons(rows: Frame) -> list[str]:
    return [f"{system['label'].iloc[0]}: {system['cost_notes'].iloc[-1]}" for system in by_system(rows)]


def _notes(rows: Frame, priced: Frame, powered: Frame) -> list[str]:
    notes = []
    if (priced["whole_node"] != "true").any():
        notes.append("A run on some of a node's GPUs is charged their share of its price.")
    if len(powered):
        notes.append(scope_note(set(powered["power_scope"])))
    for _, row in powered.dropna(subset="electricity_price")[:1].iterrows():
        notes.append(f"Electricity: {row['electricity_price']:g} {row['currency']}".strip() + " a kWh.")
    for lack, shown in (("price", priced), ("power", powered)):
        labels = rows[~rows["colour_index"].isin(shown["colour_index"])]["label"].unique()
        notes += [f"No {lack} for {'; '.join(labels)}; cost.csv says why."] * bool(len(labels))
    return notes


def draw(data: Data) -> style.Drawn:
    costs = _costs(data)
    chosen = {column: _fullest(costs, column) for column in (MONEY, ENERGY)}
    if not (columns := [column for column, rows in chosen.items() if len(rows)]):
        return style.empty(data, TITLE, _reasons(costs) or ["This needs a result that is a rate."])
    settings, notes = by_setting(joined(chosen.values()), MOST_SETTINGS)
    cells = [
        (name, column, panel[panel.index.isin(chosen[column].index)])
        for name, panel in settings.items()
        for column in columns
    ]
    rows = joined(settings.values())
    priced, powered = (rows[rows.index.isin(chosen[column].index)] for column in (MONEY, ENERGY))
    height_in = 1.1 + 0.4 * max(len(panel) for *_, panel in cells)
    figure, axes = style.panels(len(cells), 7, height_in, most_columns=len(columns))
    for axis, (name, column, panel) in zip(axes, cells, strict=True):
        _panel(axis, panel, column, set(powered["power_scope"]))
        axis.set_title(style.short(name, 60))
    return style.finish(figure, data, TITLE, rows, [*_notes(costs, priced, powered), *notes])
