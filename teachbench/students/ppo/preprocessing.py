"""From the environment's observations and rewards to the numbers that the network learns from."""

import math

import numpy as np
from gymnasium.spaces import Box

from teachbench.state import Stateful
from teachbench.students.normaliser import Normaliser

CHANNELS = 3
HEADINGS = 4
_PIXEL_SCALE = np.float32(0.1)
_ONE_HOT = np.eye(HEADINGS, dtype=np.float32)
_REWARD_CLIP = 10.0


def maze_view(space: Box) -> int | None:
    """The side of the view, if an observation is a MiniGrid image followed by the heading."""
    view = math.isqrt(space.shape[0] // CHANNELS)
    fits = space.dtype == np.uint8 and space.shape[0] == view * view * CHANNELS + 1
    return view if fits and view >= 3 else None


class Inputs(Stateful):
    """Observations as floats, standardised or not. A maze's heading becomes one-hot."""

    state_fields = "view size normaliser"

    def __init__(self, space: Box, normalise: bool) -> None:
        self.view = maze_view(space)
        self.size = space.shape[0] + (HEADINGS - 1 if self.view else 0)
        self.normaliser = Normaliser(self.size) if normalise else None

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = self._floats(observations)
        return self.normaliser(rows) if self.normaliser else rows

    def update(self, observations: np.ndarray) -> None:
        if self.normaliser:
            self.normaliser.update(self._floats(observations))

    def _floats(self, observations: np.ndarray) -> np.ndarray:
        if not self.view:
            return np.asarray(observations, np.float32)
        codes = np.asarray(observations, np.uint8)
        return np.concatenate([codes[:, :-1] * _PIXEL_SCALE, _ONE_HOT[codes[:, -1]]], axis=1)


class Rewards(Stateful):
    """Rewards in the learner's units. With no `scale`, discounted returns get unit variance."""

    state_fields = "gamma fixed_scale floor discounted moments"

    def __init__(self, slots: int, gamma: float, scale: float | None, floor: float | None) -> None:
        self.gamma, self.fixed_scale, self.floor = gamma, scale, floor
        self.discounted = np.zeros(slots)
        self.moments = Normaliser(1)

    @property
    def scale(self) -> float:
        return self.fixed_scale or float(self.moments.variance[0] + 1e-8) ** -0.5

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        scaled = self.scale * self._floored(rewards)
        return scaled if self.fixed_scale else scaled.clip(-_REWARD_CLIP, _REWARD_CLIP)

    def update(self, rewards: np.ndarray, ended: np.ndarray, learnable: np.ndarray) -> None:
        """Take in arrays of shape (decisions, slots)."""
        if self.fixed_scale:
            return
        returns = self._floored(rewards) * learnable
        for row, over in zip(returns, ended, strict=True):
            row += self.gamma * self.discounted
            self.discounted = row * ~over
        self.moments.update(returns[learnable][:, None])

    def _floored(self, rewards: np.ndarray) -> np.ndarray:
        return rewards if self.floor is None else np.maximum(rewards, self.floor)
