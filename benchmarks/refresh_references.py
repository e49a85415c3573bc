"""Puts a study's workloads in the H100 reference: python benchmarks/refresh_references.py RESULTS [SYSTEM]"""

import argparse
from pathlib import Path

from wattmark import __version__
from wattmark.study.references import TABLE
from wattmark.tables.spreadsheet import read_table, write_table

NAME = "h100"


def is_wanted(row):
    """Sustained results. Bursts would make the table long, and links belong to a node and not to its GPU."""
    is_roof = row["variant"] == "bandwidth"  # a precision's roofline needs it, though it may be a burst
    is_sustained = (row["burst"] != "true" or is_roof) and "duration_s" not in row["params"]
    is_sound = row["median"] and row["origin"] == "measured" and "older_series" not in row["flags"]
    is_built_in = row["workload"] == row["kind"] != "interconnect"
    return (
        is_sustained
        and is_sound
        and is_built_in
        and row["in_study"] == "true"
        and row["other_card"] != "true"
    )


def refreshed(table, results, system=None):
    systems = [
        row
        for row in read_table(results / "systems.csv")
        if "H100" in row["gpus"] and system in (None, row["system"])
    ]
    if len(systems) != 1:
        raise SystemExit(f"{results} has {len(systems)} such H100 systems. Name one.")
    (chosen,) = systems
    rows = [
        row
        for row in read_table(results / "summary.csv")
        if row["system"] == chosen["system"] and is_wanted(row)
    ]
    if not rows:
        raise SystemExit(f"{chosen['system']} has no finished measurement in today's study.")
    credit = {
        "system": NAME,
        "label": chosen["gpus"].removeprefix("NVIDIA "),
        "source": f"Wattmark {__version__}, driver {chosen['driver']}",
        "credit": "Wattmark",
        "licence": "MIT",
        "notes": "",
    }
    ours = [row | credit | {"measured_at": row["measured_at"][:10]} for row in rows]
    measured = {(NAME, row["workload"]) for row in ours}
    return ours + [row for row in table if (row["system"], row["workload"]) not in measured]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("system", nargs="?")
    options = parser.parse_args()
    table = read_table(TABLE)
    rows = refreshed(table, options.results, options.system)
    write_table(TABLE, list(table[0]), rows)
    print(f"{sum(row['system'] == NAME for row in rows)} rows of the H100 in {TABLE}")
