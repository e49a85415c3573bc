"""Making any text fit to print."""

import re

LONGEST_NAME = 70
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """No font has the control characters, and SVG forbids them."""
    return _CONTROLS.sub(" ", text)


def clipped(text: str, length: int = LONGEST_NAME) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "\N{HORIZONTAL ELLIPSIS}"
