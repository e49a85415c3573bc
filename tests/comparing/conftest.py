import json
import sys

import pytest

from wattmark import cli


@pytest.fixture
def wattmark(monkeypatch, capsys):
    """The command in this process. Gives its exit status and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wattmark", *map(str, arguments)])
        try:
            status = cli.main()
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def compared(wattmark):
    def run(*arguments):
        status, output = wattmark("compare", *(arguments or ("a", "b")), "--json")
        return status, json.loads(output)

    return run
