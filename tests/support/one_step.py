"""Steps one engine, and saves what it holds: `one_step.py SETTINGS_JSON STEPS FILE`."""

import json
import pickle
import sys
from pathlib import Path

from wattmark.workloads.resnet50 import definition
from wattmark.workloads.resnet50.benchmark import start_engine

settings = json.loads(sys.argv[1])
if settings["devices"] == 1:
    definition.LABEL_STRIDE = 0  # so that there is something to learn
if settings["tuned"] == "with convolutions":  # as on GPUs before Hopper, and AMD's
    from wattmark.workloads.resnet50 import engine_jax

    engine_jax._keeps_channels_last = lambda device: False
engine = start_engine(settings)
states, losses = [], []
for step in range(int(sys.argv[2])):
    engine.step()
    engine.synchronise()
    replicas = engine.replicas()
    losses.append(float(replicas[0].output.mean()))
    states += [replicas] if step < 2 else []
layers = [] if settings["tuned"] else engine.arithmetic.model.layers
convolutions = [layer for layer in layers if hasattr(layer, "kernel")]
result = {
    "states": states,
    "losses": losses,
    "initial": engine.arithmetic.initial_weights,
    "decays": engine.arithmetic.decays,
    "layers": [(tuple(layer.kernel.shape), tuple(layer.output.shape[1:-1])) for layer in convolutions],
}
Path(sys.argv[3]).write_bytes(pickle.dumps(result))
