"""Statistics of scores, one score a seed. What cannot be estimated is NaN.

Intervals are 95% and come from formulas, because a bootstrap of 3 or 5 seeds is far too narrow.
scripts/measure/interval_coverage.py measures how often each one covers the truth.
"""

from math import inf, nan, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from teachbench.analysis.differences import squared_error, t_interval, welch
from teachbench.errors import InputError, require

_QUANTILE = 0.975


class Estimate(NamedTuple):
    """A statistic with its 95% interval."""

    value: float = nan
    """The statistic itself."""
    low: float = nan
    """The interval's lower end."""
    high: float = nan
    """Its upper end."""


def _sample(scores: ArrayLike) -> np.ndarray:
    try:
        sample = np.asarray(scores, dtype=float)
    except TypeError, ValueError:
        raise InputError("scores must be a list of numbers, one for each seed") from None
    require(sample.ndim == 1, "scores must be a list of numbers, one for each seed")
    require(np.isfinite(sample).all(), "scores must be finite")
    return sample


def mean(scores: ArrayLike) -> Estimate:
    """The mean, with Student's t interval.

    Args:
        scores: One for each seed.
    """
    sample = _sample(scores)
    if not len(sample):
        return Estimate()
    return Estimate(*t_interval(float(sample.mean()), squared_error(sample), len(sample) - 1))


def interquartile_mean(scores: ArrayLike) -> Estimate:
    """The mean without the lowest and highest quarter of the seeds, rounded down.

    The interval is Yuen's for a trimmed mean, from the winsorised variance.

    Args:
        scores: One for each seed.
    """
    sample = np.sort(_sample(scores))
    count, cut = len(sample), len(sample) // 4
    if not cut:
        return mean(sample)
    kept = sample[cut:-cut]
    winsorised = squared_error(sample.clip(kept[0], kept[-1])) * count * (count - 1)
    dof = len(kept) - 1
    return Estimate(*t_interval(float(kept.mean()), winsorised / (len(kept) * dof), dof))


def ratio(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The ratio of two means of scores that are never negative, with Fieller's interval.

    Each sample gets its own t quantile (Banerjee's bound), which holds for any two variances and
    counts. There is no upper end while the baseline's own interval reaches 0.

    Args:
        scores: The teacher's scores, one for each seed.
        baseline: The scores to compare with, such as Random's.
    """
    top, bottom = _sample(scores), _sample(baseline)
    require((top >= 0).all() and (bottom >= 0).all(), "a ratio needs scores of 0 or more")
    if not len(top) or not bottom.any():
        return Estimate()
    a, b = float(top.mean()), float(bottom.mean())
    if min(len(top), len(bottom)) < 2:
        return Estimate(a / b)
    u, v = (float(stdtrit(len(x) - 1, _QUANTILE)) ** 2 * squared_error(x) for x in (top, bottom))
    if a == 0 or u + v == 0:
        return Estimate(a / b)
    # The ratios r with (a - r b)² <= u + r² v.
    outer = a * b + sqrt(max(0, a * a * v + b * b * u - u * v))
    return Estimate(a / b, max(0, (a * a - u) / outer), outer / (b * b - v) if b * b > v else inf)


def welch_test(scores: ArrayLike, baseline: ArrayLike) -> float:
    """Welch's two-sided p-value for equal means.

    Args:
        scores: The teacher's scores, one for each seed.
        baseline: The scores to compare with, such as Random's.
    """
    return welch(_sample(scores), _sample(baseline)).p


def _ordered(p_values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return a copy of the p-values, and the indices of those that are not NaN, smallest first."""
    try:
        values = np.array(p_values, dtype=float)
        are_valid = values.ndim == 1 and not ((values < 0) | (values > 1)).any()
    except TypeError, ValueError:
        are_valid = False
    require(are_valid, "p_values must be a list of numbers from 0 to 1")
    return values, values.argsort()[: np.count_nonzero(~np.isnan(values))]


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's correction of a family of p-values. A NaN is no test, and stays NaN.

    Args:
        p_values: One for each test of the family.
    """
    adjusted, order = _ordered(p_values)
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted


def false_discovery_rate(p_values: ArrayLike) -> np.ndarray:
    """Benjamini and Hochberg's correction, which promises less than Holm's. A NaN stays NaN.

    Of the tests that it puts below 0.05, at most one in twenty is expected to be a false alarm.

    Args:
        p_values: One for each test of the family.
    """
    adjusted, order = _ordered(p_values)
    scaled = adjusted[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def share_of_wins(scores: np.ndarray, baseline: np.ndarray) -> float:
    """The share of all pairs in which the score beats the baseline score. A tie is half a win.

    Args:
        scores: The teacher's scores, one for each seed.
        baseline: The scores to compare with, such as Random's.
    """
    return float(np.sign(np.subtract.outer(scores, baseline)).mean() + 1) / 2


def probability_of_improvement(scores: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The chance that one seed beats one seed of the baseline, a tie counting half.

    The interval is Wilson's for the smaller count, since p(1 - p) / min(m, n) is the largest
    variance that the share of wins can have. Half a pair on each side allows for its coarseness.

    Args:
        scores: The teacher's scores, one for each seed.
        baseline: The scores to compare with, such as Random's.
    """
    first, second = _sample(scores), _sample(baseline)
    count = min(len(first), len(second))
    if count < 2:
        return Estimate()
    share, half_pair = share_of_wins(first, second), 0.5 / (len(first) * len(second))
    weight = float(ndtri(_QUANTILE)) ** 2 / count

    def lower_end(p: float) -> float:
        p = max(0, p - half_pair)
        return p * p / (p + weight / 2 + sqrt(weight * p * (1 - p) + weight**2 / 4))

    return Estimate(share, lower_end(share), 1 - lower_end(1 - share))


def area_under_curve(steps: ArrayLike, scores: ArrayLike) -> float:
    """The mean height of one run's curve between its first and last evaluation.

    Args:
        steps: The step of each evaluation, in order.
        scores: The score at each.
    """
    x, y = _sample(steps), _sample(scores)
    require(len(x) == len(y) > 0, "a curve needs one score for each of its steps")
    return float(np.trapezoid(y, x) / (x[-1] - x[0]) if x[-1] > x[0] else y[-1])
