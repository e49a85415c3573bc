from importlib.util import find_spec

import pytest

from support.needs import need
from support.runs import sweep
from support.workers import assert_metrics_as_declared, outcome_of
from wattmark.worker.errors import WrongAnswerError
from wattmark.workloads.burn_in import benchmark

pytestmark = pytest.mark.slow
SETTINGS = {
    "engine": "pytorch",
    "device_kind": "cpu",
    "devices": 1,
    "size": 64,
    "steps": 30,
    "gpu_indices": [5],
}


@pytest.fixture
def torch():
    need(find_spec("torch"), "PyTorch")
    import torch

    return torch


def spoil(monkeypatch, torch, change):
    """`change` takes the products so far, the last one last."""
    multiply, products = torch.mm, []

    def spoilt(*operands, **options):
        products.append(multiply(*operands, **options))
        change(products)
        return products[-1]

    monkeypatch.setattr(torch, "mm", spoilt)
    monkeypatch.setattr("wattmark.worker.pacing.Steps.warm_up", lambda *arguments: None)


@pytest.mark.parametrize("precision", ["fp64", "fp32", "fp16", "bf16"])
def test_a_sound_device_passes(monkeypatch, torch, precision):
    spoil(monkeypatch, torch, lambda products: None)
    (window,) = outcome_of(monkeypatch, benchmark.run, SETTINGS | {"precision": precision}).windows
    assert window.check.detail == "31 products on each device, equal in every bit"
    assert window.metrics[0].value == pytest.approx(30 * 2 * 64**3 / (window.end_s - window.start_s) / 1e12)
    assert_metrics_as_declared("burn_in", [window])


# The first two are what the others are compared with, and the last is the 33rd.
@pytest.mark.parametrize(("call", "age"), [(3, 0), (20, 0), (20, 5), (33, 0), (2, 0)])
def test_one_flipped_bit_fails_the_card(monkeypatch, torch, call, age):
    def flip(products):
        if len(products) == call:
            products[-1 - age].view(torch.int16)[7, 8] ^= 1

    spoil(monkeypatch, torch, flip)
    with pytest.raises(WrongAnswerError, match="GPU 5 gave different results"):
        outcome_of(monkeypatch, benchmark.run, SETTINGS | {"precision": "bf16"})


def test_a_card_that_is_always_wrong_in_the_same_way_fails(monkeypatch, torch):
    spoil(monkeypatch, torch, lambda products: products[-1].mul_(1.1))
    with pytest.raises(WrongAnswerError, match="GPU 5 gave a product that is off by"):
        outcome_of(monkeypatch, benchmark.run, SETTINGS | {"precision": "bf16"})


FLIP_ON_THE_SECOND_RANK = """
import os
if os.environ.get("WATTMARK_RANK", "").startswith("[1,"):
    import torch
    multiply, calls = torch.mm, []
    def flipping(*operands, **options):
        calls.append(multiply(*operands, **options))
        if len(calls) == 5:
            calls[-1].view(torch.int16)[0, 0] ^= 1
        return calls[-1]
    torch.mm = flipping
"""


def test_of_several_devices_only_the_faulty_one_is_named(torch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FLIP_ON_THE_SECOND_RANK)
    system = {"cpu_devices": 2, "env": {"PYTHONPATH": str(tmp_path)}}
    (record,) = sweep({"duration_s": 3}, system, name="burn_in")
    wanted = "Rank 1 of 2: Device 1 gave different results for the same product, in 1 place(s)."
    assert (record.status, record.reason) == ("check_failed", wanted)
