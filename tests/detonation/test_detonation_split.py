"""One field, however it is split and whatever computes it."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from detonation_support import after_cycles, coarse_wave, openmp_threads

from support.folder import REPOSITORY
from support.kernels import cpu_device, cpu_settings
from wattmark.backends import openmp
from wattmark.backends.devices import open_devices
from wattmark.workloads.detonation.checks import field_difference
from wattmark.workloads.detonation.problem import Problem
from wattmark.workloads.detonation.tiles import Tiling

# Uneven splits, two strips of work groups, and at eight subdomains next to no interior.
PROBLEM = Problem(197, 70, cycle_steps=3)
NARROW = Tiling(64, 7, 1)


@functools.cache
def whole():
    solver = after_cycles(PROBLEM, [cpu_device("openmp")], 4)
    return solver.field(), solver.clocks()[0]


@pytest.mark.parametrize(("count", "tiling"), [(1, NARROW), (2, None), (3, None), (8, None), (8, NARROW)])
def test_subdomains_on_one_device(count, tiling):
    whole()
    with openmp_threads(2):
        solver = after_cycles(PROBLEM, [cpu_device("openmp")] * count, 4, tiling=tiling)
    assert field_difference(solver.field(), whole()[0]) < 1e-12
    assert solver.clocks() == [whole()[1]] * count


def run_on_opencl_devices():
    devices = open_devices(cpu_settings("opencl", devices=3))
    for count in (1, 2, 3, 8):
        owners = [devices[index % 3] for index in range(count)]
        np.save(
            f"{count}.npy", after_cycles(PROBLEM, owners, 4, np.load("coarse.npy"), tiling=NARROW).field()
        )


@pytest.mark.usefixtures("needs_opencl")
def test_several_opencl_devices_give_openmps_field():
    np.save("coarse.npy", coarse_wave().field)
    folders = [REPOSITORY / "scripts", REPOSITORY / "tests", Path(__file__).parent]
    env = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "POCL_DEVICES": "pthread pthread pthread"}
    program = f"import {__name__} as tests; tests.run_on_opencl_devices()"
    subprocess.run([sys.executable, "-c", program], env=os.environ | env, check=True)
    differences = [field_difference(np.load(f"{count}.npy"), whole()[0]) for count in (1, 2, 3, 8)]
    print(differences)
    assert max(differences) < 1e-12


class LazyQueue(openmp.Queue):
    """It keeps only the promises of a GPU's queue: its work waits until something needs it, or until its
    turn comes in a random order. So a missing event gives a wrong field here, not now and then on a node."""

    def __init__(self, queues, random):
        self.work, self.done, self.queues, self.random = [], 0, queues, random
        queues.append(self)

    def run_to(self, count):
        while self.done < count:
            self.done += 1
            self.work[self.done - 1]()

    def drain_all(self):
        for index in self.random.permutation(len(self.queues)):
            self.queues[index].run_to(len(self.queues[index].work))

    def launch(self, *arguments, **options):
        self.work.append(functools.partial(super().launch, *arguments, **options))

    def copy(self, *arguments):
        self.work.append(functools.partial(openmp.Queue().copy, *arguments))

    def mark(self):
        event = openmp.Event()
        event.reach = functools.partial(self.run_to, len(self.work))
        event.wait = self.drain_all
        return event

    def wait_for(self, event):
        self.work.append(event.reach)


@pytest.mark.parametrize("seed", range(12))
def test_the_events_alone_order_the_work(monkeypatch, seed):
    queues, random, device = [], np.random.default_rng(seed), cpu_device("openmp")
    expected = whole()
    monkeypatch.setattr(device, "new_queue", lambda: LazyQueue(queues, random))
    solver = after_cycles(PROBLEM, [device] * (2, 3, 8)[seed % 3], 4)
    assert field_difference(solver.field(), expected[0]) < 1e-12
    assert set(solver.clocks()) == {expected[1]}


@pytest.mark.parametrize("rows", [1, 5, 96, 4096, 65_536])
@pytest.mark.parametrize(("ranges", "multiprocessors"), [(1, 2), (1, 132), (2, 132)])
def test_tiles_cover_the_rows_and_are_not_too_long(rows, ranges, multiprocessors):
    tile_rows, tiles = Tiling(128, 48, 4).share_out(rows, 1448, ranges, multiprocessors)
    bands = tiles // (12 * ranges)
    assert (bands - 1) * tile_rows < rows <= bands * tile_rows
    assert tile_rows <= 48
