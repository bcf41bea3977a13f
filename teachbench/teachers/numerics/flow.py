"""Setter-Solver's setter: a real-NVP flow onto the unit box, conditioned on a feasibility."""

import math

import numpy as np
import torch
from scipy.stats import truncnorm
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

_BLOCKS = 3
_HIGHWAY_LAYERS = 3
_UNIT_SCALE = 0.913165  # The s at which a coupling scales by 1.


class Dense(nn.Module):
    """The same linear layer of several separate networks. Inputs are (networks, rows, width)."""

    def __init__(self, networks: int, inputs: int, outputs: int, rng: np.random.Generator) -> None:
        super().__init__()
        weight = truncnorm.rvs(-2, 2, size=(networks, inputs, outputs), random_state=rng)
        self.weight = nn.Parameter(torch.from_numpy(weight / math.sqrt(inputs)))
        self.bias = nn.Parameter(torch.zeros(networks, 1, outputs, dtype=torch.float64))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


def _soft_positive(s: Tensor) -> Tensor:
    tail = 1 / (3 * math.pi * s.clamp(max=-30) ** 2)  # Where the formula would cancel.
    return torch.where(s < -30, tail, s * (torch.atan(s) / math.pi + 0.5) + 1 / math.pi)


class Coupling(nn.Module):
    """Two highway networks read the `given` coordinates, and scale and shift the others."""

    def __init__(self, given: np.ndarray, hidden: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.given = torch.from_numpy(np.flatnonzero(given))
        self.changed = torch.from_numpy(np.flatnonzero(~given))
        self.first = Dense(2, len(self.given) + 1, hidden, rng)
        self.highways = nn.ModuleList(
            Dense(2, hidden, 2 * hidden, rng) for _ in range(_HIGHWAY_LAYERS)
        )
        self.last = Dense(2, hidden, len(self.changed), rng)
        # Start as the identity. At s = 0 every coupling shrinks by 3, and the flow to a point.
        with torch.no_grad():
            self.last.weight.zero_()
            self.last.bias[0] = _UNIT_SCALE

    def forward(self, points: Tensor, feasibility: Tensor, invert: bool) -> tuple[Tensor, Tensor]:
        """The mapped points, and the log-determinant of the forward map."""
        inputs = torch.cat([points.index_select(1, self.given), feasibility[:, None]], dim=1)
        hidden = self.first(inputs.expand(2, -1, -1)).tanh()
        for highway in self.highways:
            proposal, gate = highway(hidden).chunk(2, dim=-1)
            hidden = hidden.lerp(proposal.tanh(), gate.sigmoid())
        s, shift = self.last(hidden)
        scale = 0.01 + _soft_positive(s)
        part = points.index_select(1, self.changed)
        part = (part - shift) / scale if invert else part * scale + shift
        return points.index_copy(1, self.changed, part), scale.log().sum(dim=1)


class Flow(nn.Module):
    """Both directions also give log p(task | feasibility)."""

    def __init__(self, dims: int, hidden: int, rng: np.random.Generator) -> None:
        super().__init__()
        index = np.arange(dims)
        block = [index < dims // 2, index >= dims // 2, index % 2 == 1]
        self.couplings = nn.ModuleList(
            Coupling(given, hidden, rng) for given in block * _BLOCKS if not given.all()
        )

    def forward(self, latents: Tensor, feasibility: Tensor) -> tuple[Tensor, Tensor]:
        logits, stretch = self._couple(latents, feasibility, invert=False)
        return logits.sigmoid(), _log_density(latents, logits) - stretch

    def invert(self, units: Tensor, feasibility: Tensor) -> tuple[Tensor, Tensor]:
        logits = units.logit(eps=1e-12)
        latents, stretch = self._couple(logits, feasibility, invert=True)
        return latents, _log_density(latents, logits) - stretch

    def _couple(self, points: Tensor, feasibility: Tensor, invert: bool) -> tuple[Tensor, Tensor]:
        stretch = torch.zeros_like(feasibility)
        for coupling in reversed(self.couplings) if invert else self.couplings:
            points, more = coupling(points, feasibility, invert)
            stretch = stretch + more
        return points, stretch


def _log_density(latents: Tensor, logits: Tensor) -> Tensor:
    """The latents' normal density, less the stretch of the final sigmoid."""
    normal = -(latents**2 + math.log(2 * math.pi)) / 2
    return (normal - logsigmoid(logits) - logsigmoid(-logits)).sum(dim=1)
