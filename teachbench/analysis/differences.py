"""The difference between two teachers: its test, and how many seeds would show it.

scripts/measure/false_alarms.py measures both in simulation.
"""

from bisect import bisect_left
from collections.abc import Mapping
from math import nan, sqrt
from typing import NamedTuple

import numpy as np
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
    """How many seeds were paired. With none, the test is Welch's."""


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
    return Difference(t_interval(gap, variance, dof), p, pairs)


def welch(first: np.ndarray, second: np.ndarray) -> Difference:
    if not (len(first) and len(second)):
        return Difference()
    gap, u, v = float(first.mean() - second.mean()), squared_error(first), squared_error(second)
    if min(len(first), len(second)) < 2 or u + v == 0:
        return Difference((gap, nan, nan))
    dof = (u + v) ** 2 / (u * u / (len(first) - 1) + v * v / (len(second) - 1))
    return _t_test(gap, u + v, dof)


def difference(first: BySeed, second: BySeed, paired: bool) -> Difference:
    """Test the difference of the means. `paired` uses the seeds that both have, if two or more."""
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
