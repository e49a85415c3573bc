"""Which figures the poster wants, most wanted first."""

from collections import Counter

from wattmark.analysis.spreadsheet import read_table
from wattmark.publishing.catalogue import Plate

# With the systems' diagrams, these are the seven panels of the 2020 poster.
FIRST = [
    *(("resnet50", name) for name in ("scaling", "efficiency", "precision", "per_watt")),
    *(("detonation", name) for name in ("kernel_times", "time_to_solution")),
]
# What a workload is best known by, where that is not its first figure.
LEADING = {"detonation": "temperature", "interconnect": "link_classes"}
ALWAYS_WANTED = ("cost", "each_gpu", "endurance")  # the config asked for them by name


def is_on_one_count(plate: Plate) -> bool:
    return len({row["devices"] for row in read_table(plate.file("csv"))}) == 1


def wanted(plates: list[Plate]) -> list[Plate]:
    """The 2020 poster's panels, then a figure of each workload in turn, and traces last."""
    shown = {(plate.subject, plate.name): plate for plate in plates if plate.has_content}
    for (workload, name), plate in list(shown.items()):
        # On one count of devices, the figure by precision has the same bars.
        if name == "scaling" and (workload, "precision") in shown and is_on_one_count(plate):
            del shown[workload, name]
    first = [shown.pop(key) for key in FIRST if key in shown]
    turns: Counter[str] = Counter(plate.subject for plate in first if plate.subject not in LEADING)
    ranks = {}
    for plate in sorted(shown.values(), key=lambda plate: plate.name != LEADING.get(plate.subject)):
        ranks[plate] = (plate.name == "trace", 0 if plate.name in ALWAYS_WANTED else turns[plate.subject])
        turns[plate.subject] += 1
    return [*first, *sorted(shown.values(), key=ranks.__getitem__)]
