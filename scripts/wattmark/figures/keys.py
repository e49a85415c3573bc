"""Panels of curves, and the key that says whose each curve is."""

from collections.abc import Callable
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from wattmark.figures import style
from wattmark.figures.data import Frame, batch_name, by_system
from wattmark.figures.settings import joined

Panels = dict[str, Frame]
Corner = Literal["upper left", "lower left"]
LINE_IN = 0.17
LONGEST_LINE = 84


def _engines_differ(settings: Panels) -> bool:
    return any(panel["ran_with"].any() for panel in settings.values())


def curve_panels(settings: Panels, height_in: float, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """With room under each for its key, if it will need one."""
    if not _engines_differ(settings):
        return style.panels(len(settings), 4.6, height_in, **sharing)
    most = max(len(by_system(panel)) for panel in settings.values())
    return style.panels(
        len(settings), 5.8, height_in + LINE_IN * most, 2 if len(settings) < 5 else 3, **sharing
    )


def _key_below(axis: Axes, rows: Frame, detail: Callable[[Frame], str]) -> None:
    systems, names = by_system(rows), []
    for system in systems:
        label, rest = system["label"].iloc[0], style.with_way(detail(system), system.iloc[0])
        between = ": " if len(label + rest) < LONGEST_LINE else ":\n"
        names.append(between.join(filter(None, [style.short(label, LONGEST_LINE), rest])))
    under_the_labels = ScaledTranslation(-0.4, -0.5, axis.figure.dpi_scale_trans)
    anchor = {"bbox_to_anchor": (0, 0), "bbox_transform": axis.transAxes + under_the_labels}
    axis.legend(
        list(map(style.handle, systems)), names, loc="upper left", fontsize=8, borderaxespad=0, **anchor
    )


def key(
    figure: Figure, axes: list[Axes], settings: Panels, detail: Callable[[Frame], str] = lambda _: ""
) -> None:
    """One legend at the side; or, where engines differ within a panel, one under each."""
    if _engines_differ(settings):
        for axis, panel in zip(axes, settings.values(), strict=True):
            _key_below(axis, panel, detail)
    else:
        rows = joined(settings.values())
        style.legend(figure, rows, list(map(detail, by_system(rows))))


def key_with_batches(figure: Figure, axes: list[Axes], settings: Panels, corner: Corner) -> None:
    """A system's batch size may differ from panel to panel."""
    if _engines_differ(settings):
        key(figure, axes, settings, batch_name)
        return
    key(figure, axes, settings)
    for axis, panel in zip(axes, settings.values(), strict=True):
        note_batches(axis, panel, corner)


def note_batches(axis: Axes, rows: Frame, corner: Corner) -> None:
    systems = by_system(rows)
    names = list(map(batch_name, systems))
    if len(set(names)) == 1:
        axis.set_title(", ".join(filter(None, [axis.get_title(), names[0]])))
    else:
        axis.legend(
            list(map(style.handle, systems)),
            [name or "batch not stated" for name in names],
            loc=corner,
            fontsize=7,
            ncols=1 + len(names) // 5,
            handlelength=1,
            columnspacing=1,
        )
