"""Steps one engine, and saves what it holds: `one_step.py SETTINGS_JSON STEPS FILE`."""

import json
import pickle
import sys
from pathlib import Path

from wattmark.worker import ranks
from wattmark.worker.engines import open_port
from wattmark.workloads.resnet50 import benchmark, definition

settings = json.loads(sys.argv[1])
if settings["devices"] == 1:
    definition.LABEL_STRIDE = 0  # so that there is something to learn
if settings["tuned"] == "with convolutions":  # as on GPUs before Hopper, and AMD's
    from wattmark.workloads.resnet50 import on_jax

    on_jax._keeps_channels_last = lambda device: False
if settings["engine"] == "pytorch" and settings["devices"] > 1 and not ranks.own_rank():
    sys.exit(ranks.run_ranks(settings))
port = open_port(benchmark.__name__, settings)
states, losses = [], []
for step in range(int(sys.argv[2])):
    port.program.step()
    port.program.wait()
    replicas = port.program.replicas()
    losses += [float(first.output.mean()) for first in replicas[:1]]
    states += [replicas] if step < 2 else []
layers = [] if settings["tuned"] or settings["engine"] == "pytorch" else port.arithmetic.model.layers
convolutions = [layer for layer in layers if hasattr(layer, "kernel")]
result = {
    "states": states,
    "losses": losses,
    "initial": port.arithmetic.initial_weights,
    "decays": port.arithmetic.decays,
    "layers": [(tuple(layer.kernel.shape), tuple(layer.output.shape[1:-1])) for layer in convolutions],
}
if ranks.is_reporter():
    Path(sys.argv[3]).write_bytes(pickle.dumps(result))
