"""The config's `poster` section and its logo, on which only the poster and the report depend."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path

from wattmark import paths
from wattmark.files import write_by_rename
from wattmark.study.config import Study


def _stamp(study: Study) -> bytes:
    logo = b""
    with contextlib.suppress(OSError):  # the poster's job says what is wrong with it
        logo = paths.from_user(study.poster.logo).read_bytes() if study.poster.logo else b""
    return study.poster.model_dump_json().encode() + hashlib.sha256(logo).hexdigest().encode()


def _stamp_file(document: Path) -> Path:
    return paths.SCRATCH / f"{document.stem}.cover"


def is_current(study: Study, document: Path) -> bool:
    return _stamp_file(document).exists() and _stamp_file(document).read_bytes() == _stamp(study)


@contextlib.contextmanager
def writing(study: Study, document: Path) -> Iterator[None]:
    """Stamped with what there was at the start, so that a logo changed meanwhile is not missed."""
    stamp = _stamp(study)
    yield
    write_by_rename(_stamp_file(document), stamp)
