"""The port to PyTorch: DistributedDataParallel. Tuned, the network is compiled and a step is one graph."""

import hashlib

import torch

from wattmark.worker.engines.base import Settings, Tensor
from wattmark.worker.engines.pytorch import ENGINE, Graph, Group, dtype_of, mixed_precision
from wattmark.worker.replicas import Array, ReplicaState
from wattmark.workloads.resnet50 import definition, torch_network
from wattmark.workloads.resnet50.training import Recipe


def _on_host(tensor: Tensor) -> Array:
    array: Array = tensor.detach().to("cpu", torch.float32, copy=True).numpy()
    return array


class Program:
    def __init__(self, settings: Settings, group: Group, initial: list[Array], recipe: Recipe) -> None:
        self._group, self._recipe, self._precision = group, recipe, settings["precision"]
        device, is_training = group.device, settings["mode"] == "training"
        is_tuned, on_gpu = settings.get("tuned"), device.type == "cuda"
        # Without matrix units, a GPU's convolutions are faster with the channels first.
        is_plain_fp32 = on_gpu and self._precision == "fp32"
        layout = torch.contiguous_format if is_plain_fp32 else torch.channels_last
        self._model = torch_network.build(initial).to(device, memory_format=layout).train(is_training)

        images, labels = map(torch.from_numpy, definition.synthetic_batch(settings["batch_size"], group.rank))
        images = images.to(device, dtype_of(self._precision)).permute(0, 3, 1, 2)
        images = torch_network.fold_images(images) if is_tuned and not is_plain_fp32 else images
        self._images, self._labels = images.contiguous(memory_format=layout), labels.to(device, torch.int64)
        self._steps = torch.zeros((), dtype=torch.int64, device=device)
        self._output: Tensor = None

        network = group.data_parallel(self._model) if is_training else self._model
        self._network = ENGINE.compiled(network) if is_tuned and on_gpu else network
        by_decay: dict[float, list[Tensor]] = {}
        for weight, decay in zip(self._model.parameters(), recipe.decays, strict=True):
            by_decay.setdefault(decay, []).append(weight)
        groups = [{"params": weights, "weight_decay": decay} for decay, weights in by_decay.items()]
        rate, momentum = definition.LEARNING_RATE, definition.MOMENTUM
        self._optimiser = torch.optim.SGD(groups, rate, momentum, nesterov=True, fused=True)

        step = self._train if is_training else self._infer
        # Not every version of NCCL and RCCL can have its all-reduce recorded.
        self.step = Graph(step) if is_tuned and on_gpu and not (is_training and group.size > 1) else step
        self.wait = group.wait

    def _logits(self) -> Tensor:
        with mixed_precision(self._group.device, self._precision):
            return self._network(self._images).float()

    def _train(self) -> None:
        self._optimiser.zero_grad()
        labels, scale = self._recipe.labels_at(self._steps, self._labels), self._recipe.loss_scale
        loss = torch.nn.functional.cross_entropy(self._logits(), labels)
        (loss * scale).backward()
        if scale != 1:
            torch._foreach_div_([weight.grad for weight in self._model.parameters()], scale)
        self._optimiser.step()
        self._output = loss.detach()
        self._steps += 1

    def _infer(self) -> None:
        with torch.no_grad():
            self._output = self._logits()
        self._steps += 1

    def replicas(self) -> list[ReplicaState]:
        """All of them on rank 0, and none on the others."""
        variables = list(map(_on_host, torch_network.variables(self._model)))
        weights, statistics = definition.weights_and_statistics(variables)
        # Weights that equal rank 0's stay where they are, or hundreds of ranks would fill its memory.
        digest = hashlib.sha256(b"".join(each.tobytes() for each in weights)).hexdigest()
        is_copy = self._group.of_all(digest)[0] == digest
        own = [_on_host(self._output), *statistics, *([] if is_copy else weights)]
        counts, split = self._group.of_all(int(self._steps)), len(statistics)
        return [
            ReplicaState(steps, output, held[split:] or weights, held[:split])
            for steps, (output, *held) in zip(counts, self._group.gathered(own), strict=False)
        ]


class Port:
    def __init__(self, settings: Settings) -> None:
        self.versions = ENGINE.versions()
        group, initial = Group(settings), definition.initial_weights()
        ENGINE.use_precision(settings["precision"])
        torch.backends.cudnn.benchmark = True
        self.arithmetic = Recipe(settings["precision"], *definition.weights_and_statistics(initial))
        self.program = Program(settings, group, initial, self.arithmetic)
        self.agreed = group.agreed
