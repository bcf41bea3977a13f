"""A group-sequential test against one baseline, which stays valid while seeds are added.

Each look spends a part of the level, after Lan and DeMets (1983). Holm's correction passes the
level of a decided comparison on to the others. scripts/measure/until_decided.py measures it.
"""

from enum import IntEnum
from functools import cache
from math import ceil

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from teachbench.analysis.differences import LEVEL, Noise

MAX_SEEDS = 30
SMALL_GAP = 3.0
"""In points of score: about the deviation between seeds on `stumps`."""
_GROWTH = 4 / 3
_GRID = np.linspace(0, 1, 201)


class Outcome(IntEnum):
    WORSE = -1
    UNDECIDED = 0
    BETTER = 1
    SMALL = 2


def looks_between(first: int, most: int) -> tuple[int, ...]:
    """Return the number of seeds at each look: a third more each time."""
    looks = [first]
    while looks[-1] < most:
        looks.append(min(most, ceil(looks[-1] * _GROWTH)))
    return tuple(looks)


@cache
def nominal_levels(looks: tuple[int, ...], level: float) -> np.ndarray:
    """Return the two-sided p-value that is needed at each look.

    With equal means, the chance of an alarm by n of at most N seeds is `level` times (n / N)². The
    sum of the seeds' gaps is a random walk, whose density is carried from look to look on a grid.
    """
    counts = np.array((0, *looks))
    spent = np.diff(level * (counts / looks[-1]) ** 2)
    sums, masses, levels = np.zeros(1), np.ones(1), []
    for seeds, step, chance in zip(looks, np.sqrt(np.diff(counts)), spent, strict=True):
        limits = 8 * np.sqrt(seeds) * _GRID
        crossing = 2 * ndtr((sums - limits[:, None]) / step) @ masses
        limit = np.interp(-np.log(chance), -np.log(crossing.clip(min=1e-300)), limits)
        levels.append(2 * ndtr(-limit / np.sqrt(seeds)))
        edges = limit * (2 * _GRID - 1)
        masses = np.diff(ndtr((edges[:, None] - sums) / step) @ masses)
        sums = (edges[1:] + edges[:-1]) / 2
    return np.array(levels)


class SequentialTest:
    """Comparisons with one baseline, each of which is closed once it has an outcome.

    Args:
        shape: (..., comparisons). Leading axes hold independent trials.
        looks: The number of seeds at each look.
        small_gap: A comparison closes if its interval lies within this distance of 0.
    """

    def __init__(self, shape: tuple[int, ...], looks: tuple[int, ...], small_gap: float) -> None:
        self.looks, self.small_gap = looks, small_gap
        self.outcomes = np.full(shape, Outcome.UNDECIDED)
        self.gaps = np.full(shape, np.nan)
        self.margins = np.full(shape, np.nan)
        """Half of each gap's interval. The intervals of all looks hold together in 95% of cases."""

    @property
    def open(self) -> np.ndarray:
        return self.outcomes == Outcome.UNDECIDED

    def look(self, seeds: int, gaps: np.ndarray, noise: Noise) -> None:
        """Update the open comparisons, whose teachers now have this many seeds."""
        look, error = self.looks.index(seeds), np.sqrt(noise.error)
        error = np.where(error > 0, error, np.nan)  # Seeds that all agree allow no test.
        counts = range(1, self.outcomes.shape[-1] + 1)
        levels = np.array([nominal_levels(self.looks, LEVEL / count)[look] for count in counts])
        self.gaps = np.where(self.open, gaps, self.gaps)
        margins = error * stdtrit(noise.dof, 1 - levels[0] / 2)
        self.margins = np.where(self.open, margins, self.margins)
        p = 2 * stdtr(noise.dof, -abs(gaps) / error)
        while True:
            standing = np.count_nonzero(abs(self.outcomes) != 1, axis=-1, keepdims=True)
            found = self.open & (p < levels[standing - 1])
            if not found.any():
                break
            self.outcomes[found] = np.sign(gaps[found])
        self.outcomes[self.open & (abs(gaps) + margins < self.small_gap)] = Outcome.SMALL
