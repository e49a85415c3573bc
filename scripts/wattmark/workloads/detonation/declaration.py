"""What Wattmark knows of `detonation`: its options, its points and its metrics."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from wattmark.errors import UserError
from wattmark.options import Axis, Count, Positive
from wattmark.records.model import Better
from wattmark.workloads.base import Defaults, Reported, Role, Settings, Target, Term, Variant
from wattmark.workloads.cases import as_variants
from wattmark.workloads.detonation import problem
from wattmark.workloads.detonation.problem import COARSE_GRID, CYCLE_STEPS, Conditions, grid_of
from wattmark.workloads.kernels import KernelOptions, KernelWorkload, lacks_backend

MOST_CELLS_A_SIDE = 65_536
MOST_PHYSICS_ROWS = 4096  # its cost grows with the cube
MOST_STRETCH = 2
# By whether the device is a GPU. The first outgrows any GPU's cache; the second suits two CPU cores.
TIMED_GRID = {True: "4096x1448", False: "1024x362"}
PHYSICS_GRID = {"quick": {True: "384x136", False: COARSE_GRID}, "full": {True: "768x272", False: "192x68"}}
QUICK_WINDOW_S = 2.5  # with a margin over what power needs
_OTHER_METRICS: tuple[tuple[str, str, str, Better], ...] = (
    ("time_to_solution", f"s for {problem.JOB_STEPS:,} steps", "A whole job at the window's pace.", "lower"),
    ("flop_rate", "GFLOP/s", "The solver's arithmetic.", "higher"),
    ("memory_rate", "GB/s", "The least memory traffic that the solver needs.", "higher"),
    ("first_stage_time", "ms", "A step's first stage.", "lower"),
    ("second_stage_time", "ms", "A step's second stage, with the reaction.", "lower"),
    ("clock_time", "ms", "Choosing the time step.", "lower"),
    ("halo_time", "ms", "Packing halos and waiting for them.", "lower"),
    ("wave_speed", "m/s", "The speed of the steady wave.", "higher"),
    ("mass_flow", "kg/s", "The flow through the engine.", "higher"),
    ("specific_impulse", "s", "The thrust for the weight of that flow.", "higher"),
    ("unburnt", "%", "The share of the mixture that leaves unburnt.", "lower"),
)


def _is_a_grid(text: str) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,8}x[1-9][0-9]{0,8}", text):
        raise ValueError(f"{text!r} is not a grid. Give the cells around and along, such as 4096x1448")
    (rows, cells), least = grid_of(text), grid_of(COARSE_GRID)
    if rows < least[0] or cells < least[1]:
        raise ValueError(f"{text} is too coarse to hold a wave. Give {COARSE_GRID} or more")
    if max(rows, cells) > MOST_CELLS_A_SIDE:
        raise ValueError(f"{text} is past the limit of {MOST_CELLS_A_SIDE:,} cells a side. Give fewer")
    square = rows * problem.ALONG_M / problem.AROUND_M
    if not 1 / MOST_STRETCH <= cells / square <= MOST_STRETCH:
        raise ValueError(
            f"the cells of {text} are over {MOST_STRETCH} times as long as wide. "
            f"Those of {rows}x{round(square)} are square"
        )
    return text


Grid = Annotated[str, AfterValidator(_is_a_grid)]


class DetonationOptions(KernelOptions):
    """By default a window lasts 2.5 s, or 10 s with full effort."""

    precision: Axis[Literal["fp64", "fp32"]] | None = None
    """The precision of the arithmetic. When absent: `fp64`; with full effort, both."""
    cells: Axis[Grid] | None = None
    """The timed grid, as cells around x cells along. Give a large CPU the GPU's grid.
    When absent: `4096x1448`; on a CPU, `1024x362`."""
    scaling: Axis[Literal["strong", "weak"]] | None = None
    """`strong` splits one grid over the devices, and `weak` gives each device a whole grid.
    When absent: `strong`; with full effort, both."""
    physics_cells: Axis[Grid] | None = None
    """The grids to run to a steady wave, besides 96x34. When absent: `384x136`, or with full effort
    `768x272`; on a CPU none, or `192x68`."""
    subdomains_per_device: Axis[Annotated[Count, Field(le=8)]] = [1]
    """More than 1 shows the cost of the split on a single GPU."""
    steps_per_exchange: Axis[Annotated[Count, Field(ge=2, le=16)]] = [CYCLE_STEPS]
    """The steps between exchanges of halos. Fewer steps repeat less work, but need more launches."""
    plenum_atm: Annotated[Positive, Field(le=100)] = Conditions.plenum_atm
    """The pressure that feeds the injectors."""
    plenum_k: Annotated[Positive, Field(ge=100, le=1000)] = Conditions.plenum_k
    """The temperature of the fresh mixture in the plenum."""
    throat_share: Annotated[Positive, Field(le=1)] = Conditions.throat_share
    """The injectors' throat area, as a share of the face."""
    exhaust_bar: Positive = Conditions.exhaust_bar
    """The pressure outside, which must be below the plenum's."""
    courant: Annotated[Positive, Field(ge=0.1, le=0.9)] = Conditions.courant
    """The time step, as a share of the longest stable one."""


class Detonation(KernelWorkload[DetonationOptions]):
    kind = "detonation"
    revision = 1
    title = "Detonation"
    description = "Simulates a rotating detonation engine, with its grid split over the GPUs."
    metrics = (
        Reported("cell_updates", "cells/s", "Cells advanced by one step in a second."),
        *(Reported(*words, is_judged=False) for words in _OTHER_METRICS),
    )
    roles = KernelWorkload.roles | {"physics_cells": Role.PROTOCOL}
    vocabulary = ("physics",)
    terms = {
        "strong": Term("strong scaling", "One grid is split over the GPUs."),
        "weak": Term("weak scaling", "Each GPU has a grid of that size."),
    }
    rank = 20
    preferred = {"precision": "fp64"}  # its answers are trusted in fp64
    plots = (
        *("temperature", "scaling", "efficiency", "per_watt"),
        *("on_roofline", "time_to_solution", "kernel_times", "trace"),
    )
    poster_plots = ("temperature", "efficiency")
    module = "wattmark.workloads.detonation.benchmark"
    plots_module = "wattmark.workloads.detonation.plots"
    options_model = DetonationOptions
    artefacts = {"temperature": problem.FIELD_FILE}

    def check_options(self, options: DetonationOptions, defaults: Defaults) -> None:
        super().check_options(options, defaults)
        if options.exhaust_bar * problem.BAR_PA >= options.plenum_atm * problem.ATMOSPHERE_PA:
            raise ValueError("exhaust_bar: it reaches `plenum_atm`, so nothing would flow. Lower it")
        for grid in options.physics_cells or []:
            if grid_of(grid)[0] > MOST_PHYSICS_ROWS:
                raise ValueError(
                    f"physics_cells: {grid} is past the limit of {MOST_PHYSICS_ROWS} cells around. Give fewer"
                )

    def device_counts(self, options: DetonationOptions, defaults: Defaults, offered: list[int]) -> list[int]:
        """A grid of the user's that no count can split is a mistake. Otherwise those cases are skipped."""
        splits = 1 if "weak" in (options.scaling or []) else min(offered)
        for grid in options.cells or []:
            subdomains = splits * min(options.subdomains_per_device)
            if reason := problem.too_few_rows(grid_of(grid)[0], subdomains, min(options.steps_per_exchange)):
                raise UserError(f"workloads.detonation.{reason}.")
        return offered

    @staticmethod
    def _cases(options: DetonationOptions, defaults: Defaults, target: Target) -> Iterator[Settings]:
        for scaling, cells, subdomains, steps in product(
            options.scaling or (["strong", "weak"] if defaults.effort == "full" else ["strong"]),
            options.cells or [TIMED_GRID[target.is_gpu]],
            options.subdomains_per_device,
            options.steps_per_exchange,
        ):
            yield {
                "variant": scaling,
                "cells": cells,
                "subdomains_per_device": subdomains if subdomains > 1 else None,
                "steps_per_exchange": steps if steps != CYCLE_STEPS else None,
            }

    def variants(self, options: DetonationOptions, defaults: Defaults, target: Target) -> Iterator[Variant]:
        is_full = defaults.effort == "full"
        grids = set(options.physics_cells or [PHYSICS_GRID[defaults.effort][target.is_gpu]]) - {COARSE_GRID}
        shared: Settings = {"physics_cells": sorted(grids, key=grid_of)}
        given = {key: getattr(options, key) for key in vars(Conditions())}
        shared |= {key: value for key, value in given.items() if value != getattr(Conditions, key)}
        window_s = options.window_s or (None if is_full else QUICK_WINDOW_S)
        precisions = options.precision or (["fp64", "fp32"] if is_full else ["fp64"])
        for backend, precision in product(self.backends(options, target), precisions):
            chosen = {"backend": backend, "precision": precision}
            if reason := lacks_backend(backend, target):
                yield Variant(chosen, skip_reason=reason)
            else:
                cases = self._cases(options, defaults, target)
                yield from as_variants(shared | chosen, cases, window_s, options, defaults)


WORKLOAD = Detonation()
