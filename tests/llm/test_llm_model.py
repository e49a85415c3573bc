"""The model's arithmetic, and that each check fails a wrong answer."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.needs import need

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _pytorch():
    need(all(map(find_spec, ("torch", "transformers", "triton"))), "the extra `pytorch-tests`")


def printed_by(script, *arguments, **env):
    """In a process of its own: TensorFlow and Triton each bring an LLVM, and the two collide."""
    argv = [sys.executable, HERE / script, *map(str, arguments)]
    return json.loads(subprocess.run(argv, env=os.environ | env, stdout=subprocess.PIPE, check=True).stdout)


def test_with_smollm2s_weights_it_gives_the_logits_of_transformers():
    found = printed_by("beside_transformers.py")
    assert found["is the shape called 135m"]
    assert found["every token"] < 1e-4
    assert found["from the cache"] < 1e-4
    assert found["loss"] < 1e-5


def test_the_tuned_kernels_compute_what_the_plain_path_does():
    found = printed_by("interpreted_kernels.py")
    # AdamW's first steps go by a gradient's sign, which rounding flips where it is near zero.
    assert found.pop("updates in fp16") < 0.1
    assert len(found) == 6
    assert {
        name: error for name, error in found.items() if not error < (1e-5 if "fp32" in name else 4e-3)
    } == {}


@pytest.mark.parametrize(
    ("backend", "architecture", "shared_bytes", "batch"),
    [("cuda", 90, 232_448, 1), ("hip", "gfx942", 65_536, 64)],
)
def test_the_tuned_kernels_compile_for_both_vendors(backend, architecture, shared_bytes, batch, tmp_path):
    arguments = backend, architecture, shared_bytes, batch
    needs = printed_by("compiled_kernels.py", *arguments, TRITON_CACHE_DIR=str(tmp_path))
    assert len(needs) >= 11
    assert max(needs.values()) <= shared_bytes


def test_each_check_fails_its_wrong_answer():
    said = printed_by("wrong_answers.py")
    assert said.pop("nothing wrong") == [None] * 4
    expected = {
        "no gradient reaches a matrix": "1 of 10 matrices did not move",
        "the optimiser never steps": "10 of 10 matrices did not move",
        "a weight overflows": "not finite",
        "a replica drifts": "Replica 1 disagrees",
        "a kernel has the wrong gradient": "The gradients differ",
        "prefill leaves the cache empty": "The logits and cache differ",
        "the cache holds another sequence": "The logits and cache differ",
        "the new token is not cached": "The logits and cache differ",
        "decoding forgets the position": "The logits and cache differ",
        "a step is lost": "counted [2] steps, not 3",
    }
    assert {
        fault: words if words in str(said[fault]) else said[fault] for fault, words in expected.items()
    } == expected
