import importlib
import shutil
from pathlib import Path

import pytest
from fake_cupy import World

from wattmark.backends.errors import CompileError


def test_hipcc_is_found_where_cupy_found_rocm(monkeypatch):
    world = World(monkeypatch, is_hip=True)
    backend = importlib.import_module("wattmark.backends.cupy_backend")
    monkeypatch.setattr(backend.runtime, "getDeviceCount", lambda: 1, raising=False)
    monkeypatch.setattr(backend, "Device", lambda index: shutil.which("hipcc"))
    monkeypatch.setenv("PATH", "/nowhere")
    settings = {"backend": "hip", "devices": 1}
    with pytest.raises(CompileError, match="needs hipcc"):
        backend.open_devices(settings)

    world.rocm_path = Path("rocm").absolute()
    (hipcc := world.rocm_path / "bin/hipcc").parent.mkdir(parents=True)
    hipcc.touch(0o755)
    assert backend.open_devices(settings) == [str(hipcc)]
