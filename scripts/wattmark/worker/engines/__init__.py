"""The frameworks. Each module here with an `ENGINE` is one, and the config names it as its file is named."""

import functools
import gc
import importlib
from pathlib import Path
from typing import Any

from wattmark.worker.engines.base import Engine


@functools.cache
def engines() -> dict[str, Engine]:
    """By name, in order of preference. The first is a study's default."""
    names = {file.stem for file in Path(__file__).parent.glob("*.py")} - {"__init__", "base"}
    found = {name: importlib.import_module(f"{__name__}.{name}").ENGINE for name in names}
    return dict(sorted(found.items(), key=lambda item: item[1].rank))


def port_module(worker_module: str, engine: str) -> str:
    """A workload's port to an engine lies beside its worker, as `on_ENGINE.py`."""
    return f"{worker_module.rpartition('.')[0]}.on_{engine}"


def open_port(worker_module: str, settings: dict[str, Any]) -> Any:
    """An image may hold only one framework, so only the chosen engine's port is imported."""
    # A framework's import makes a million objects that live for ever. Searching them for garbage is waste.
    gc.disable()
    try:
        port = importlib.import_module(port_module(worker_module, settings["engine"]))
    finally:
        gc.freeze()
        gc.enable()
    return port.Port(settings)
