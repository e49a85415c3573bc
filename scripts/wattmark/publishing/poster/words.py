"""Small pieces of English, and making any text fit to print."""

import re
from collections.abc import Iterable

LONGEST_NAME = 70
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """No font has the control characters, and SVG forbids them."""
    return _CONTROLS.sub(" ", text)


def clipped(text: str, length: int = LONGEST_NAME) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "\N{HORIZONTAL ELLIPSIS}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str], most: int = 8) -> str:
    shown = list(dict.fromkeys(names))
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
