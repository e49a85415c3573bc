"""The lines in which the other nodes' agents answer. They share one pipe, that of their `srun`."""

import json
from collections import defaultdict
from typing import Any

Message = dict[str, Any]

HEARTBEAT_S = 1.0
_PREFIX = "WATTMARK node "
# Slurm keeps a task's lines whole only up to 1,024 bytes.
_PIECE = 700


def lines_of(host: str, message: Message) -> str:
    text = json.dumps(message)
    starts = range(0, len(text), _PIECE)
    return "".join(f"{_PREFIX}{host} {int(at == starts[-1])} {text[at : at + _PIECE]}\n" for at in starts)


class Assembler:
    def __init__(self) -> None:
        self._pieces: dict[str, list[str]] = defaultdict(list)
        self.last_error = ""  # from srun itself, or from an agent that crashed

    def add(self, line: str) -> tuple[str, Message] | None:
        """The host and its message, if this line completes one."""
        if not line.startswith(_PREFIX):
            self.last_error = line.strip() if "error" in line.lower() else self.last_error
            return None
        host, is_last, piece = line.removeprefix(_PREFIX).removesuffix("\n").split(" ", 2)
        self._pieces[host].append(piece)
        return (host, json.loads("".join(self._pieces.pop(host)))) if is_last == "1" else None
