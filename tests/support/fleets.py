"""An invented fleet, with records of the very points that its config asks for."""

import itertools
from datetime import UTC, datetime, timedelta

from support.folder import command
from wattmark import paths
from wattmark.acceptance.judging import judge
from wattmark.records import model
from wattmark.records.store import RECORD_FILE, Store
from wattmark.study.loading import checked_study
from wattmark.study.points import devices_of, expand

_seconds = itertools.count()
SOUND = {
    **{"has_ecc": True, "uncorrected_errors": 0, "pending_remaps": 0, "failed_remaps": 0, "pcie_replays": 0},
    **{"links_up": 18, "links_down": 0, "link_errors": 0, "pcie_width": 16, "pcie_full_width": 16},
    **{"pcie_generation": 5, "pcie_full_generation": 5},
}
WORKING = {"clock_mhz": 1700, "temperature_c": 65, "thermal_share": 0, "hardware_slowdown_share": 0}


def config(hosts="gpu[01-04]", workloads=None, system=None, **keys):
    systems = {"h100": {"each_node": hosts} | (system or {})}
    return {"systems": systems, "workloads": workloads or {"solver": command("solve", gpus=2)}} | keys


def node_of(host, gpu_count=2, driver="580.1", memory_gib=2048, cards=None):
    """`cards` has the odd fields of some GPUs, by index."""
    number = int("0" + "".join(filter(str.isdigit, host)))
    gpus = [
        {"index": index, "vendor": "nvidia", "name": "Invented GPU", "architecture": "sm_90"}
        | {"uuid": f"GPU-{host}-{index}", "serial": f"1650{number:06}{index}", "firmware": "96.00.74.00.01"}
        | {
            "pci_address": f"0000:{0x18 + 16 * index:02x}:00.0",
            "memory_bytes": 80 << 30,
            "power_limit_w": 700,
        }
        | (cards or {}).get(index, {})
        for index in range(gpu_count)
    ]
    topology = model.Topology(
        attachments=[
            model.Attachment(gpu_index=index, pcie_width=16, pcie_card_width=16, nvlinks=18)
            for index in range(gpu_count)
        ],
        pairs=[
            model.GpuPair(first=first, second=second, kind="nvswitch", lanes=18, peer_access=True)
            for first, second in itertools.combinations(range(gpu_count), 2)
        ],
    )
    return model.Node(
        host=f"{host}.cluster",
        cpu_model="Invented CPU",
        cpu_cores=64,
        memory_bytes=memory_gib << 30,
        kernel="6.8",
        driver=driver,
        gpus=gpus,
        devices=[
            {"gpu_index": index, "mask_entry": str(index), "name": "Invented GPU"}
            for index in range(gpu_count)
        ],
        topology=topology,
    )


def _record(planned, node, repeat, value, health, power, flags):
    headline = planned.entry.workload.headline(planned.entry.options)
    used = [device.gpu_index for device in devices_of(planned, node)]
    status, reason = value if isinstance(value, tuple) else ("ok", None)
    cases = planned.point.settings.get("cases", [{}]) if status == "ok" else []
    sensors = [
        model.SensorEnergy(sensor=f"gpu{gpu.index}", kind="gpu", energy_j=1, method="counter")
        for gpu in node.gpus
    ]
    windows = [
        model.Window(
            params={key: setting for key, setting in case.items() if key != "burst"},
            start_s=5,
            end_s=15,
            metrics=[headline.model_copy(update={"value": value})],
            check=model.Check(passed=True, detail="invented"),
            flags=list(flags),
            energy=sensors,
            power=model.Power(**power or {}),
        )
        for case in cases
        if not case.get("burst")
    ]
    return model.Record(
        point=planned.point,
        repeat=repeat,
        status=status,
        reason=reason,
        headline=headline,
        effort="quick",
        started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(_seconds)),
        duration_s=20,
        node=node,
        device_ids=",".join(map(str, used)),
        windows=windows,
        secrets_hidden=True,
        health=[
            {"gpu_index": gpu.index}
            | SOUND
            | (WORKING if gpu.index in used else {})
            | health.get(gpu.index, {})
            for gpu in node.gpus
        ],
    )


def store_node(
    content, host, values=(99.5, 100, 100.5), series=1, health=None, power=None, flags=(), **hardware
):
    """`values` has a number for each repeat, or a status and a reason; or it is a function of the point."""
    study, node, store = checked_study(content), node_of(host, **hardware), Store(paths.RESULTS)
    for planned in expand(study, "h100", study.systems["h100"], node):
        for repeat, value in enumerate(values(planned) if callable(values) else values, start=1):
            record = _record(planned, node, repeat, value, health or {}, power, flags)
            folder = store.folder_of(f"h100/{host}") / f"series-{series}" / planned.point.workload
            folder /= f"{planned.point.key}/repeat-{repeat}-{record.started_at:%Y%m%dT%H%M%SZ}-invented"
            folder.mkdir(parents=True)
            (folder / RECORD_FILE).write_text(record.model_dump_json(indent=1))


def store_fleet(content, count=4, **odd):
    """gpu01 onwards. `odd` has arguments for `store_node` by host, or None for a node with no runs."""
    for host in (f"gpu{number:02}" for number in range(1, count + 1)):
        if (own := odd.get(host, {})) is not None:
            store_node(content, host, **own)
    return content


def around(median):
    return {"values": (0.995 * median, median, 1.005 * median)}


def judged(content):
    return judge(checked_study(content), Store(paths.RESULTS), "h100")


def verdicts(content):
    """Of the nodes that do not pass."""
    return {node.name: node.verdict for node in judged(content).nodes if node.verdict != "pass"}


def concerns(content, host):
    """By the check's name: its gravest outcome."""
    (node,) = (node for node in judged(content).nodes if node.name == host)
    return {check.name: outcomes[0] for check, outcomes in node.concerns}
