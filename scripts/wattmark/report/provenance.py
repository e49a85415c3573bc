"""Where the numbers came from: the systems, each series' hardware, software and originals, and the config."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from wattmark import host_lists
from wattmark.records.credentials import is_switch
from wattmark.records.secrets import HIDDEN, Secrets
from wattmark.records.store import IMPORTED_SERIES, Run
from wattmark.report.grid import Grid, Row, grid
from wattmark.results.grouping import grouped
from wattmark.results.results import Results
from wattmark.results.systems import cpu_settings, gpu_libraries, stated_hardware
from wattmark.study.config import Study
from wattmark.words import counted, gibibytes, joined, software_name
from wattmark.workloads.base import PROGRAM_VERSION


@dataclass(frozen=True)
class Account:
    """Of one series."""

    title: str
    facts: dict[str, str]
    software: Grid | None
    originals: Grid | None


def dates(runs: list[Run]) -> str:
    dated = (run.record for run in runs if not run.record.imported or run.record.imported.is_dated)
    days = sorted({f"{record.started_at:%Y-%m-%d}" for record in dated})
    return " to ".join(days[:1] + days[1:][-1:])


def _origins(runs: list[Run]) -> str:
    return ", ".join(
        f"{count:,} {name}" for name, count in Counter(run.record.origin for run in runs).items()
    )


def _hardware(runs: list[Run]) -> dict[str, str | None]:
    if not (node := next((run.record.node for run in reversed(runs) if run.record.node), None)):
        stated = stated_hardware(runs)
        return {name: stated.get(name.lower()) for name in ("CPU", "GPUs", "Driver")}
    cards = Counter(
        joined(gpu.name, gibibytes(gpu.memory_bytes), gpu.architecture)
        + (f", limited to {gpu.power_limit_w:.0f} W" if gpu.power_limit_w else "")
        for gpu in node.gpus
    )
    return {
        "CPU": joined(node.cpu_model, counted(node.cpu_cores, "core") if node.cpu_cores else ""),
        "CPU settings": cpu_settings(node),
        "Memory": gibibytes(node.memory_bytes),
        "GPUs": "; ".join(f"{count} \N{MULTIPLICATION SIGN} {card}" for card, count in cards.items()),
        "Driver": node.driver,
        "Kernel": node.kernel,
        "Sensors redirected to": node.sysfs_root,
    }


def _software(runs: list[Run]) -> Iterator[Row]:
    users = defaultdict(set)
    for record in (run.record for run in runs if run.record.software or run.record.environment):
        versions = ", ".join(
            f"{software_name(name)} {version}"
            for name, version in record.software.items()
            if name != PROGRAM_VERSION
        )
        variables = " ".join(f"{name}={value}" for name, value in record.environment.items())
        users[record.software.get(PROGRAM_VERSION), versions, variables].add(record.point.workload)
    for (program, versions, variables), names in users.items():
        yield {
            "Workloads": joined(*sorted(names)),
            "Program's version": program,
            "Versions and image": versions,
            "Inherited variables": variables,
        }


def _originals(runs: list[Run]) -> Iterator[Row]:
    """A row for each file, though a table gives many records."""
    files = defaultdict(list)
    for run in runs:
        if source := run.record.imported:
            options = ", ".join(f"{key}: {value}" for key, value in source.options.items())
            files[source.file, source.format, dates([run]), options, len(source.power_logs) or None].append(
                run
            )
    headings = ("File", "Format", "Run on", "Stated on import", "Power logs", "Records", "Original kept in")
    for cells, same in files.items():
        yield dict(zip(headings, (*cells, len(same), str(same[0].folder)), strict=True))


def _opened_because(run: Run) -> str:
    with contextlib.suppress(OSError):
        return (run.folder.parents[2] / "opened.txt").read_text(encoding="utf-8", errors="replace").strip()
    return ""


def _hosts(runs: list[Run]) -> str:
    hosts = sorted({node.host for run in runs for node in run.record.every_node})
    return host_lists.fold(hosts) if runs[-1].node else joined(*hosts)


def accounts(results: Results) -> Iterator[Account]:
    for system in results.systems:
        for runs in sorted(grouped(system.runs, lambda run: run.series), key=lambda runs: runs[0].series):
            facts = {
                "Opened because": _opened_because(runs[0]),
                "Runs": _origins(runs),
                "Measured, UTC": dates(runs),
                "Effort": joined(*sorted({run.record.effort or "" for run in runs})),
                "Hosts": _hosts(runs),
                **_hardware(runs),
            }
            series = "imported" if runs[0].series == IMPORTED_SERIES else f"series {runs[0].series}"
            known = {name: value for name, value in facts.items() if value}
            tables = grid("Software", _software(runs)), grid("Imported originals", _originals(runs))
            yield Account(f"{system.label}, {series}", known, *tables)


def systems(results: Results) -> Grid | None:
    rows = []
    for system in results.systems:
        hardware = system.hardware
        row: Row = {"System": system.label, "Name": "" if system.name == system.label else system.name}
        row["Nodes"] = next((len(each.members) for each in results.fleets if each.system is system), None)
        row |= {"CPU": hardware.cpu, "GPU": hardware.gpus, "GPUs": hardware.gpu_count}
        row |= {"Driver": hardware.driver, "Libraries": gpu_libraries(system)}
        row |= {joined("Price", results.study.currency): system.config.price}
        rows.append(row | {"Runs": _origins(system.runs) or "none yet"})
    return grid("Systems", rows)


def config_text(study: Study) -> str:
    """The keys that bear on the numbers."""
    config = {"effort": study.effort, "repeats": study.repeats}
    config |= study.model_dump(mode="json", exclude_defaults=True, exclude={"only", "rerun", "poster"})
    sections: Any = config.get("systems") or {}
    secrets = Secrets.inherited()
    for system in sections.values():
        secrets |= Secrets.in_settings(system)
        system.pop("slurm", None)  # accounts and partitions say nothing of a result
        if meter := system.get("meter"):  # its address is private, and its command may hold a password
            system["meter"] = {key: HIDDEN for key in ("redfish", "command") if key in meter}
        for name, value in system.get("env", {}).items():
            system["env"][name] = value if is_switch(name, value) else HIDDEN
        system |= {"setup": HIDDEN} if "setup" in system else {}
    # Before it is written, since YAML's quoting could disguise a secret.
    return yaml.safe_dump(secrets.hide_in_data(config), sort_keys=False, allow_unicode=True, width=100)
