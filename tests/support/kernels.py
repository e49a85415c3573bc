"""Kernels without a GPU: on the CPU's back ends, through the GPU compilers, and under Oclgrind."""

import ctypes
import ctypes.util
import functools
import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from support.folder import REPOSITORY
from support.needs import need, need_programs
from wattmark.backends.devices import open_devices
from wattmark.backends.errors import UnavailableError
from wattmark.backends.source import assemble

ARCHITECTURES = ["sm_61", "sm_70", "sm_90", "gfx906", "gfx90a"]
_CACHE = tempfile.TemporaryDirectory()


def cpu_settings(backend, **more):
    return {
        "backend": backend,
        "device_kind": "cpu",
        "devices": 1,
        "vendor": None,
        "cache": _CACHE.name,
        **more,
    }


@functools.cache
def cpu_device(backend):
    """PoCL counts its devices once, so a test of several needs a process of its own."""
    if backend == "openmp":
        need_programs("cc")
    try:
        return open_devices(cpu_settings(backend))[0]
    except UnavailableError as error:
        need(False, f"OpenCL: {error}")


@functools.cache
def _compiler(prefix):
    if prefix == "hiprtc":
        need(ctypes.util.find_library("amdhip64"), "hipcc and libamdhip64")
        return ctypes.CDLL(ctypes.util.find_library("amdhip64"))
    folder = Path(find_spec("nvidia.cuda_nvrtc").submodule_search_locations[0], "lib")
    ctypes.CDLL(str(max(folder.glob("libnvrtc-builtins.so.*"))))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def compiler_complaints(architecture, path, defines, precision="fp32"):
    """From the run-time compiler that CuPy would call. Empty if it compiles."""
    prefix, option = (
        ("nvrtc", "--gpu-architecture") if architecture.startswith("sm") else ("hiprtc", "--offload-arch")
    )
    library, program, size = _compiler(prefix), ctypes.c_void_p(), ctypes.c_size_t()
    source = assemble("cuda", path, defines, precision, 0).encode()
    assert not library[f"{prefix}CreateProgram"](ctypes.byref(program), source, b"kernels.cu", 0, None, None)
    options = (ctypes.c_char_p * 1)(f"{option}={architecture}".encode())
    status = library[f"{prefix}CompileProgram"](program, 1, options)
    library[f"{prefix}GetProgramLogSize"](program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    library[f"{prefix}GetProgramLog"](program, log)
    return f"status {status}: {log.value.decode()}" if status else ""


def oclgrind_complaints(module, function, *arguments):
    """Calls a function of a test module under Oclgrind, which prints races and bad accesses but exits 0."""
    need_programs("oclgrind")
    program = (
        f"import json, sys, {module} as tests; from support.kernels import cpu_device\n"
        "assert 'Oclgrind' in cpu_device('opencl').info.name\n"
        f"tests.{function}(*json.loads(sys.argv[1]))"
    )
    folders = [REPOSITORY / "scripts", REPOSITORY / "tests", Path(sys.modules[module].__file__).parent]
    done = subprocess.run(
        ["oclgrind", "--data-races", sys.executable, "-c", program, json.dumps(arguments)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders)), "PYOPENCL_NO_CACHE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr
