"""A policy that builds levels, and learns by PPO from one reward for each."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical, Distribution

from teachbench.state import Stateful
from teachbench.tasks import Task, draw_seed
from teachbench.teachers.common.regret.designable import Designable

NOISE = 50
_GAMMA, _LAMBDA, _CLIP, _MAX_GRAD_NORM = 0.995, 0.95, 0.2, 0.5
_STEP_FEATURES, _HEAD_UNITS = 10, 32
_FILTERS_AND_UNITS = {"small": (0, 64), "paper": (128, 256)}


def seeded[Module: nn.Module](make: Callable[[], Module], seed: int) -> Module:
    """A module whose first weights follow from the seed. Torch's own stream is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return make()


class Designer(Stateful, ABC):
    """`network(*inputs)` gives a distribution and values, each of shape (levels, steps)."""

    state_fields = "rng network optimiser entropy epochs rollout"

    def __init__(
        self,
        make_network: Callable[[], nn.Module],
        seed: int,
        *,
        learning_rate: float,
        entropy: float,
        epochs: int,
    ) -> None:
        self.rng = np.random.default_rng(seed)
        self.network = seeded(make_network, draw_seed(self.rng))
        self.optimiser = torch.optim.Adam(
            self.network.parameters(), learning_rate, eps=1e-5, fused=True
        )
        self.entropy, self.epochs = entropy, epochs
        self.rollout: list[np.ndarray] = []
        """For the levels last proposed: the network's inputs, then the actions."""

    @abstractmethod
    def propose(self, count: int) -> list[Task]:
        """New levels, which are the ones that `learn` speaks of from now on."""

    def learn(self, rewards: Mapping[int, float]) -> None:
        """One update, from a reward for some or all of the levels, by their numbers."""
        *inputs, actions = (torch.from_numpy(array[list(rewards)]) for array in self.rollout)
        final = standardised(torch.tensor(list(rewards.values()), dtype=torch.float32))
        for epoch in range(self.epochs):
            distribution, values = self.network(*inputs)
            log_odds = distribution.log_prob(actions)
            if epoch == 0:
                old_log_odds, advantages = log_odds.detach(), _advantages(values.detach(), final)
                targets, advantages = advantages + values.detach(), standardised(advantages)
            ratio = (log_odds - old_log_odds).exp()
            clipped = ratio.clamp(1 - _CLIP, 1 + _CLIP)
            gain = torch.minimum(ratio * advantages, clipped * advantages).mean()
            if self.entropy:
                gain = gain + self.entropy * distribution.entropy().mean()
            self.optimiser.zero_grad()
            (0.25 * (values - targets).square().mean() - gain).backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRAD_NORM)
            self.optimiser.step()


def standardised(values: torch.Tensor) -> torch.Tensor:
    return (values - values.mean()) / (values.std(correction=0) + 1e-5)


def _advantages(values: torch.Tensor, final_rewards: torch.Tensor) -> torch.Tensor:
    advantages = torch.cat([_GAMMA * values[:, 1:], final_rewards[:, None]], dim=1) - values
    for step in reversed(range(values.shape[1] - 1)):
        advantages[:, step] += _GAMMA * _LAMBDA * advantages[:, step + 1]
    return advantages


def head(inputs: int, outputs: int, gain: float) -> nn.Module:
    hidden, last = nn.Linear(inputs, _HEAD_UNITS), nn.Linear(_HEAD_UNITS, outputs)
    for layer, scale in ((hidden, 2**0.5), (last, gain)):
        nn.init.orthogonal_(layer.weight, scale)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(hidden, nn.Tanh(), last)


class _Network(nn.Module):
    """The canvas, the step's number and noise feed an LSTM or a plain layer, and two heads."""

    def __init__(self, medium: Designable, size: str, recurrent: bool) -> None:
        super().__init__()
        filters, units = _FILTERS_AND_UNITS[size]
        blank = medium.canvas([])
        self.convolution, features = None, math.prod(blank.shape[:2])
        if blank.ndim == 3 and filters:
            self.convolution = nn.Conv2d(blank.shape[2], filters, 3)
            features = filters * (blank.shape[0] - 2) * (blank.shape[1] - 2)
        self.steps = nn.Embedding(medium.design_length, _STEP_FEATURES)
        features += _STEP_FEATURES + NOISE
        self.core = (
            nn.LSTM(features, units, batch_first=True) if recurrent else nn.Linear(features, units)
        )
        self.actor, self.critic = head(units, medium.design_cells, 0.01), head(units, 1, 1.0)

    def features(
        self, canvases: torch.Tensor, noise: torch.Tensor, first_step: int = 0, memory: Any = None
    ) -> tuple[torch.Tensor, Any]:
        levels, length = noise.shape[:2]
        seen = canvases.flatten(0, 1)
        if self.convolution is not None:
            seen = self.convolution(seen.permute(0, 3, 1, 2) / 10).relu()
        elif seen.ndim == 4:
            seen = seen[..., 0] / 10  # The kind of object in each cell.
        steps = self.steps.weight[first_step : first_step + length].expand(levels, -1, -1)
        joined = torch.cat([seen.reshape(levels, length, -1), steps, noise], dim=2)
        if isinstance(self.core, nn.LSTM):
            return self.core(joined, memory)
        return self.core(joined).relu(), None

    def forward(
        self, canvases: torch.Tensor, noise: torch.Tensor
    ) -> tuple[Distribution, torch.Tensor]:
        features, _ = self.features(canvases, noise)
        choices = Categorical(logits=self.actor(features), validate_args=False)
        return choices, self.critic(features)[..., 0]


class StepwiseDesigner(Designer):
    """PAIRED's designer, which makes one choice a step and sees what it has built."""

    transient = ("medium",)
    network: _Network

    def __init__(
        self, medium: Designable, size: str, recurrent: bool, seed: int, **learning: Any
    ) -> None:
        super().__init__(lambda: _Network(medium, size, recurrent), seed, **learning)
        self.medium = medium

    @torch.no_grad()
    def propose(self, count: int) -> list[Task]:
        medium, memory, canvases = self.medium, None, []
        noise = self.rng.random((count, medium.design_length, NOISE), np.float32)
        choices = np.zeros((count, medium.design_length), np.int64)
        for step in range(medium.design_length):
            canvases.append(np.array([medium.canvas(made) for made in choices[:, :step]])[:, None])
            inputs = torch.from_numpy(canvases[-1]), torch.from_numpy(noise[:, step, None])
            features, memory = self.network.features(*inputs, step, memory)
            totals = self.network.actor(features[:, 0]).softmax(dim=1).cumsum(dim=1).numpy()
            choices[:, step] = (totals < self.rng.random((count, 1)) * totals[:, -1:]).sum(axis=1)
        self.rollout = [np.concatenate(canvases, axis=1), noise, choices]
        return [medium.design(made, self.rng) for made in choices.tolist()]
