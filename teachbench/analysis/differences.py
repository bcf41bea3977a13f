"""The difference between two teachers: its test, and how many seeds would show it.

scripts/measure/false_alarms.py measures both in simulation.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, nctdtr, stdtr, stdtrit

LEVEL = 0.05
MOST_SEEDS = 100_000
_QUANTILES = (np.arange(200) + 0.5) / 200

BySeed = Mapping[int, float]
Interval = tuple[float, float, float]
"""A value, and the ends of its 95% interval."""


class Difference(NamedTuple):
    estimate: Interval = (nan, nan, nan)
    p: float = nan
    pairs: int = 0
    """How many seeds were paired. With none, the samples are independent."""
    error: float = nan
    """The squared standard error, on `dof` degrees of freedom."""
    dof: float = nan


class Noise(NamedTuple):
    """Squared standard errors, and their degrees of freedom."""

    error: np.ndarray
    dof: np.ndarray

    def at(self, teachers: int | np.ndarray) -> Noise:
        return Noise(self.error[..., teachers], self.dof[..., teachers])


def squared_error(sample: np.ndarray) -> float:
    """Return the squared standard error of the mean, which is exactly 0 for equal scores."""
    return float(sample.var(ddof=1)) / len(sample) if np.ptp(sample) > 1e-9 else 0.0


def t_interval(value: float, variance: float, dof: float) -> Interval:
    if variance == 0:  # Seeds that all agree do not show that the next one would.
        return value, nan, nan
    margin = float(stdtrit(dof, 1 - LEVEL / 2)) * sqrt(variance)
    return value, value - margin, value + margin


def _t_test(gap: float, variance: float, dof: float, pairs: int = 0) -> Difference:
    p = float(2 * stdtr(dof, -abs(gap) / sqrt(variance))) if variance else nan
    return Difference(t_interval(gap, variance, dof), p, pairs, variance, dof)


def welch(first: np.ndarray, second: np.ndarray) -> Difference:
    if not (len(first) and len(second)):
        return Difference()
    gap, u, v = float(first.mean() - second.mean()), squared_error(first), squared_error(second)
    if min(len(first), len(second)) < 2 or u + v == 0:
        return Difference((gap, nan, nan))
    dof = (u + v) ** 2 / (u * u / (len(first) - 1) + v * v / (len(second) - 1))
    return _t_test(gap, u + v, dof)


def guarded_noise(variances: np.ndarray, counts: np.ndarray, lends: ArrayLike = True) -> Noise:
    """Estimate the noise of each teacher's mean, with what the other teachers say about it.

    A teacher's variance is raised toward the pooled one, and never lowered. The pool weighs nothing
    with two teachers, and twice a teacher's own seeds with 18 or more. More raised false alarms.

    Args:
        variances: Between seeds, of shape (..., teachers). NaN where there are under two seeds.
        counts: The number of seeds of each.
        lends: Which teachers enter the pool.
    """
    lent = np.where(np.logical_and(lends, variances > 0), counts - 1, 0)
    total = np.nansum(lent * variances, axis=-1, keepdims=True)
    pooled = total / lent.sum(axis=-1, keepdims=True).clip(min=1)
    weight = ((np.count_nonzero(lent, axis=-1, keepdims=True) - 2) / 8).clip(0, 2)
    guarded = np.maximum(variances, (variances + weight * pooled) / (1 + weight))
    return Noise(guarded / counts, (1 + weight) * (counts - 1))


def noise_of_gap(first: Noise, second: Noise) -> Noise:
    """Add the noise of two means, with Satterthwaite's degrees of freedom.

    These are capped, since a few seeds that happen to agree would borrow the other side's.
    """
    error = first.error + second.error
    fewer, more = np.minimum(first.dof, second.dof), np.maximum(first.dof, second.dof)
    with np.errstate(invalid="ignore", divide="ignore"):
        dof = error**2 / (first.error**2 / first.dof + second.error**2 / second.dof)
        return Noise(error, np.minimum(dof, fewer * (1 + fewer / more)))


class GuardedTest:
    """The guarded t-test among some teachers. For two with as many seeds each, it is Welch's.

    Args:
        scores: Each teacher's, with at least one seed.
        lends: Which teachers enter the pooled variance.
    """

    def __init__(self, scores: Sequence[np.ndarray], lends: ArrayLike = True) -> None:
        self._means = [float(each.mean()) for each in scores]
        variances = [squared_error(x) * len(x) if len(x) > 1 else nan for x in scores]
        self._noise = guarded_noise(np.array(variances), np.array([*map(len, scores)]), lends)

    def difference(self, first: int, second: int) -> Difference:
        error, dof = noise_of_gap(self._noise.at(first), self._noise.at(second))
        return _t_test(self._means[first] - self._means[second], float(error), float(dof))


def difference(first: BySeed, second: BySeed, paired: bool) -> Difference:
    """Test two teachers alone. `paired` uses the seeds that both have, if two or more."""
    gaps = np.array([first[seed] - second[seed] for seed in first if paired and seed in second])
    if len(gaps) >= 2:
        return _t_test(float(gaps.mean()), squared_error(gaps), len(gaps) - 1, len(gaps))
    return welch(np.array([*first.values()]), np.array([*second.values()]))


def power_of_test(effect: float, seeds: int, paired: bool, level: float = LEVEL) -> float:
    """The power of `difference`, for normal scores whose means lie `effect` deviations apart.

    The deviation is that of a seed's score or, if `paired`, of the gap between two.
    """
    if paired:
        dof, shift = seeds - 1, effect * sqrt(seeds)
        limits = stdtrit([dof], 1 - level / 2)
    else:
        # With equal counts Welch's statistic is Student's. Its limit depends on each sample's
        # share of the variance, which has a beta distribution and is independent of it.
        dof, shift = 2 * seeds - 2, effect * sqrt(seeds / 2)
        share = betaincinv((seeds - 1) / 2, (seeds - 1) / 2, _QUANTILES)
        limits = stdtrit((seeds - 1) / (share**2 + (1 - share) ** 2), 1 - level / 2)
    return float(1 - np.nan_to_num(nctdtr(dof, shift, limits)).mean())  # NaN: far in the tail.


def seeds_for_power(effect: float, power: float, paired: bool, level: float = LEVEL) -> float:
    """The fewest seeds for each teacher that give this power. NaN if a sweep cannot hold them."""
    counts = range(2, MOST_SEEDS + 1)
    place = bisect_left(counts, power, key=lambda n: power_of_test(effect, n, paired, level))
    return counts[place] if place < len(counts) else nan
