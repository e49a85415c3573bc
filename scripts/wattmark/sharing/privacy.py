"""Which names and versions may leave the lab. What is not known to be safe stays behind."""

import getpass
import re
import socket
from collections.abc import Iterable

from wattmark.records.model import Record
from wattmark.sharing.vocabulary import WITHHELD, declared_words, is_own, stand_in
from wattmark.workloads.registry import named_workloads

_NAME = re.compile(r"[\w ()@.,+%^/*\N{MIDDLE DOT}-]{1,120}")
_IDENTIFYING = re.compile(
    r"(?<![\w)%])/\S|/\S*/\S*/|/(?=\w*\.[a-z])"  # a path, which images/s and MI50/MI60 are not
    r"|\w@\w|[a-z]\w*\.[a-z]{2}"  # an address, a host or a file
    r"|(\d[a-z]*){6}|[0-9a-f]{8}-[0-9a-f]{4}",  # a serial number or a UUID
    re.IGNORECASE,
)
_USER_IN_TEXT = re.compile(
    r"/(?:\w*home\w*|users?|u|scratch\w*)/([\w.-]+)|([\w.-]+)@[a-z]|~([a-z][\w.-]*)", re.IGNORECASE
)
# Machines and their accounts are often named after the hardware, which is no secret.
MAKE_OR_MODEL = re.compile(r"nvidia|amd|intel|tesla|radeon|epyc|xeon|(g?[abhlptv]|mi)\d{1,3}[a-z]?")
_VERSION_WORDS = re.compile(
    r"\b(amdgpu|of|linux|cc|gcc|clang|version|debian|ubuntu|red|hat|opencl|cuda|pocl|rocm|generic|amd64|x86_64)\b"
    r"|(?<![a-z])(a|b|rc|post|dev|cu|rocm|el|deb|u|ubuntu)(?=\d)",
    re.IGNORECASE,
)


def _private_words(record: Record) -> set[str]:
    text = record.model_dump_json(exclude={"windows", "absent"})
    words = {word for found in _USER_IN_TEXT.findall(text) for word in found}
    for node in record.every_node:
        words |= {node.host, node.host.partition(".")[0], *(gpu.uuid or "" for gpu in node.gpus)}
        words |= {gpu.serial for gpu in node.gpus if gpu.serial and len(gpu.serial) > 4}  # some read as 0
    return words


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    patterns = [
        re.escape(word) if len(word) > 4 else rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])" for word in words
    ]
    return re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)


class Privacy:
    """For the few texts that are not Wattmark's own, and without which results mean nothing."""

    def __init__(self, records: Iterable[Record]) -> None:
        host = socket.gethostname()
        private = {host, host.partition(".")[0], _user()}.union(*map(_private_words, records))
        self._known = {word.lower() for word in private if word}
        self._private = _any_of(w for w in self._known if not is_own(w) and not MAKE_OR_MODEL.fullmatch(w))
        self._declared = set[str]().union(*map(declared_words, named_workloads().values()))

    def names_someone(self, system: str, hardware: str) -> bool:
        """A host may be `gpu07` or `b014`, which elsewhere pass for a sensor and a card."""
        return bool(_any_of(word for word in self._known if word not in hardware.lower()).search(system))

    def is_plain(self, text: str) -> bool:
        is_suspect = _IDENTIFYING.search(text) or self._private.search(text)
        return is_own(text) or bool(_NAME.fullmatch(text) and not is_suspect)

    def name(self, text: str) -> str:
        """Of hardware, a workload or a unit."""
        return text if self.is_plain(text) else stand_in(text)

    def setting(self, text: str) -> str:
        """What a lab's own package declares is not public, so it must also pass for a name."""
        return text if is_own(text) or (text in self._declared and self.is_plain(text)) else stand_in(text)

    def version(self, text: str) -> str:
        """Numbers stay. A builder's own suffix, which may be a name, does not."""
        if is_own(text) or re.fullmatch(
            rf"sha256:[0-9a-f]{{64}}|[\d.]{{1,20}} {WITHHELD}-[0-9a-f]{{12}}", text
        ):
            return text
        if self._private.fullmatch(text):
            return stand_in(text)
        is_bare = re.fullmatch(r"[\d .()+~_-]*", _VERSION_WORDS.sub(" ", text))
        if is_bare and not re.search(r"\d{9}", text) and not self._private.search(text):
            return text
        number = re.match(r"\d{1,4}(\.\d{1,4}){1,2}(?![\d.])", text)
        return f"{number[0]} {stand_in(text)}" if number else stand_in(text)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return ""
