"""How often a fleet's rule is wrong, by simulation: `python benchmarks/false_alarms.py [FLEETS]`.

Each fleet has ten tests of three repeats. Noise is normal, between a node's runs and between sound nodes.
"""

import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.simulation import slow_node_states, sound_fleet_states

NOISES = [(0.5, 1), (1, 1), (2, 0), (2, 1), (4, 1)]  # in percent: of a run, and of a node
LOSSES = (8, 12, 20)

if __name__ == "__main__":
    fleets, random, rows = int(sys.argv[1]) if sys.argv[1:] else 200, np.random.default_rng(1), []
    for count in (3, 48, 500):
        for noise in NOISES:
            sound = [sound_fleet_states(random, count, *noise) for _ in range(fleets)]
            row = [count, "{}%, {}%".format(*noise), f"{np.mean([each['fail'] > 0 for each in sound]):.1%}"]
            row.append(f"{np.mean([each['undecided'] for each in sound]):.2f}")
            for loss in LOSSES:
                slow = slow_node_states(random, count, *noise, loss, fleets)
                row.append(f"{slow['fail'] / fleets:.0%}, {slow['pass'] / fleets:.1%}")
            rows.append(row)
    headers = ["Nodes", "Noise", "Sound fleets with a failure", "Nodes undecided in one"]
    headers += [f"{loss}% slow: fails, passes" for loss in LOSSES]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
