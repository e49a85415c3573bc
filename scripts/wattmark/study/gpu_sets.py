"""A system's `gpu_sets`: which of the node's GPUs each count uses."""

import re
from collections import Counter
from typing import Annotated, Any

from pydantic import BeforeValidator

from wattmark.errors import UserError
from wattmark.records.model import Node

MOST_GPUS = 256


def _index(value: Any) -> int:
    """The config's reader leaves numbers as they were typed."""
    text = str(value)[:40] if isinstance(value, str | int | float) else type(value).__name__
    if not re.fullmatch("[0-9]+", text) or int(text) >= MOST_GPUS:
        raise ValueError(f"{text!r} is no GPU's index. Give whole numbers from 0 to {MOST_GPUS - 1}")
    return int(text)


def _valid(sets: Any) -> Any:
    if not isinstance(sets, list) or not sets or not all(isinstance(part, list) and part for part in sets):
        raise ValueError("it should hold a list of GPU indices for each count, as in [[0, 4], [0, 1, 4, 5]]")
    for count, times in Counter(map(len, sets)).items():
        if times > 1:
            raise ValueError(
                f"it has {times} sets of {count} GPU(s). To compare them, make a system for each"
            )
    numbered = [list(map(_index, part)) for part in sets]
    for indices in numbered:
        index, times = Counter(indices).most_common(1)[0]
        if times > 1:
            raise ValueError(f"a set names GPU {index} more than once. Name each once")
    return numbered


GpuSets = Annotated[list[list[int]], BeforeValidator(_valid)]


def check(key: str, sets: list[list[int]], swept: list[int] | None, node: Node | None) -> None:
    """`swept` is the GPU counts that the config allows, if it limits them."""
    for indices in sets:
        if swept and len(indices) not in swept:
            raise UserError(
                f"{key}: nothing runs on {len(indices)} GPU(s), so {indices} would not be used. "
                f"Add {len(indices)} to `gpus`, or remove the set."
            )
        offered = {device.gpu_index for device in node.devices} if node else set(indices)
        if node and (missing := [index for index in indices if index not in offered]):
            why = "a mask hides" if missing[0] < len(node.gpus) else f"{node.host} does not have"
            raise UserError(
                f"{key}: it names GPU {missing[0]}, which {why}. "
                f"The GPUs on offer are: {', '.join(map(str, sorted(offered))) or 'none'}. "
                "Mend the set or the mask, or give the system a `match` so that it is measured elsewhere."
            )
