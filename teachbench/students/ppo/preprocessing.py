"""From the environment's observations and rewards to the numbers that the network learns from."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from gymnasium.spaces import Box

from teachbench.errors import InputError, require
from teachbench.kernels.compiling import inlined, kernel
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, lanes, maximum, minimum
from teachbench.state import Stateful
from teachbench.students.normaliser import CLIP, Normaliser

CHANNELS = 3
HEADINGS = 4
_PIXEL_SCALE = np.float32(0.1)
_REWARD_CLIP = 10.0
_TURNS = 3

Plane = Literal["wall", "goal", "lava", "key", "door", "unseen"]
# MiniGrid's object, and whether it has a state. An open door has none, and looks like floor.
_CODES = {"wall": (2, 0), "goal": (8, 0), "lava": (9, 0), "key": (5, 0), "door": (4, 1)}
_CODES["unseen"] = 0, 0


def maze_view(space: Box) -> int | None:
    """Return the view's side if an observation is a MiniGrid image and a heading, or None."""
    view = math.isqrt(space.shape[0] // CHANNELS)
    fits = space.dtype == np.uint8 and space.shape[0] == view * view * CHANNELS + 1
    return view if fits and view >= 3 else None


class Scaling(NamedTuple):
    """An input is (float − mean) × factor, within ±limit. The arrays have one row."""

    mean: np.ndarray
    factor: np.ndarray
    limit: float


@kernel
def encode(
    planes: np.ndarray, headings: np.ndarray, observations: np.ndarray, floats: np.ndarray
) -> None:
    """Convert observations to floats, with a maze's heading one-hot or its view as planes.

    `headings` has each slot's latest heading, or -1. Row i belongs to slot i % slots.
    """
    if planes.size:
        for i in range(len(floats)):
            _encode_planes(planes, headings[i % len(headings) :], observations[i], floats[i])
        return
    is_maze = floats.shape[1] > observations.shape[1]  # Only a heading's one-hot widens them.
    count, scale = observations.shape[1] - is_maze, _PIXEL_SCALE if is_maze else np.float32(1)
    for i in range(len(floats)):
        for j in range(count):
            floats[i, j] = observations[i, j] * scale
        for heading in range(HEADINGS * is_maze):
            floats[i, count + heading] = observations[i, count] == heading


@inlined
def _encode_planes(
    planes: np.ndarray, heading: np.ndarray, seen: np.ndarray, floats: np.ndarray
) -> None:
    """Write a binary image for each plane, then the last turn: left, none or right."""
    cells = len(seen) // CHANNELS
    for j in range(len(floats)):
        floats[j] = 0
    for cell in range(cells):
        plane = planes[int(seen[CHANNELS * cell]) & 255, int(seen[CHANNELS * cell + 2] > 0)]
        floats[max(plane, 0) * cells + cell] = plane >= 0
    if heading[0] >= 0:
        turn = (int(seen[-1]) - heading[0] + 1) % HEADINGS  # Left, none, right, or about.
        floats[len(floats) - _TURNS + min(turn, _TURNS - 1)] = 1
    heading[0] = seen[-1]


@inlined
def standardise(scaling: Scaling, floats: np.ndarray, i: int, table: np.ndarray, row: int) -> None:
    """Standardise `floats[i]` into the first columns of `table[row]`, with zeros just beyond."""
    for j in range(0, floats.shape[1], WIDTH):
        scaled = (load(floats, i, j) - load(scaling.mean, 0, j)) * load(scaling.factor, 0, j)
        store(table, row, j, minimum(scaling.limit, maximum(-scaling.limit, scaled)))


@kernel
def _find_moments(floats: np.ndarray, counted: np.ndarray, count: int, moments: np.ndarray) -> None:
    """Write each column's mean and variance over the counted rows to `moments`."""
    for j in range(0, floats.shape[1], WIDTH):
        total, squares = lanes(0), lanes(0)
        for i in range(len(floats)):
            if counted[i]:
                total += load(floats, i, j)
        mean = total / count
        for i in range(len(floats)):
            if counted[i]:
                offset = load(floats, i, j) - mean
                squares += offset * offset
        store(moments, 0, j, mean)
        store(moments, 1, j, squares / count)


class Inputs(Stateful):
    """Observations as floats, standardised or not. A maze's heading becomes one-hot.

    With `planes`, a maze's view becomes binary images, and its heading gives way to the last turn.
    """

    state_fields = "view size normaliser"
    transient = ("width", "planes")

    def __init__(self, space: Box, normalise: bool, planes: Sequence[Plane] = ()) -> None:
        self.view, self.width = maze_view(space), space.shape[0]
        require(self.view or not planes, "student setting planes needs a maze's images")
        require(len(set(planes)) == len(planes), "student setting planes names one twice")
        self.size = self.width + (HEADINGS - 1 if self.view else 0)
        self.planes = np.full((256 if planes else 0, 2), -1)
        """Each code's plane, or -1."""
        for index, name in enumerate(planes):
            self.planes[_CODES[name]] = index
            self.size = len(planes) * (self.width // CHANNELS) + _TURNS
        self.normaliser = Normaliser(self.size) if normalise else None

    def read(self, observations: np.ndarray) -> np.ndarray:
        """Convert observations for `encode`, and check their shape, which kernels do not."""
        rows = np.require(observations, np.uint8 if self.view else np.float32, ["C", "W", "E"])
        if rows.shape[1:] != (self.width,):
            raise InputError(f"observations must be rows of {self.width} numbers, not {rows.shape}")
        return rows

    def floats(self, observations: np.ndarray, headings: np.ndarray) -> np.ndarray:
        floats = np.empty((len(observations), self.size), np.float32)
        encode(self.planes, headings, self.read(observations), floats)
        return floats

    def update(self, floats: np.ndarray, counted: np.ndarray) -> None:
        if self.normaliser:
            count, moments = int(counted.sum()), np.zeros((2, self.size), np.float32)
            _find_moments(floats, counted, count, moments)
            self.normaliser.merge(count, *moments)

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
        """Update the running variance of returns from arrays of shape (decisions, slots)."""
        if self.fixed_scale:
            return
        returns = self._floored(rewards) * learnable
        _accumulate(returns, ended, float(self.gamma), self.discounted)
        self.moments.update(returns[learnable][:, None])

    def _floored(self, rewards: np.ndarray) -> np.ndarray:
        return rewards if self.floor is None else np.maximum(rewards, self.floor)
