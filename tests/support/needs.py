"""What some tests need beyond `make setup`."""

import os
import shutil

import pytest

from support.folder import REPOSITORY


def need(is_there, what):
    """A user's `make test` skips and says why. CI installs everything, so there a skip is a failure."""
    if not is_there:
        (pytest.fail if os.environ.get("WATTMARK_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")


def need_programs(*names):
    missing = [name for name in names if not shutil.which(name)]
    need(not missing, ", ".join(missing))


def recording(name):
    """Other people's recordings lie beside the repository, and are never copied into it."""
    path = REPOSITORY.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs the recording {name}")
    return path
