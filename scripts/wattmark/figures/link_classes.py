"""The classes that the measured links fall into, and the links that are slow or narrow."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes

from wattmark.figures import style
from wattmark.figures.data import Data, Frame
from wattmark.figures.link_data import (
    ALARM,
    PATHS,
    SystemLinks,
    end_order,
    nothing_to_show,
    size_name,
    systems_of,
)

TITLE = "link classes"
MOST_CLASSES = 12
MOST_FINDINGS = 8
MOST_NAMED_LINKS = 8
CLASS_IN, LINE_IN = 0.42, 0.14


def _members(links: Frame) -> str:
    """A pair of GPUs is named once if both of its directions are here."""
    ours = set(zip(links["source"], links["target"], strict=True))
    names = [
        f"{source}\N{EN DASH}{target}"
        if (target, source) in ours
        else f"{source}\N{RIGHTWARDS ARROW}{target}"
        for source, target in sorted(ours, key=lambda link: [*map(end_order, link)])
        if (target, source) not in ours or end_order(source) < end_order(target)
    ]
    if links["path"].iloc[0] == PATHS[0]:
        return (
            ", ".join(names).replace("gpu", "") if len(names) <= MOST_NAMED_LINKS else f"{len(names)} pairs"
        )
    return ", ".join(names) if len(names) <= 2 else f"{len(names)} links"


def _classes(system: SystemLinks) -> Frame:
    rows = []
    for path in PATHS:
        for number, links in system.links[system.links["path"] == path].groupby("link_class"):
            kinds = textwrap.shorten("; ".join(dict.fromkeys(links["link_kind"])), 48, placeholder=" ...")
            how = "staged" if links["flags"].str.contains("staged").all() else links["method"].iloc[0]
            median = links["class_median"].iloc[0]
            rows.append(
                {
                    "name": f"{path}, class {number:.0f} ({how})\n{kinds}",
                    "text": f"{style.number(median)}\n{_members(links)}",
                    "median": median,
                    "min": links["median"].min(),
                    "max": links["median"].max(),
                    "flags": "".join(links["flags"]),
                    "colour_index": system.rows["colour_index"].iloc[0],
                }
            )
    return Frame(rows)


def _findings(system: SystemLinks) -> list[str]:
    worst_first = system.links.assign(share=system.links["median"] / system.links["kind_median"]).sort_values(
        "share"
    )
    found = list(dict.fromkeys(filter(None, [*system.links["wiring_fault"], *worst_first["finding"]])))
    if len(found) > MOST_FINDINGS:
        found[MOST_FINDINGS:] = [f"And {len(found) - MOST_FINDINGS} more in links.csv."]
    return [line for finding in found for line in textwrap.wrap(finding, 110)]


def _panel(axis: Axes, system: SystemLinks, most_rows: int) -> None:
    classes, findings = _classes(system), _findings(system)
    shown = classes[:MOST_CLASSES]
    style.bars(axis, shown, list(shown["name"]), list(shown["text"]))
    axis.set(xlim=(0, 2 * shown["max"].max()), ylim=(most_rows - 0.4, -0.6), xlabel="GB/s")
    axis.set_title(f"{style.short(system.label, 50)}, {size_name(system.size_bytes)}")
    measured = system.measured("bandwidth").query("mode == 'one_way'")
    ends = set(measured["source"]) | set(measured["target"])
    gpu_count = int(system.links["devices"].max())
    is_peers_only = "imported_from" in measured["params"].iloc[0]  # another tool may leave the host out
    host_count = max(sum(not end.startswith("gpu") for end in ends), not is_peers_only)
    judged, link_count = (system.links["slow"] != "").sum(), gpu_count * (gpu_count - 1 + 2 * host_count)
    lines = findings or [
        f"No link was found slow for its kind, or narrow: {judged} of {link_count} were judged."
    ]
    if judged < link_count:
        lines += [
            "A verdict needs a number by `mapped` or `explicit`, and other links of a known, like kind."
        ]
    lines += [f"{len(classes) - len(shown)} more class(es) are in links.csv."] * (len(classes) > len(shown))
    axis.annotate(
        "\n".join(lines),
        (0, 0),
        (-170, -36),
        "axes fraction",
        "offset points",
        va="top",
        fontsize=8,
        color=ALARM if findings else style.GREY,
    )


def draw(data: Data) -> style.Drawn:
    systems = [system for system in systems_of(data) if len(system.links)]
    if not systems:
        return nothing_to_show(data, TITLE, "No run has mapped the links with `mapped` or `explicit`.")
    most_rows = min(max(len(_classes(system)) for system in systems), MOST_CLASSES)
    most_lines = 2 + max(len(_findings(system)) for system in systems)
    figure, axes = style.panels(
        len(systems), 9, 1 + CLASS_IN * most_rows + LINE_IN * most_lines, most_columns=2
    )
    for axis, system in zip(axes, systems, strict=True):
        _panel(axis, system, most_rows)
    keys = ["system", "point", "source", "target"]
    judged = [
        system.measured("bandwidth")
        .query("mode == 'one_way' and transfer_bytes == transfer_bytes.max()")
        .merge(system.links[[*keys, "method"]].rename(columns={"method": "variant"}))
        for system in systems
    ]
    note = "Classes come from one-way measurements alone. A bar is their median, and its line spans them."
    style.finish(figure, data, TITLE, pd.concat(judged), [note])
    return style.Drawn(figure, pd.concat(system.links for system in systems))
