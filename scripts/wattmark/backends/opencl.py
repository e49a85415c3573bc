"""OpenCL, through PyOpenCL: a GPU vendor's driver, or PoCL on a CPU."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyopencl as cl

from wattmark.backends import base, host, queues
from wattmark.backends.base import DeviceInfo, Program
from wattmark.backends.errors import CompileError, NoDeviceError, OutOfMemoryError, UnavailableError
from wattmark.backends.queues import GROUP_SIZE, Argument, Array, Buffer

# Only the vendors' own drivers obey the masks that tie a worker to the GPUs whose power is read.
GPU_PLATFORMS = {"nvidia": "NVIDIA CUDA", "amd": "AMD Accelerated Parallel Processing"}
POCL = "PoCL (`pyopencl[pocl]` on x86-64; on ARM, your distribution's or conda-forge's package)"
OLD_POCL = (
    "The installed PoCL is too old to compile for this CPU. Install conda-forge's `pocl-cpu`, set "
    "OCL_ICD_VENDORS to its folder etc/OpenCL/vendors, and run again with `--config rerun=SYSTEM`."
)


@contextmanager
def _allocating() -> Iterator[None]:
    """A driver may put off an allocation until the buffer's first use."""
    try:
        yield
    except cl.MemoryError as error:
        raise OutOfMemoryError(f"OpenCL: {error}") from None


class Event:
    def __init__(self, native: Any) -> None:
        self.native = native

    def wait(self) -> None:
        self.native.wait()

    def seconds_since(self, earlier: "Event") -> float:
        return float(self.native.profile.end - earlier.native.profile.end) / 1e9


class Queue(queues.Queue):
    def __init__(self, context: Any, device: Any) -> None:
        self.native = cl.CommandQueue(context, device, cl.command_queue_properties.PROFILING_ENABLE)
        self._typed: set[Any] = set()

    def launch(self, kernel: Any, items: int, *arguments: Argument, group: int = GROUP_SIZE) -> None:
        natives = [value.handle if isinstance(value, Buffer) else value for value in arguments]
        if kernel not in self._typed:  # told the types, PyOpenCL launches several times faster
            kernel.set_scalar_arg_dtypes(
                [None if isinstance(value, Buffer) else value.dtype for value in arguments]
            )
            self._typed.add(kernel)
        with _allocating():
            kernel(self.native, (-(-items // group) * group,), (group,), *natives)

    def write(self, buffer: Buffer, array: Array, start: int = 0) -> None:
        array = np.ascontiguousarray(array, buffer.dtype)
        with _allocating():
            cl.enqueue_copy(self.native, buffer.handle, array, dst_offset=start * array.itemsize)

    def read_into(self, array: Array, buffer: Buffer, start: int = 0) -> None:
        cl.enqueue_copy(self.native, array, buffer.handle, src_offset=start * array.itemsize)

    def copy(self, target: Buffer, target_start: int, source: Buffer, source_start: int, count: int) -> None:
        size = source.dtype.itemsize
        offsets = {"dst_offset": target_start * size, "src_offset": source_start * size}
        cl.enqueue_copy(self.native, target.handle, source.handle, byte_count=count * size, **offsets)

    def mark(self) -> Event:
        event = Event(cl.enqueue_marker(self.native))
        self.native.flush()  # another queue may wait for it
        return event

    def wait_for(self, event: Event) -> None:
        cl.enqueue_barrier(self.native, wait_for=[event.native])


def _card_name(device: Any) -> str:
    """AMD's driver gives the architecture as the name, and the card's under another key."""
    is_amds = "cl_amd_device_attribute_query" in device.extensions
    return str((is_amds and device.board_name_amd) or device.name)


def _architecture(device: Any) -> str | None:
    if "cl_nv_device_attribute_query" in device.extensions:
        return f"sm_{device.compute_capability_major_nv}{device.compute_capability_minor_nv}"
    return str(device.name).partition(":")[0] if device.name.startswith("gfx") else None


class Device(base.Device):
    dialect = "opencl"

    def __init__(self, context: Any, device: Any, is_gpu: bool) -> None:
        self.context, self.native = context, device
        info = DeviceInfo(
            name=_card_name(device),
            is_gpu=is_gpu,
            memory_bytes=device.global_mem_size if is_gpu else host.memory_bytes(),
            largest_buffer_bytes=device.max_mem_alloc_size,
            cache_bytes=device.global_mem_cache_size,
            multiprocessors=device.max_compute_units,
            versions={"pyopencl": cl.VERSION_TEXT, "opencl": device.platform.version},
            local_memory_bytes=device.local_mem_size,
            largest_group=device.max_work_group_size,
            vector_bytes=0 if is_gpu else max(4 * device.native_vector_width_float, 16),
            has_fp64="cl_khr_fp64" in device.extensions,
            architecture=_architecture(device),
            clock_ghz=device.max_clock_frequency / 1e3 if is_gpu else None,
        )
        super().__init__(info)

    def new_queue(self) -> Queue:
        return Queue(self.context, self.native)

    def _build(self, source: str) -> Program:
        try:
            program = cl.Program(self.context, source).build(["-w"])
        except cl.Error as error:
            # PyOpenCL puts the compiler's words after a line of its own.
            raise CompileError(self.native.platform.name, str(error).split(">:\n", 1)[-1]) from None
        return functools.cache(lambda name: cl.Kernel(program, name))

    def _allocate(self, count: int, dtype: np.dtype[Any]) -> Any:
        with _allocating():
            return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, count * dtype.itemsize)


def _is_unknown_cpu(device: Any) -> bool:
    """PoCL calls a CPU that is newer than its LLVM `generic`, and on x86-64 compiles nothing for that."""
    return "-x86_64-" in device.version and device.version.endswith("-generic")


def open_devices(settings: dict[str, Any]) -> list[Device]:
    is_gpu = settings["device_kind"] == "gpu"
    try:
        platforms = cl.get_platforms()
    except cl.LogicError:  # no driver at all
        platforms = []
    if is_gpu:
        platforms = [platform for platform in platforms if platform.name == GPU_PLATFORMS[settings["vendor"]]]
    kind = cl.device_type.GPU if is_gpu else cl.device_type.CPU
    offers = list(filter(None, (platform.get_devices(kind) for platform in platforms)))
    if not offers:
        remedy = "the vendor's OpenCL driver" if is_gpu else POCL
        raise UnavailableError(f"No OpenCL driver offers this device. Install {remedy}, and use `rerun=`.")
    if not (found := next((devices for devices in offers if not _is_unknown_cpu(devices[0])), None)):
        raise UnavailableError(OLD_POCL)
    if len(found) != settings["devices"]:
        raise NoDeviceError("OpenCL", len(found), settings)
    context = cl.Context(found)
    return [Device(context, device, is_gpu) for device in found]
