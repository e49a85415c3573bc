"""The words of a system's diagram."""

from collections import Counter

Part = dict[str, str]  # a row of topology.csv
MOST_FINDINGS = 12


def is_direct(pair: Part) -> bool:
    return pair["link"].partition(" x")[0] in ("NVLink", "xGMI")


def box_text(part: Part) -> str:
    if part["part"] == "gpu":
        return f"GPU {part['name'][3:]}\n{part['pci_address'][-7:].lower()}".strip()
    if part["part"] == "switch":
        return f"PCIe switch\n{part['pci_address'][-7:]}"
    cpus = part["cpus"] if len(part["cpus"]) <= 14 else f"{part['cpus'][:11]}..."
    cpus = cpus and f"CPUs {cpus}"
    memory = part["memory_gb"] and f"{float(part['memory_gb']):,.0f} GB"
    return "\n".join(filter(None, [part["name"].replace("numa", "NUMA node "), cpus, memory]))


def findings(rows: list[Part]) -> list[str]:
    found = [row["finding"] for row in rows if row["finding"]]
    if len(found) > MOST_FINDINGS:
        found[MOST_FINDINGS:] = [f"And {len(found) - MOST_FINDINGS} more in topology.csv."]
    return found


def _peer_access(pairs: list[Part]) -> str:
    answers = Counter(pair["peer_access"] for pair in pairs)
    if len(answers) == 1:
        words = {"true": "between all GPUs", "false": "none", "": "the driver does not say"}
        return f"Peer access: {words[pairs[0]['peer_access']]}."
    reach: dict[int, set[int]] = {}
    for pair in pairs:
        if pair["peer_access"] == "true":
            ends = {int(pair["name"][3:]), int(pair["peer"][3:])}
            for end in ends:
                reach[end] = reach.get(end, set()) | ends
    unknown = f" For {answers['']} pair(s), the driver does not say." * bool(answers[""])
    if reach and all(reach[other] == group for group in reach.values() for other in group):
        groups = dict.fromkeys(", ".join(map(str, sorted(group))) for group in reach.values())
        return f"Peer access: among GPUs {' and among '.join(groups)}.{unknown}"
    return f"Peer access: {answers['true']} of {len(pairs)} pairs, which topology.csv lists.{unknown}"


def notes(rows: list[Part]) -> list[str]:
    hosts, gpus, pairs, more = (
        [row for row in rows if row["part"] == part] for part in ("host", "gpu", "pair", "note")
    )
    models = Counter(gpu["description"] for gpu in gpus)
    hardware = ", ".join(f"{count} x {model}" for model, count in models.items()) or "no GPU"
    lines = [f"{hosts[0]['host']}: {hosts[0]['description']}; {hardware}. As probed, not measured."]
    hives = dict.fromkeys(gpu["hive"] for gpu in gpus if gpu["hive"])
    members = (", ".join(gpu["name"][3:] for gpu in gpus if gpu["hive"] == hive) for hive in hives)
    sentences = [f"xGMI hives (shaded): GPUs {' and '.join(members)}."] * bool(hives)
    sentences += [_peer_access(pairs)] if pairs else []
    if gpus and gpus[0]["link"] and any(host["name"] == "host" for host in hosts):
        sentences.append(
            "GPUs that hang from the host itself have no known NUMA node, as is usual in a virtual machine."
        )
    return [*lines, " ".join([*sentences, *(note["description"] for note in more)]).strip()]
