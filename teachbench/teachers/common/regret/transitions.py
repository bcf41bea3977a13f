"""TRACED's recurrent model, from an observation and an action to the next observation."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Space, flatdim
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from teachbench.errors import InputError
from teachbench.state import Stateful, restore
from teachbench.tasks import Episode
from teachbench.teachers.common.regret.designer import seeded

_UNITS = {"small": 32, "paper": 128}
_WEIGHT_DECAY, _MAX_GRAD_NORM = 1e-5, 0.5
Layout = tuple[tuple[int, ...], np.ndarray, int, tuple[int, ...]]
"""The shape that is predicted, its divisors, the actions' width, and each choice's options."""


class _Network(nn.Module):
    """`shape` is that of a vector or of an image, channels last. Rows are flat either way."""

    def __init__(self, shape: tuple[int, ...], actions: int, size: str) -> None:
        super().__init__()
        units, width = _UNITS[size], math.prod(shape)
        if len(shape) == 1:
            self.encoder, self.decoder = nn.Sequential(), nn.Sequential(nn.Linear(units, width))
        elif size == "small":
            self.encoder = nn.Sequential(nn.Linear(width, units), nn.ReLU())
            self.decoder = nn.Sequential(nn.Linear(units, width), nn.Sigmoid())
        else:
            *plane, channels = shape
            features = 64 * math.prod(plane)
            self.encoder = nn.Sequential(
                *(nn.Unflatten(1, shape), _Channels(3, 1)),
                *(nn.Conv2d(channels, 32, 3, padding=1), nn.ReLU()),
                *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU()),
                *(nn.Flatten(), nn.Linear(features, units), nn.ReLU()),
            )
            self.decoder = nn.Sequential(
                *(nn.Linear(units, features), nn.ReLU(), nn.Unflatten(1, (64, *plane))),
                *(nn.ConvTranspose2d(64, 32, 3, padding=1), nn.ReLU()),
                *(nn.ConvTranspose2d(32, channels, 3, padding=1), nn.Sigmoid()),
                *(_Channels(1, 3), nn.Flatten()),
            )
        self.lstm = nn.LSTM((width if len(shape) == 1 else units) + actions, units)

    def forward(self, seen: torch.Tensor, done: torch.Tensor, lengths: list[int]) -> torch.Tensor:
        """The episodes' steps lie one after another, and only the LSTM sees them padded."""
        inputs = torch.cat([self.encoder(seen), done], dim=1)
        memories = self.lstm(pad_sequence(list(inputs.split(lengths))))[0].transpose(0, 1)
        is_played = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        return self.decoder(memories[is_played])


class _Channels(nn.Module):
    def __init__(self, source: int, destination: int) -> None:
        super().__init__()
        self.move = source, destination

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return images.movedim(*self.move)


class TransitionModel(Stateful):
    """It takes its shape from `build`, once the environment is known."""

    state_fields = "size learning_rate seed layout network optimiser"

    def __init__(self, size: Literal["small", "paper"], learning_rate: float, seed: int) -> None:
        self.size, self.learning_rate, self.seed = size, learning_rate, seed
        self.layout: Layout | None = None
        self.network: Any = None
        self.optimiser: Any = None

    def build(self, observations: Space, actions: Space) -> None:
        shape: tuple[int, ...] = (flatdim(observations),)
        divisors = np.ones(shape, np.float32)
        for picture in getattr(observations, "images", ()):
            divisors[picture.columns] = 255
        if isinstance(observations, Dict) and isinstance(image := observations["image"], Box):
            shape, divisors = image.shape, np.full(flatdim(image), image.high.max(), np.float32)
        options: tuple[int, ...] = (int(actions.n),) if isinstance(actions, Discrete) else ()
        if isinstance(actions, MultiDiscrete):
            options = tuple(actions.nvec.ravel().tolist())
        self._lay_out((shape, divisors, flatdim(actions), options))

    def _lay_out(self, layout: Layout) -> None:
        self.layout = layout
        self.network = seeded(lambda: _Network(layout[0], layout[2], self.size), self.seed)
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), self.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )

    def set_state(self, state: dict[str, Any]) -> None:
        if layout := restore(state.get("layout")):
            self._lay_out(layout)
        super().set_state(state)

    def measure_and_learn(self, episodes: Sequence[Episode]) -> list[float]:
        """Each episode's mean one-step error, and then one step of AdamW on the mean of those."""
        read = [self._read(episode) for episode in episodes]
        lengths = [len(done) for _, done, _ in read]
        if not any(lengths):
            return [0.0] * len(episodes)
        seen, done, reached = (
            torch.from_numpy(np.concatenate(part)) for part in zip(*read, strict=True)
        )
        misses = self.network(seen, done, lengths) - reached
        is_image = self.layout is not None and len(self.layout[0]) > 1
        by_step = (misses.abs() if is_image else misses.square()).mean(dim=1)
        owners = torch.repeat_interleave(counts := torch.tensor(lengths))
        errors = torch.zeros(len(episodes)).index_add(0, owners, by_step) / counts.clamp(min=1)
        self.optimiser.zero_grad()
        errors.mean().backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRAD_NORM, foreach=True)
        self.optimiser.step()
        return errors.tolist()

    def _read(self, episode: Episode) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Observations, actions and what came next, for all decisions but the last."""
        if episode.observations is None or episode.actions is None or self.layout is None:
            raise InputError("TRACED's model needs Episode.observations and Episode.actions")
        shape, divisors, width, options = self.layout
        rows = episode.observations.reshape(len(episode.observations), -1)
        seen = rows[:-1, : math.prod(shape)].astype(np.float32) / divisors
        done = episode.actions[:-1].reshape(len(seen) - 1, len(options) or width)
        if options:
            done = np.hstack([done[:, [i]] == np.arange(n) for i, n in enumerate(options)])
        return seen[:-1], done.astype(np.float32), seen[1:]
