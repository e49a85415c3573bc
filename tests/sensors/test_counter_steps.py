"""NVML's energy counter moves every 0.1 s. These replay it on a simulated clock."""

import random
import threading
import time
from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from support.needs import recording
from support.readings import window_energy
from wattmark.records.trace import Reading
from wattmark.runner.sampler import Sampler
from wattmark.sensors.base import SensorInfo
from wattmark.sensors.counter_steps import SteppedCounter, read_all
from wattmark.worker.pacing import WarmUps

INFO = SensorInfo("gpu0", "gpu", has_stepped_counter=True)
READ_S = 0.0036


class Card:
    """`joules_at` is the true energy. A reading takes time, and one in thirty is slow, as on an H100."""

    def __init__(self, joules_at, seed, period_s=0.1, phase_s=None, slow_share=1 / 30):
        self.random = random.Random(seed)
        self.joules_at, self.period_s, self.slow_share = joules_at, period_s, slow_share
        self.phase_s = self.random.uniform(0, period_s) if phase_s is None else phase_s
        self.time_s, self.busy_s = self.random.uniform(0.2, 0.3), 0
        self.counter = SteppedCounter(self.read_j, 0.1, lambda: self.time_s, self.sleep)

    def sleep(self, seconds):
        self.time_s += seconds + self.random.uniform(0, 0.0003)

    def read_j(self):
        read_s = 0.017 if self.random.random() < self.slow_share else READ_S
        seen_s = self.time_s + self.random.uniform(0, read_s)
        self.time_s, self.busy_s = self.time_s + read_s, self.busy_s + read_s
        return self.joules_at((seen_s - self.phase_s) // self.period_s * self.period_s + self.phase_s)

    def read(self, after_next_step):
        return [reading for _, reading in read_all({"gpu0": self.counter}, after_next_step)]

    def window(self, start_s, end_s, instant_w=None):
        """The sampler's readings for one window, and the energy that they give."""
        self.time_s = start_s
        readings = self.read(after_next_step=True)
        self.counter.keep_located()
        self.time_s = end_s + 0.001
        readings += self.read(after_next_step=False)
        if instant_w:
            readings += [
                Reading(time_s, power_w=instant_w) for time_s in np.arange(start_s - 0.1, end_s + 0.2, 0.1)
            ]
        return window_energy(INFO, readings, start_s, end_s)[0]


def test_a_recorded_h100_at_its_limit_is_within_one_percent_wherever_the_window_lies():
    before_s, _, energy_mj, _ = np.loadtxt(recording("h100/counter_ticks.csv"), delimiter=",", skiprows=1).T
    steps = np.flatnonzero(np.diff(energy_mj)) + 1
    period_s, phase_s = np.polyfit(range(len(steps)), before_s[steps], 1)

    def joules_at(time_s):
        return energy_mj[steps[round((time_s - phase_s) / period_s)]] / 1e3

    for seed, start_s in enumerate(np.arange(2, 11.5, 0.037)):
        card = Card(joules_at, seed, period_s, phase_s, slow_share=0)
        card.counter.locate_steps()
        energy = card.window(start_s, start_s + 2.15)
        assert energy.energy_j / 2.15 == pytest.approx(698.0, rel=0.01)


@pytest.mark.parametrize("start_s", [2, 600], ids=["at once", "after a long compile"])
@pytest.mark.parametrize("drift", [0, -4e-5, 4e-5])
def test_idle_time_on_either_side_stays_out(start_s, drift):
    end_s, counted = start_s + 2.15, 0

    def joules_at(time_s):
        return 70 * time_s + 630 * (min(max(time_s, start_s), end_s) - start_s)

    for seed in range(200):
        card = Card(joules_at, seed, 0.1 * (1 + drift))
        card.counter.locate_steps()
        for card.time_s in range(10, start_s - 5, 10):
            card.counter.keep_located()
        energy = card.window(start_s, end_s, instant_w=700)
        assert energy.energy_j / 2.15 == pytest.approx(700, rel=0.01)
        counted += energy.method == "counter"
    assert counted >= 190


class StallingCard(Card):
    """In a recording of an H100, a reading that starts 3 to 6 ms after a step ends about 21 ms after it."""

    def read_j(self):
        since_step_s = (self.time_s - self.phase_s) % self.period_s
        if 0.003 < since_step_s < 0.018:
            self.time_s += 0.018 - since_step_s
        return super().read_j()


def test_steps_are_located_although_the_card_stalls_after_each():
    energies = []
    for seed in range(200):
        card = StallingCard(lambda time_s: 700 * time_s, seed, slow_share=0)
        card.counter.locate_steps()
        energies.append(card.window(5, 7.15, instant_w=680))
    assert [energy.energy_j / 2.15 for energy in energies] == pytest.approx([700] * 200)


def test_eight_counters_take_under_four_percent_of_a_core():
    """In a run like the default study's: 13 s, with two windows."""
    cards = [Card(lambda time_s: 700 * time_s, seed) for seed in range(80)]
    for card in cards:
        card.counter.locate_steps()
        card.window(5, 7.15)
        card.window(8, 10.15)
    assert 8 * np.mean([card.busy_s for card in cards]) / 13 < 0.04


def test_no_counter_of_eight_loses_the_windows_end_while_the_others_are_read():
    clock, counted_w = Card(None, seed=0), []  # one host, so one time

    def counter(phase_s):
        def read_j():
            clock.sleep(READ_S)
            return 70 * ((clock.time_s - READ_S / 2 - phase_s) // 0.1)

        return SteppedCounter(read_j, 0.1, lambda: clock.time_s, clock.sleep)

    for _ in range(50):
        counters = {f"gpu{index}": counter(clock.random.uniform(0, 0.1)) for index in range(8)}
        for each in counters.values():
            each.locate_steps()
        start_s, end_s = clock.time_s, clock.time_s + 2.15
        readings = list(read_all(counters, after_next_step=True))
        clock.time_s = end_s + 0.001
        readings += read_all(counters, after_next_step=False)
        for name in counters:
            own = [reading for sensor, reading in readings if sensor == name]
            counted_w.append((window_energy(INFO, own, start_s, end_s)[0].counter_j or 0) / 2.15)
    assert counted_w.count(pytest.approx(700)) >= 0.99 * 400


@pytest.mark.parametrize("period_s", [0.001, 0.02, 0.05, 0.07, 0.5, 1])
def test_a_counter_with_another_period_yields_to_instant_power(period_s):
    for seed in range(50):
        card = Card(lambda time_s: 700 * time_s, seed, period_s)
        card.counter.locate_steps()
        assert card.window(5, 7.15, instant_w=700).energy_j / 2.15 == pytest.approx(700, rel=0.01)


def test_a_counter_that_freezes_in_the_window_gives_no_low_power():
    card = Card(lambda time_s: 210 * min(time_s, 6), seed=0)
    card.counter.locate_steps()
    energy = card.window(5, 10, instant_w=210)
    assert (energy.energy_j, energy.sampled_j) == (None, pytest.approx(1050))


@pytest.mark.slow
@pytest.mark.parametrize("opens_late", [False, True])
def test_the_sampler_reads_one_counter_at_a_time_and_gives_each_its_power(opens_late):
    inside, met, readings = threading.Lock(), [], defaultdict(list)

    def gpu(index):
        def read(with_counter):
            now_s, energy_j = time.monotonic(), None
            if with_counter:
                met.append(inside.locked())
                with inside:
                    energy_j = 700 * ((now_s + index / 80) // 0.1 * 0.1)
                    time.sleep(0.002)
            return Reading(now_s, energy_j, 700)

        return SimpleNamespace(info=replace(INFO, name=f"gpu{index}"), read=read)

    sampler = Sampler(list(map(gpu, range(8))), lambda name, r: readings[name].append(r), lambda: None, 0)
    with sampler.running(opens_late):
        time.sleep(2 if opens_late else 0)  # a worker starts
        sampler.mark_edge(opens=True)
        start_s = time.monotonic()
        time.sleep(2.15)
        end_s = time.monotonic()
        sampler.mark_edge(opens=False)
        time.sleep(0.3)
    assert set(met) == {False}
    assert any(reading.step_s for own in readings.values() for reading in own)
    powers_w = [
        window_energy(INFO, own, start_s, end_s)[0].energy_j / (end_s - start_s) for own in readings.values()
    ]
    assert powers_w == pytest.approx([700] * 8, rel=0.01)


def test_a_gpus_first_window_with_a_power_has_the_long_warm_up():
    warm_ups = WarmUps()
    asked = [(0.05, True, True), (2, False, False), (2, True, False), (2, True, False)]  # on a GPU, a burst
    assert [warm_ups.next_s(*window) for window in asked] == pytest.approx([0.0075, 0.3, 3, 0.3])
