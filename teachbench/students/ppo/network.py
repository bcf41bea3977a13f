"""The actor-critic in PyTorch."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise, starmap
from typing import Any

import torch
from torch import Tensor, nn

from teachbench.students.ppo.layout import HEADING_FEATURES, Activation, Shape, patches
from teachbench.students.ppo.preprocessing import HEADINGS


class Linear(nn.Module):
    """A dense layer with weights of shape (inputs, outputs), which draws no random numbers."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.weight + self.bias


def _dense_layers(sizes: Sequence[int], activation: Activation) -> list[nn.Module]:
    kind = {"relu": nn.ReLU, "tanh": nn.Tanh}[activation]
    return [layer for pair in pairwise(sizes) for layer in (Linear(*pair), kind())]


class ImageEncoder(nn.Module):
    """One 3 × 3 convolution of the view, beside an embedding of the heading."""

    def __init__(self, view: int, filters: int) -> None:
        super().__init__()
        self.patches = patches(view)
        self.convolution = Linear(self.patches.shape[1], filters)
        self.heading = Linear(HEADINGS, HEADING_FEATURES)
        self.size = len(self.patches) * filters + HEADING_FEATURES

    def forward(self, inputs: Tensor) -> Tensor:
        image = self.convolution(inputs[:, self.patches]).relu().flatten(1)
        return torch.cat([image, self.heading(inputs[:, -HEADINGS:])], dim=1)


class Convolution(Linear):
    """A 3 × 3 convolution with a stride of 2 and a ReLU."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__(9 * channels, filters)

    def forward(self, inputs: Tensor) -> Tensor:
        filters = self.weight.T.unflatten(1, (-1, 3, 3))
        return nn.functional.conv2d(inputs, filters, self.bias, stride=2, padding=1).relu()


class PixelEncoder(nn.Module):
    """A stack of convolutions for each image. The other inputs pass as they are."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.images, self.size = shape.images, shape.convolved
        sizes = ((each.frames * each.colours, *shape.convolutions) for each in self.images)
        stacks = (nn.Sequential(*starmap(Convolution, pairwise(each))) for each in sizes)
        self.stacks = nn.ModuleList(stacks)

    def forward(self, inputs: Tensor) -> Tensor:
        pieces, done = [], 0
        for image, stack in zip(self.images, self.stacks, strict=True):
            pixels = inputs[:, image.columns].unflatten(1, image[1:]).movedim(-1, 2).flatten(1, 2)
            pieces += [inputs[:, done : image.start], stack(pixels).flatten(1)]
            done = image.columns.stop
        return torch.cat([*pieces, inputs[:, done:]], dim=1)


class LSTM(nn.Module):
    """An LSTM whose memory is wiped wherever an episode starts."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.from_input = Linear(inputs, 4 * size)
        self.from_hidden = Linear(size, 4 * size)

    def forward(self, inputs: Tensor, starts: Tensor, memory: Tensor) -> Tensor:
        hidden, cell = memory.clone()
        outputs = []
        drives = self.from_input(inputs).unflatten(0, starts.shape)
        for drive, kept in zip(drives, ~starts[..., None], strict=True):
            gates = drive + self.from_hidden(hidden * kept)
            write, keep, read, candidate = gates.chunk(4, dim=1)
            cell = keep.sigmoid() * cell * kept + write.sigmoid() * candidate.tanh()
            hidden = read.sigmoid() * cell.tanh()
            outputs.append(hidden)
        memory[0], memory[1] = hidden.detach(), cell.detach()
        return torch.cat(outputs)


class MinGRU(nn.Module):
    """A GRU whose gate and candidate read only the input. Its memory is wiped like the LSTM's."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.from_input = Linear(inputs, 2 * size)

    def forward(self, inputs: Tensor, starts: Tensor, memory: Tensor) -> Tensor:
        hidden, outputs = memory[0].clone(), []
        drives = self.from_input(inputs).unflatten(0, starts.shape)
        for drive, kept in zip(drives, ~starts[..., None], strict=True):
            share, candidate = drive.chunk(2, dim=1)
            hidden = torch.lerp(hidden * kept, candidate.tanh(), share.sigmoid())
            outputs.append(hidden)
        memory[0] = hidden.detach()
        return torch.cat(outputs)


class ActorCritic(nn.Module):
    """Image encoder → shared layers → memory → separate actor and critic. Any may be absent."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        dense = partial(_dense_layers, activation=shape.activation)
        image: list[Any] = [PixelEncoder(shape)] if shape.convolutions else []
        image += [ImageEncoder(shape.view, shape.filters)] if shape.view and shape.filters else []
        sizes = [image[0].size if image else shape.inputs, *shape.shared]
        self.encoder = nn.Sequential(*image, *dense(sizes))
        cell = shape.cell if shape.memory else None
        self.lstm = LSTM(sizes[-1], shape.memory) if cell == "lstm" else None
        self.mingru = MinGRU(sizes[-1], shape.memory) if cell == "mingru" else None
        sizes = [shape.memory or sizes[-1], *shape.hidden]
        self.actor = nn.Sequential(*dense(sizes), Linear(sizes[-1], shape.outputs))
        self.critic = nn.Sequential(*dense(sizes), Linear(sizes[-1], 1))
        self.log_std = nn.Parameter(torch.zeros(shape.outputs))

    def forward(self, inputs: Tensor, starts: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Return the actor's outputs and the values.

        `starts` has shape (time, sequences), and the rows of `inputs` follow its order. `memory`,
        of shape (2, sequences, size), holds the initial hidden state and is updated in place.
        """
        features = self.encoder(inputs)
        if cell := self.lstm or self.mingru:
            features = cell(features, starts, memory)
        return self.actor(features), self.critic(features)[:, 0]


def flatten(network: nn.Module) -> tuple[Tensor, Tensor]:
    """Move all weights into one vector and all gradients into another, and return the two."""
    parameters = list(network.parameters())
    weights = nn.utils.parameters_to_vector(parameters).detach()
    gradient = torch.zeros_like(weights)
    sizes = [parameter.numel() for parameter in parameters]
    pieces = zip(parameters, weights.split(sizes), gradient.split(sizes), strict=True)
    for parameter, data, grad in pieces:
        parameter.data, parameter.grad = data.view_as(parameter), grad.view_as(parameter)
    return weights, gradient
