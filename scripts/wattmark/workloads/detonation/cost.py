"""The work of one cell in one step, for the solver's place on a roofline.

An add, a multiply, a division and a square root of physics.c count as one operation each, though the last
two cost a device far more. What only some cells do (burning, the two ends), and what tiles and halos do
twice, does not count. So the rates that follow from these are lower than the device's true ones.
"""

from wattmark.workloads.detonation.problem import FIELDS

# For each function: its operations, and its calls.
OPERATIONS = {
    "primitive": (10, 2),
    "reconstruct": (35, 4),
    "flux": (47, 4),
    "moved": (15, 4),
    "mean": (10, 1),
    "without_traces": (3, 1),
    "signal_speed": (17, 1),
}
FLOPS = sum(operations * calls for operations, calls in OPERATIONS.values())
# The first stage reads the state and writes the prediction. The second reads both and writes the state.
VALUES_MOVED = 5 * FIELDS


def bytes_moved(precision: str) -> int:
    return VALUES_MOVED * {"fp64": 8, "fp32": 4}[precision]
