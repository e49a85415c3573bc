"""PyTorch, with one process a device. They talk through NCCL (RCCL on AMD), or gloo on a CPU."""

import io
import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Callable
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from wattmark import paths
from wattmark.backends.errors import NoDeviceError
from wattmark.worker.engines import base
from wattmark.worker.engines.base import Build, Card, Settings, Tensor
from wattmark.worker.pacing import Steps
from wattmark.worker.ranks import Rank, devices_per_node, own_rank
from wattmark.worker.replicas import Array

torch = base.ImportedOnUse("torch")
distributed = base.ImportedOnUse("torch.distributed")

T = TypeVar("T")

# By CUDA's major version: the oldest driver that it runs on, and the oldest GPU that it compiles for.
CUDA_NEEDS = {"12": (525, 50), "13": (580, 75)}
PATIENCE = timedelta(minutes=10)  # of a rank that waits for another
STEPS_BEFORE_RECORDING = 2  # they compile, choose the libraries' kernels, and make the optimiser's state


class PyTorch(base.Engine):
    title = "PyTorch"
    package = "torch"
    rank = 3
    distributions = ("torch", "triton")
    xla = False
    has_ranks = True

    def environment(self, settings: Settings, cache: Path, vendor: str | None) -> dict[str, str]:
        caches = {"TORCHINDUCTOR_CACHE_DIR": cache / "inductor", "TRITON_CACHE_DIR": cache / "triton"}
        return base.tf32_switch(settings) | {name: str(folder) for name, folder in caches.items()}

    def why_cannot_run(self, build: Build | None, card: Card) -> str | None:
        if build is None:
            return super().why_cannot_run(build, card)
        if not build.get({"nvidia": "cuda", "amd": "hip"}[card.vendor]):
            maker = {"nvidia": "NVIDIA", "amd": "AMD"}[card.vendor]
            return f"The installed PyTorch was built without support for {maker} GPUs."
        oldest_driver, oldest_gpu = CUDA_NEEDS.get(build.get("cuda", "").partition(".")[0], (0, 0))
        which, branch = f"PyTorch for CUDA {build.get('cuda')}", (card.driver or "").partition(".")[0]
        if oldest_gpu and card.architecture and int(card.architecture.removeprefix("sm_")) < oldest_gpu:
            return f"{which} has no code for the {card.name} ({card.architecture})."
        if branch.isdigit() and int(branch) < oldest_driver:
            return f"{which} needs driver {oldest_driver} or newer, and this node has {card.driver}."
        return None

    def why_cannot_compile(self, build: Build | None) -> str | None:
        lacking = " and ".join((build or {}).get("lacks", ()))
        return f"Triton, which compiles PyTorch's kernels, needs {lacking} on the node." if lacking else None

    def how_to_install(self, build: Build | None) -> str:
        if not paths.IS_CLONE:
            own, which = Path(sys.prefix, "pytorch"), "another build of `torch`" if build else "`torch`"
            return f"Run `python -m venv {own}` and install {which} and `numpy` in it"
        if build is None:
            return "Run `make pytorch`"
        return "Run `make pytorch TORCH_INDEX=ADDRESS` for another build (see docs/llm.md)"

    def installed_build(self) -> Build | None:
        if not ((spec := find_spec("torch")) and spec.origin):
            return None
        said = Path(spec.origin).with_name("version.py").read_text()
        found = re.findall(r"""^_*(version|cuda|hip)_*(?::.*?)? = ['"](.+)['"]$""", said, re.MULTILINE)
        tools = {
            "a C compiler": os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang"),
            "Python's headers (python3-dev)": Path(sysconfig.get_path("include"), "Python.h").exists(),
        }
        return dict(found) | {"lacks": [tool for tool, is_there in tools.items() if not is_there]}

    def versions(self) -> dict[str, str]:
        toolkits = {"cuda": torch.version.cuda, "hip": torch.version.hip}
        return {"torch": str(torch.__version__)} | {name: said for name, said in toolkits.items() if said}

    def open_devices(self, settings: Settings) -> list[Any]:
        settings = settings | {"devices": devices_per_node(settings)}
        if settings["device_kind"] == "cpu":
            return [torch.device("cpu")] * settings["devices"]
        if (seen := torch.cuda.device_count() if torch.cuda.is_available() else 0) != settings["devices"]:
            raise NoDeviceError(self.title, seen, settings)
        return [torch.device("cuda", index) for index in range(seen)]

    def use_precision(self, precision: str) -> None:
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"

    def compiled(self, function: Callable[..., Any], xla: bool = True) -> Any:
        return torch.compile(function, dynamic=False)

    def wait(self, *results: Tensor) -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()

    def trial(self, device: Any) -> float:
        images, weights = (torch.ones(shape, device=device) for shape in base.TRIAL_SHAPES)
        # The compiler's kernels are what a GPU needs. On a CPU it would take half a minute, for nothing.
        total = self.compiled(_sum_of_roots) if device.type == "cuda" else _sum_of_roots
        return float(total(torch.conv2d(images.permute(0, 3, 1, 2), weights.permute(3, 2, 0, 1))))

    def leave(self) -> None:
        if distributed.is_initialized():
            distributed.destroy_process_group()


ENGINE = PyTorch()


def _sum_of_roots(values: Tensor) -> Tensor:
    return values.sqrt().sum()


def dtype_of(precision: str) -> Any:
    return getattr(torch, base.DTYPES[precision])


def mixed_precision(device: Any, precision: str) -> Any:
    """A context in which products of fp32 weights are computed in 16 bits, if `precision` asks for that."""
    is_mixed = precision in ("fp16", "bf16")
    dtype = dtype_of(precision) if is_mixed else None
    return torch.autocast(device.type, dtype, enabled=is_mixed, cache_enabled=False)


def _meeting_place(rank: Rank) -> Any:
    if rank.meeting is None:
        return distributed.FileStore(str(Path(rank.folder, "store")), rank.count)
    return distributed.TCPStore(*rank.meeting, rank.count, rank.index == 0, PATIENCE)


def _as_tensor(buffer: bytearray | memoryview) -> Tensor:
    return torch.frombuffer(buffer, dtype=torch.uint8)


class Group:
    """This process's device and its place among the ranks. A worker that is alone is a group of one."""

    def __init__(self, settings: Settings) -> None:
        rank = own_rank()
        self.rank, self.size = (rank.index, rank.count) if rank else (0, 1)
        self.device = ENGINE.open_devices(settings)[rank.device if rank else 0]
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
        if rank:
            distributed.init_process_group(
                "nccl" if self.device.type == "cuda" else "gloo",
                store=_meeting_place(rank),
                rank=self.rank,
                world_size=self.size,
                timeout=PATIENCE,
            )
            # What the ranks tell each other stays off the GPUs, and out of the traffic that is measured.
            self._talk = distributed.new_group(backend="gloo", timeout=PATIENCE)

    # Anyone on the network can reach the ranks' ports. PyTorch's calls for objects would unpickle, and so
    # run, whatever arrives, which is why these two send only JSON and plain arrays.
    def of_all(self, value: T) -> list[T]:
        """Each rank's value, on every rank. A tuple may arrive as a list."""
        if self.size == 1:
            return [value]
        text = json.dumps(value).encode()
        distributed.all_reduce(longest := torch.tensor(len(text)), distributed.ReduceOp.MAX, self._talk)
        texts = [bytearray(int(longest)) for _ in range(self.size)]
        own = _as_tensor(bytearray(text.ljust(int(longest))))
        distributed.all_gather(list(map(_as_tensor, texts)), own, self._talk)
        return list(map(json.loads, texts))

    def gathered(self, arrays: list[Array]) -> list[list[Array]]:
        """Each rank's arrays on rank 0, and none on the others."""
        np.savez(packed := io.BytesIO(), *(arrays if self.rank else []))
        sizes_bytes = self.of_all(len(packed.getbuffer()))
        if self.rank:
            distributed.send(_as_tensor(packed.getbuffer()), 0, self._talk)
            return []
        found = [arrays]
        for sender in range(1, self.size):
            distributed.recv(_as_tensor(received := bytearray(sizes_bytes[sender])), sender, self._talk)
            found.append(list(np.load(io.BytesIO(received), allow_pickle=False).values()))
        return found

    def agreed(self, seconds: float) -> float:
        """Rank 0's, so that all ranks decide on the same number of steps."""
        if self.size == 1:
            return seconds
        distributed.broadcast(value := torch.tensor(seconds, dtype=torch.float64), 0, self._talk)
        return float(value)

    def wait(self) -> None:
        """Until every rank's device is idle."""
        ENGINE.wait()
        if self.size > 1:
            distributed.barrier(self._talk)

    def pacer(self, step: Callable[[], None]) -> Steps:
        return Steps(step, self.wait, agreed=self.agreed)

    def data_parallel(self, model: Any) -> Any:
        """Its backward pass averages the gradients over the ranks, which must start from equal weights."""
        if self.size == 1:
            return model
        return torch.nn.parallel.DistributedDataParallel(
            model, broadcast_buffers=False, gradient_as_bucket_view=True
        )


class Graph:
    """A step that the host launches with one call, as a CUDA graph, once it has run a few times."""

    def __init__(self, step: Callable[[], None]) -> None:
        self._step, self._calls = step, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self) -> None:
        self._calls += 1
        if self._calls <= STEPS_BEFORE_RECORDING:
            ENGINE.wait()
            with torch.cuda.stream(self._stream):  # on the stream that will be recorded
                self._step()
            ENGINE.wait()
            return
        if self._calls == STEPS_BEFORE_RECORDING + 1:
            # NCCL's watchdog thread polls the GPU meanwhile, which the usual mode forbids.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._step()
        self._graph.replay()
