from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from support.kernels import ARCHITECTURES, compiler_complaints, cpu_device, cpu_settings, oclgrind_complaints
from wattmark.backends import nominal, opencl
from wattmark.backends.base import DeviceInfo
from wattmark.backends.errors import CompileError, OutOfMemoryError, UnavailableError

ON_THE_CPU = pytest.mark.parametrize("backend", ["openmp", "opencl"])
SCALE = "KERNEL scale(GLOBAL real *x, real a, i64 n) { FOR_EACH_SIMD(i, n) x[i] = x[i] * a + OFFSET; }"
RACE = (
    "KERNEL race(GLOBAL u32 *x) { LOCAL u32 seen[8]; seen[LOCAL_ID] = 1; x[LOCAL_ID] = seen[7 - LOCAL_ID]; }"
)


def kernel_file(text):
    Path("kernel.c").write_text(text)
    return Path("kernel.c")


@ON_THE_CPU
@pytest.mark.parametrize(("precision", "dtype"), [("fp32", np.float32), ("fp64", np.float64)])
def test_a_kernel_runs_and_buffers_copy(backend, precision, dtype):
    device, values = cpu_device(backend), np.arange(1000, dtype=dtype)
    buffer, other = device.upload(values), device.upload(np.zeros(5, dtype))
    scale = device.compile(kernel_file(SCALE), {"OFFSET": 1}, precision)("scale")
    device.queue.launch(scale, 999, buffer, dtype(2), np.int64(999))
    device.queue.copy(other, 1, buffer, 997, 3)
    assert device.queue.read(other).tolist() == [0, 1995, 1997, 999, 0]


@ON_THE_CPU
def test_a_compiler_error_shows_the_compilers_words(backend):
    with pytest.raises(CompileError, match=r"(?s)kernel\.c:2.*no_such_name"):
        cpu_device(backend).compile(kernel_file("\nKERNEL f(GLOBAL real *x) { x[0] = no_such_name; }"))


@ON_THE_CPU
def test_a_buffer_past_memory_is_refused(backend):
    with pytest.raises(OutOfMemoryError, match="device has"):
        cpu_device(backend).allocate(1 << 45, np.float32)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_gpu_compilers_tell_good_from_bad(architecture):
    assert not compiler_complaints(architecture, kernel_file(SCALE), {"OFFSET": 1})
    assert "OFFSET" in compiler_complaints(architecture, kernel_file(SCALE), {})


def run_race():
    device = cpu_device("opencl")
    buffer = device.allocate(8, np.uint32)
    device.queue.launch(device.compile(kernel_file(RACE))("race"), 8, buffer, group=8)
    device.queue.read(buffer)


@pytest.mark.slow
def test_oclgrind_finds_a_race():
    assert "data race" in oclgrind_complaints(__name__, "run_race")


@pytest.mark.parametrize(
    ("architecture", "clock_ghz", "multiprocessors", "gflop_s"),
    [
        ("sm_13", 1.476, 30, 708.5),
        ("sm_20", 1.401, 15, 1345.0),
        ("sm_90", 1.98, 132, 66_908.2),
        ("sm_999", 2, 9, None),
    ],
)
def test_nominal_gflop_s(architecture, clock_ghz, multiprocessors, gflop_s):
    info = DeviceInfo(
        "GPU", True, 1, 1, 1, multiprocessors, {}, architecture=architecture, clock_ghz=clock_ghz
    )
    assert nominal.peak_gflop_s(info) == pytest.approx(gflop_s, abs=0.05)


@pytest.mark.parametrize(
    ("name", "architecture", "clock_ghz", "multiprocessors", "fp32_gflop_s", "fp64_gflop_s"),
    [
        ("AMD Instinct MI250X", "gfx90a", 1.7, 110, 47_872, 23_936),
        ("AMD Instinct MI300X", "gfx942", 2.1, 304, 163_430, 81_715),
        ("AMD Instinct MI308X", "gfx942", 1.42, 80, None, None),
        ("NVIDIA H200", "sm_90", 1.98, 132, 66_908, 33_454),
        ("NVIDIA GH200 480GB", "sm_90", 1.98, 132, 66_908, 33_454),
        ("NVIDIA H100 80GB HBM3 MIG 1g.10gb", "sm_90", 1.98, 16, 8110, 4055),
        ("NVIDIA H20", "sm_90", 1.98, 78, 39_537, None),
        ("NVIDIA H20-3e", "sm_90", 1.98, 78, 39_537, None),
        ("NVIDIA H800", "sm_90", 1.98, 132, 66_908, None),
    ],
)
def test_a_nominal_peak_is_the_cards_or_missing(
    name, architecture, clock_ghz, multiprocessors, fp32_gflop_s, fp64_gflop_s
):
    info = DeviceInfo(
        name, True, 1, 1, 1, multiprocessors, {}, architecture=architecture, clock_ghz=clock_ghz
    )
    peaks = [nominal.peak_gflop_s(info, precision) for precision in ("fp32", "fp64")]
    assert peaks == pytest.approx([fp32_gflop_s, fp64_gflop_s], abs=0.5)


def test_a_pocl_that_does_not_know_the_cpu_is_passed_over(monkeypatch):
    def opened(*targets):
        devices = [SimpleNamespace(version=f"OpenCL 3.0 PoCL HSTR: {target}") for target in targets]
        platforms = [SimpleNamespace(get_devices=lambda _, own=own: [own]) for own in devices]
        monkeypatch.setattr(opencl.cl, "get_platforms", lambda: platforms)
        return opencl.open_devices(cpu_settings("opencl"))

    monkeypatch.setattr(opencl.cl, "Context", list)
    monkeypatch.setattr(opencl, "Device", lambda _, device, __: device.version.split()[-1])
    # The first two are what PoCL 3.0 and 7.1 say on a Zen 5.
    old, new = "pthread-x86_64-unknown-linux-gnu-generic", "cpu-x86_64-conda-linux-gnu-skylake-avx512"
    arm = "cpu-aarch64-conda-linux-gnu-generic"
    assert (opened(old, new), opened(arm)) == ([new], [arm])
    with pytest.raises(UnavailableError, match="too old to compile for this CPU"):
        opened(old)
