import os

import pytest

from support.cluster import slurm_cluster  # noqa: F401 (a fixture)
from support.folder import StudyFolder
from support.kernels import cpu_device
from support.plugins import install  # noqa: F401 (a fixture)


@pytest.fixture(autouse=True)
def own_machine(tmp_path_factory, monkeypatch):
    """Tests see no real sensors, GPU masks or host lock, and leave nothing in the repository."""
    private = tmp_path_factory.mktemp("machine")
    monkeypatch.setenv("WATTMARK_SYSFS", str(private / "sys"))
    monkeypatch.setenv("WATTMARK_LOCK", str(private / "lock"))
    for name in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    # A library of this name that cannot be loaded hides the real one, in child processes too.
    (private / "libnvidia-ml.so.1").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(private), prepend=os.pathsep)
    monkeypatch.setattr("pynvml.nvmlInit", _no_nvml)
    monkeypatch.chdir(tmp_path_factory.mktemp("study"))


def _no_nvml():
    import pynvml

    raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)


@pytest.fixture
def folder():
    study = StudyFolder()
    yield study
    study.stop_everything()


@pytest.fixture
def needs_opencl():
    cpu_device("opencl")
