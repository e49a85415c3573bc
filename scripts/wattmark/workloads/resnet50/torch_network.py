"""ResNet-50 v1 in PyTorch, from the definition's weights."""

import torch
from torch import nn
from torch.nn import functional

from wattmark.worker.engines.base import Tensor
from wattmark.worker.replicas import Array
from wattmark.workloads.resnet50 import definition

FOLDED_CHANNELS = 16  # twelve, padded to what the matrix units load at once


def _layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs, definition.BATCH_NORM_EPSILON, 1 - definition.BATCH_NORM_DECAY),
    )


def _folded(x: Tensor) -> Tensor:
    """Each 2x2 patch becomes one pixel."""
    return functional.pad(functional.pixel_unshuffle(x, 2), (0, 0, 0, 0, 0, FOLDED_CHANNELS - 4 * x.shape[1]))


def fold_images(images: Tensor) -> Tensor:
    """With the convolution's padding of 3, moved by the row and column of zeros that its kernel gains."""
    return _folded(functional.pad(images, (4, 2, 4, 2)))


class Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.norm = _layer(3, 64, 7, stride=2)

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[1] == FOLDED_CHANNELS:
            # 7x7 at stride 2 on three channels is 4x4 at stride 1 on twelve, which matrix units can use.
            x = functional.conv2d(images, _folded(functional.pad(self.convolution.weight, (1, 0, 1, 0))))
        else:
            x = self.convolution(images)
        return functional.max_pool2d(torch.relu(self.norm(x)), 3, 2, ceil_mode=True)


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, projects: bool) -> None:
        super().__init__()
        self.shortcut = _layer(inputs, 4 * width, 1, stride) if projects else nn.Identity()
        narrow = _layer(inputs, width, 1, stride), nn.ReLU(True), _layer(width, width, 3), nn.ReLU(True)
        self.residual = nn.Sequential(*narrow, _layer(width, 4 * width, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.shortcut(x) + self.residual(x))


def variables(model: nn.Module) -> list[Tensor]:
    """Views of them, in the order and the layout of definition.initial_weights."""
    held = (tensor for tensor in model.state_dict().values() if tensor.is_floating_point())
    return [tensor.permute(2, 3, 1, 0) if tensor.ndim == 4 else tensor.t() for tensor in held]


def build(initial: list[Array]) -> nn.Module:
    parts, channels = list[nn.Module]([Stem()]), 64
    for width, blocks, stride in definition.STAGES:
        for block in range(blocks):
            parts.append(Block(channels, width, stride if block == 0 else 1, projects=block == 0))
            channels = 4 * width
    model = nn.Sequential(
        *parts, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, definition.CLASSES)
    )
    for variable, value in zip(variables(model), initial, strict=True):
        variable.copy_(torch.from_numpy(value))
    return model
