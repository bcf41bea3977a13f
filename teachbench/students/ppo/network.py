"""The actor-critic in PyTorch."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from teachbench.students.ppo.preprocessing import CHANNELS, HEADINGS

Activation = Literal["relu", "tanh"]

_KERNEL = 3
_HEADING_FEATURES = 5


class Linear(nn.Module):
    """Unlike `nn.Linear`, it has a row of weights per input and leaves torch's generator alone."""

    def __init__(self, inputs: int, outputs: int, gain: float = 2**0.5) -> None:
        super().__init__()
        self.gain = gain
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
        pixels = np.arange(view * view * CHANNELS).reshape(view, view, CHANNELS)
        windows = sliding_window_view(pixels, (_KERNEL, _KERNEL), axis=(0, 1))
        self.patches = windows.reshape(-1, CHANNELS * _KERNEL**2).copy()
        self.convolution = Linear(self.patches.shape[1], filters)
        self.heading = Linear(HEADINGS, _HEADING_FEATURES, gain=1.0)
        self.size = len(self.patches) * filters + _HEADING_FEATURES

    def forward(self, inputs: Tensor) -> Tensor:
        image = self.convolution(inputs[:, self.patches]).relu().flatten(1)
        return torch.cat([image, self.heading(inputs[:, -HEADINGS:])], dim=1)


class LSTM(nn.Module):
    """An LSTM whose memory is wiped wherever an episode starts."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.from_input = Linear(inputs, 4 * size, gain=2.0)
        self.from_hidden = Linear(size, 4 * size, gain=1.0)

    def forward(self, inputs: Tensor, starts: Tensor, memory: Tensor) -> Tensor:
        hidden, cell = memory
        outputs = []
        drives = self.from_input(inputs).unflatten(0, starts.shape)
        for drive, kept in zip(drives, ~starts[..., None], strict=True):
            gates = drive + self.from_hidden(hidden * kept)
            write, keep, read, candidate = gates.chunk(4, dim=1)
            cell = keep.sigmoid() * cell * kept + write.sigmoid() * candidate.tanh()
            hidden = read.sigmoid() * cell.tanh()
            outputs.append(hidden)
        return torch.cat(outputs)


class ActorCritic(nn.Module):
    """Image encoder → shared layers → LSTM → separate actor and critic. Any stage may be absent."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        *,
        image: ImageEncoder | None,
        shared: Sequence[int],
        memory: int,
        hidden: Sequence[int],
        activation: Activation,
    ) -> None:
        super().__init__()
        dense = partial(_dense_layers, activation=activation)
        sizes = [image.size if image else inputs, *shared]
        self.encoder = nn.Sequential(*([image] if image else []), *dense(sizes))
        self.lstm = LSTM(sizes[-1], memory) if memory else None
        sizes = [memory or sizes[-1], *hidden]
        self.actor = nn.Sequential(*dense(sizes), Linear(sizes[-1], outputs, gain=0.01))
        self.critic = nn.Sequential(*dense(sizes), Linear(sizes[-1], 1, gain=1.0))
        self.log_std = nn.Parameter(torch.zeros(outputs))

    def forward(self, inputs: Tensor, starts: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The actor's outputs and the values.

        `starts` has shape (time, sequences), and the rows of `inputs` follow its order. `memory`
        is what each sequence begins with, of shape (2, sequences, size).
        """
        features = self.encoder(inputs)
        if self.lstm:
            features = self.lstm(features, starts, memory)
        return self.actor(features), self.critic(features)[:, 0]

    def initialise(self, generator: torch.Generator) -> None:
        for parameter in self.parameters():
            nn.init.zeros_(parameter)
        for layer in self.modules():
            if isinstance(layer, Linear):
                nn.init.orthogonal_(layer.weight, layer.gain, generator)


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
