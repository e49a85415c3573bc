"""The real network, on every engine. Each engine needs a process of its own."""

import functools
import json
import math
import os
import pickle
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from support.folder import REPOSITORY
from support.needs import need
from wattmark.worker.engines import engines
from wattmark.worker.replicas import relative_error
from wattmark.workloads.resnet50 import checks, definition, reference

pytestmark = pytest.mark.slow


def stepped(engine, devices=1, xla=False, precision="fp32", mode="training", steps=4, tuned=False):
    return _stepped(engine, devices, xla, precision, mode, steps, tuned)


@functools.cache
def _stepped(engine, devices, xla, precision, mode, steps, tuned):
    need(find_spec(engines()[engine].package), engine)
    settings = {"engine": engine, "devices": devices, "xla": xla, "precision": precision, "mode": mode}
    settings |= {"device_kind": "cpu", "batch_size": 2, "tuned": tuned}
    with tempfile.TemporaryDirectory() as scratch:
        argv = [
            sys.executable,
            REPOSITORY / "tests/support/one_step.py",
            json.dumps(settings),
            str(steps),
            "out",
        ]
        subprocess.run(argv, env=os.environ | {"KERAS_BACKEND": engine}, cwd=scratch, check=True)
        return pickle.loads(Path(scratch, "out").read_bytes())


def teardown_module():
    _stepped.cache_clear()


def flat(tensors):
    return np.concatenate([tensor.ravel() for tensor in tensors])


def update(run, step=0, replica=0):
    return flat(run["states"][step][replica].weights) - flat(run["initial"])


def test_the_network_is_the_studys():
    run = stepped("tensorflow")
    assert (sum(weight.size for weight in run["initial"]), len(run["initial"])) == (25_559_081, 161)
    assert sum(math.prod(kernel) * math.prod(area) for kernel, area in run["layers"]) == 3_857_975_296
    assert sorted(run["decays"]) == [0] * 106 + [4e-5] * 55  # batch norm excepted


@pytest.mark.parametrize(("devices", "xla"), [(1, False), (2, False), (2, True)])
def test_both_engines_give_the_same_loss_and_update(devices, xla):
    assert_same_steps(stepped("tensorflow", devices, xla), stepped("jax", devices), devices)


@pytest.mark.parametrize(("devices", "tuned"), [(2, False), (1, True)])
def test_pytorch_gives_the_same_loss_and_update(devices, tuned):
    ours, theirs = stepped("pytorch", devices, steps=2, tuned=tuned), stepped("jax", devices)
    assert_same_steps(ours, theirs, devices)
    tensors = zip(
        ours["states"][0][0].weights, theirs["states"][0][0].weights, theirs["initial"], strict=True
    )
    assert max(relative_error(a - before, b - before) for a, b, before in tensors) < 0.03


@pytest.mark.parametrize(("devices", "tuned"), [(2, True), (1, "with convolutions")])
def test_the_tuned_step_is_the_plain_one(devices, tuned):
    ours, plain = stepped("jax", devices, steps=2, tuned=tuned), stepped("jax", devices)
    assert_same_steps(ours, plain, devices)
    # Tensor by tensor, since the first convolution is too small a part of the whole to show.
    tensors = zip(ours["states"][0][0].weights, plain["states"][0][0].weights, plain["initial"], strict=True)
    assert max(relative_error(a - before, b - before) for a, b, before in tensors) < 0.03
    assert ours["decays"] == plain["decays"]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_tuned_pool_gives_a_tied_windows_gradient_to_its_first_largest(dtype):
    need(find_spec("jax"), "jax")
    import jax

    from wattmark.workloads.resnet50.tuned_stem import max_pool

    random = np.random.default_rng(0)
    x, gradient = (jax.numpy.array(random.integers(4, size=(2, n, n, 3)), dtype) for n in (8, 4))
    (ours, our_way_back), (plain, plain_way_back) = jax.vjp(max_pool, x), jax.vjp(max_pool.fun, x)
    assert np.array_equal(ours, plain)
    assert np.array_equal(our_way_back(gradient)[0], plain_way_back(gradient)[0])


def assert_same_steps(ours, theirs, devices):
    for replica in range(devices):
        first, second = ours["states"][0][replica], theirs["states"][0][replica]
        assert first.output == pytest.approx(second.output, rel=1e-5)
        assert relative_error(flat(first.statistics), flat(second.statistics)) < 1e-5
    # Rounding flips a few ReLUs, which is what is left. The second step brings in the momentum.
    errors = [relative_error(update(ours, step), update(theirs, step)) for step in (0, 1)]
    assert max(errors) < 0.01


@pytest.mark.parametrize("engine", ["tensorflow", "jax"])
def test_replicas_share_gradients_and_not_statistics(engine):
    alone, pair = stepped(engine), stepped(engine, 2)
    first, second = pair["states"][0]
    assert np.array_equal(flat(first.weights), flat(second.weights))
    # Replica 0 has the single device's batch, so only a global batch norm would change these.
    assert first.output == pytest.approx(alone["states"][0][0].output, rel=1e-5)
    assert relative_error(flat(first.statistics), flat(alone["states"][0][0].statistics)) < 1e-5
    assert first.output != second.output
    assert relative_error(update(pair), update(alone)) > 0.3


@pytest.mark.parametrize(("engine", "devices"), [("tensorflow", 1), ("jax", 2)])
def test_the_step_is_nesterovs_on_the_mean_gradient(engine, devices):
    """The classifier's bias has a gradient that sums to 0, with -1/images, nearly, at each label."""
    bias = stepped(engine, devices)["states"][0][0].weights[-1]
    labels = np.concatenate([definition.synthetic_batch(2, replica)[1] for replica in range(devices)])
    assert bias[labels] == pytest.approx(definition.LEARNING_RATE * 1.9 / len(labels), rel=0.02)


@pytest.mark.parametrize("engine", ["tensorflow", "jax"])
def test_it_learns_fixed_labels_and_the_benchmarks_keep_changing(engine):
    losses = stepped(engine)["losses"]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] - 1
    assert min(stepped(engine, 2)["losses"]) > 6


@pytest.mark.parametrize("tuned", [False, True])
def test_fp16_undoes_its_loss_scale(tuned):
    half, full = stepped("jax", precision="fp16", steps=1, tuned=tuned), stepped("jax")
    assert half["losses"][0] == pytest.approx(full["losses"][0], rel=5e-3)
    assert 0 < relative_error(update(half), update(full)) < 0.3


@pytest.mark.parametrize(
    ("engine", "precision", "tuned"),
    [("tensorflow", "fp32", False), ("jax", "bf16", False), ("jax", "bf16", True), ("pytorch", "bf16", True)],
)
def test_inference_matches_numpy_in_its_own_precision_only(engine, precision, tuned):
    replicas = stepped(engine, 2, precision=precision, mode="inference", steps=1, tuned=tuned)["states"][0]
    expected = [
        reference.inference_logits(definition.synthetic_batch(1, replica)[0][0]) for replica in (0, 1)
    ]
    assert "logits within" in checks.check_inference(replicas, expected, precision)
    with pytest.raises(checks.WrongAnswerError):  # the wrong images, or bf16 passed off as fp32
        checks.check_inference(replicas, expected[::-1] if precision == "fp32" else expected, "fp32")
