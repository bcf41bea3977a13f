"""From the environment's observations and rewards to the numbers that the network learns from."""

import math
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box

from teachbench.errors import InputError
from teachbench.kernels.compiling import inlined, kernel
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, maximum, minimum
from teachbench.state import Stateful
from teachbench.students.normaliser import CLIP, Normaliser

CHANNELS = 3
HEADINGS = 4
_PIXEL_SCALE = np.float32(0.1)
_REWARD_CLIP = 10.0


def maze_view(space: Box) -> int | None:
    """The side of the view, if an observation is a MiniGrid image followed by the heading."""
    view = math.isqrt(space.shape[0] // CHANNELS)
    fits = space.dtype == np.uint8 and space.shape[0] == view * view * CHANNELS + 1
    return view if fits and view >= 3 else None


class Scaling(NamedTuple):
    """An input is (float − mean) × factor, within ±limit. The arrays have one row."""

    mean: np.ndarray
    factor: np.ndarray
    limit: float


@kernel
def encode(observations: np.ndarray, floats: np.ndarray) -> None:
    """Copy them, unless the floats are wider: then they are a maze's images and headings."""
    is_maze = floats.shape[1] > observations.shape[1]
    count, scale = observations.shape[1] - is_maze, _PIXEL_SCALE if is_maze else np.float32(1)
    for i in range(len(floats)):
        for j in range(count):
            floats[i, j] = observations[i, j] * scale
        for heading in range(HEADINGS * is_maze):
            floats[i, count + heading] = observations[i, count] == heading


@inlined
def standardise(scaling: Scaling, floats: np.ndarray, i: int, table: np.ndarray, row: int) -> None:
    """Row `i` of the floats into the first columns of a row of the table, and zeros just beyond."""
    for j in range(0, floats.shape[1], WIDTH):
        scaled = (load(floats, i, j) - load(scaling.mean, 0, j)) * load(scaling.factor, 0, j)
        store(table, row, j, minimum(scaling.limit, maximum(-scaling.limit, scaled)))


class Inputs(Stateful):
    """Observations as floats, standardised or not. A maze's heading becomes one-hot."""

    state_fields = "view size normaliser"

    def __init__(self, space: Box, normalise: bool) -> None:
        self.view = maze_view(space)
        self.size = space.shape[0] + (HEADINGS - 1 if self.view else 0)
        self.normaliser = Normaliser(self.size) if normalise else None

    def read(self, observations: np.ndarray) -> np.ndarray:
        """As `encode` takes them. Kernels check no shape, so this does."""
        rows = np.require(observations, np.uint8 if self.view else np.float32, ["C", "W", "E"])
        width = self.size - (HEADINGS - 1 if self.view else 0)
        if rows.shape[1:] != (width,):
            raise InputError(f"observations must be rows of {width} numbers, not {rows.shape}")
        return rows

    def floats(self, observations: np.ndarray) -> np.ndarray:
        floats = np.empty((len(observations), self.size), np.float32)
        encode(self.read(observations), floats)
        return floats

    def scaling(self) -> Scaling:
        if moments := self.normaliser:
            rows = np.array([moments.mean, 1 / moments.deviation], np.float32)
            return Scaling(rows[:1], rows[1:], CLIP)
        ones = np.ones((1, self.size), np.float32)
        return Scaling(0 * ones, ones, math.inf)


@kernel
def _accumulate(returns: np.ndarray, ended: np.ndarray, gamma: float, carried: np.ndarray) -> None:
    for t in range(len(returns)):
        for slot in range(len(carried)):
            returns[t, slot] += gamma * carried[slot]
            carried[slot] = 0 if ended[t, slot] else returns[t, slot]


class Rewards(Stateful):
    """Rewards in the learner's units. With no `scale`, discounted returns get unit variance."""

    state_fields = "gamma fixed_scale floor discounted moments"

    def __init__(self, slots: int, gamma: float, scale: float | None, floor: float | None) -> None:
        self.gamma, self.fixed_scale, self.floor = gamma, scale, floor
        self.discounted = np.zeros(slots)
        self.moments = Normaliser(1)

    @property
    def scale(self) -> float:
        return self.fixed_scale or 1 / math.sqrt(self.moments.variance[0] + 1e-8)

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        scaled = self.scale * self._floored(rewards)
        return scaled if self.fixed_scale else scaled.clip(-_REWARD_CLIP, _REWARD_CLIP)

    def update(self, rewards: np.ndarray, ended: np.ndarray, learnable: np.ndarray) -> None:
        """Take in arrays of shape (decisions, slots)."""
        if self.fixed_scale:
            return
        returns = self._floored(rewards) * learnable
        _accumulate(returns, ended, float(self.gamma), self.discounted)
        self.moments.update(returns[learnable][:, None])

    def _floored(self, rewards: np.ndarray) -> np.ndarray:
        return rewards if self.floor is None else np.maximum(rewards, self.floor)
