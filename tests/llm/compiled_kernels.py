"""`compiled_kernels.py BACKEND ARCHITECTURE SHARED_BYTES BATCH...`: compiles the 1b model's kernels for a GPU.

It prints, as JSON, the shared memory that each one needs.
"""

import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from wattmark.workloads.llm.model import Llama
from wattmark.workloads.llm.shapes import SHAPES
from wattmark.workloads.llm.tuned import decoder, tiling
from wattmark.workloads.llm.tuned.adamw import MixedAdamW
from wattmark.workloads.llm.tuned.operations import TunedOperations

backend, architecture = sys.argv[1:3]
target = (
    GPUTarget(backend, int(architecture), 32) if backend == "cuda" else GPUTarget(backend, architecture, 64)
)
triton.runtime.driver.set_active(
    SimpleNamespace(get_current_target=lambda: target, get_current_device=int, get_current_stream=int)
)
tiling.chip_of = lambda device: tiling.Chip(132, int(sys.argv[3]), architecture == "90")
launch, shared_bytes = triton.JITFunction.run, {}


def only_compile(kernel, *arguments, **options):
    compiled = launch(kernel, *arguments, **options | {"warmup": True})
    shared_bytes[compiled.name] = max(shared_bytes.get(compiled.name, 0), compiled.metadata.shared)


triton.JITFunction.run = only_compile
shape = replace(SHAPES["1b"], layers=1)
model = Llama(shape).to(torch.bfloat16)
with torch.device("meta"):
    model(torch.empty(1, 2049, dtype=torch.int64), torch.empty(2048, 64), TunedOperations(), 1.0).backward()
    copies = list(model.parameters())
    MixedAdamW([each.float() for each in copies], copies, 1e-4, (0.9, 0.95), 1e-8, 0.1).step()
    for rows in map(int, sys.argv[4:]):
        cache = torch.empty(1, 2, rows, shape.kv_heads, 1024, shape.head_width, dtype=torch.bfloat16)
        tokens, steps = torch.empty(rows, dtype=torch.int64), torch.empty((), dtype=torch.int64)
        decoder.Decoder(
            model, cache, torch.empty(64), tokens, torch.empty(rows, shape.vocabulary), steps, 7
        ).step()
print(json.dumps(shared_bytes))
