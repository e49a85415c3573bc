"""Which rows share a panel: the same work, whatever engine ran it."""

import itertools
import json
from collections.abc import Iterable

import pandas as pd

from wattmark.figures.data import MOST_PANELS, Frame, by_system, precision_name, precision_rank
from wattmark.records.cases import case_text

WORK = ["mode", "precision", "variant", "case"]
WAY = ["engine", "xla"]
XLA_NAMES = {"true": "XLA", "false": "no XLA", "": "XLA not stated"}
Way = tuple[str, str]


def setting_name(engine: str, mode: str, precision: str, xla: str, variant: str, case: str = "") -> str:
    words = [mode, precision_name(precision, xla), engine, variant, case_text(json.loads(case or "{}"))]
    return ", ".join(filter(None, words))


def _spread(ways: list[Way], leads: list[Way]) -> list[Way]:
    """One of a system's ways for each panel: the most alike, but so that each is shown somewhere."""
    pairs = sorted(
        itertools.product(ways, leads), key=lambda pair: (pair[0][1] != pair[1][1], pair[0][0] != pair[1][0])
    )
    chosen: dict[Way, Way] = {}
    for way, lead in pairs:
        if way not in chosen.values():
            chosen.setdefault(lead, way)
    for way, lead in pairs:
        chosen.setdefault(lead, way)
    return [chosen[lead] for lead in leads]


def _named(rows: Frame, lead: Way, is_only_panel: bool) -> tuple[str, Frame]:
    """The title says what the panel's systems share, and the column `ran_with` says the rest."""
    mode, precision, variant, case = rows[WORK].iloc[0]
    engines_differ, xla_differs = (rows[column].nunique() > 1 for column in WAY)
    ran_with = [
        ", ".join([engine or "engine not stated"] * engines_differ + [XLA_NAMES[xla]] * xla_differs)
        if is_only_panel or (engine, xla) != lead
        else ""
        for engine, xla in zip(rows["engine"], rows["xla"], strict=True)
    ]
    engine = "" if is_only_panel and engines_differ else lead[0]
    xla = "" if is_only_panel and xla_differs else lead[1]
    name = setting_name(engine, mode, precision, xla, variant, case)
    return name + " (or as named)" * (any(ran_with) and not is_only_panel), rows.assign(ran_with=ran_with)


def _panels_of(work: Frame) -> list[tuple[str, Frame]]:
    """As many as any one system has ways. Every system is in each, once."""
    systems: list[dict[Way, Frame]] = [dict(list(system.groupby(WAY))) for system in by_system(work)]
    fullest = max(systems, key=len)
    leads = sorted(fullest, key=lambda way: way[::-1])
    columns = [[system[way] for way in _spread(list(system), leads)] for system in systems]
    panels = [
        _named(pd.concat(parts).sort_index(), lead, len(leads) == 1)
        for lead, parts in zip(leads, zip(*columns, strict=True), strict=True)
    ]
    names = [name for name, _ in panels]  # no XLA and an unknown XLA have one name
    return [
        (f"{name}, {XLA_NAMES[lead[1]]}" if names.count(name) > 1 else name, rows)
        for lead, (name, rows) in zip(leads, panels, strict=True)
    ]


def own(rows: Frame) -> Frame:
    return rows[rows["origin"] != "reference"]


def beside_own(rows: Frame, work: list[str]) -> Frame:
    """Without the references whose work the study has not done."""
    done = pd.MultiIndex.from_frame(rows[work]).isin(pd.MultiIndex.from_frame(own(rows)[work]))
    return rows[done] if done.any() else rows


def by_setting(rows: Frame, most: int = MOST_PANELS) -> tuple[dict[str, Frame], list[str]]:
    """Panels by name, so that none compares unlike work; and a note on those left out."""
    works = sorted(
        beside_own(rows, WORK).groupby(WORK),
        key=lambda group: (group[0][0] == "inference", precision_rank(group[0][1]), group[0]),
    )
    panels = dict(panel for _, work in works for panel in _panels_of(work))
    own_counts = {name: own(panel)["system"].nunique() for name, panel in panels.items()}
    widest = sorted(panels, key=own_counts.__getitem__, reverse=True)[:most]
    left_out = len(panels) - len(widest)
    notes = [f"{left_out} more setting(s) are in summary.csv."] * bool(left_out)
    return {name: panel for name, panel in panels.items() if name in widest}, notes


def joined(panels: Iterable[Frame]) -> Frame:
    """The rows drawn, each once, though a system with one way stands in several panels."""
    rows = pd.concat(panels)
    return rows[~rows.index.duplicated()]
