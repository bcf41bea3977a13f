"""Statistics of score matrices, of shape (..., seeds, challenges), with 95% intervals.

One teacher's scores on different challenges correlate by seed, so every interval treats a seed's
row as one observation. scripts/measure/aggregate_coverage.py measures their coverage, beside that
of the percentile bootstrap. Each function returns shape (3, ...): value, low and high.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

_QUANTILE = 0.975
TRIALS = 3
"""The most independent trials that one run is worth, where a few runs may all miss a rare outcome.

A student tends to solve all of a family of mazes or none, so its many tasks say little more than
one. It was chosen for its coverage on the published mazes.
"""


def _squared_error(by_seed: np.ndarray) -> np.ndarray:
    """Return the squared standard error of the mean over the last axis, or NaN for one seed."""
    seeds = by_seed.shape[-1]
    squares = ((by_seed - by_seed.mean(-1, keepdims=True)) ** 2).sum(-1)
    return squares / (seeds * (seeds - 1) or np.nan)


def _t_interval(value: np.ndarray, variance: np.ndarray, dof: int) -> np.ndarray:
    # Seeds that all agree do not show that the next one would.
    margin = stdtrit(dof, _QUANTILE) * np.sqrt(np.where(variance > 1e-18, variance, np.nan))
    return np.array([value, value - margin, value + margin])


def _wilson_interval(share: np.ndarray, variance: np.ndarray, dof: int, most: int) -> np.ndarray:
    """Return Wilson's interval for the number of independent trials that the variance implies.

    That number is discounted for the variance's own error, as Korn and Graubard (1998) do, and is
    at most `most`.
    """
    z, t = ndtri(_QUANTILE), stdtrit(dof, _QUANTILE)
    weight = np.maximum(t * t * variance / np.maximum(share * (1 - share), 1e-12), z * z / most)
    centre, margin = share + weight / 2, np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    ends = np.array([centre - margin, centre + margin]) / (1 + weight)
    return np.array([share, np.minimum(ends[0], share), np.maximum(ends[1], share)]).clip(0, 1)


def mean(scores: np.ndarray) -> np.ndarray:
    """Return the mean, with Student's t interval over the seeds' means."""
    by_seed = scores.mean(-1)
    return _t_interval(by_seed.mean(-1), _squared_error(by_seed), scores.shape[-2] - 1)


def _middle_half(scores: np.ndarray) -> np.ndarray:
    count = scores.shape[-2] * scores.shape[-1]
    return np.sort(scores.reshape(*scores.shape[:-2], count))[..., count // 4 : count - count // 4]


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """Return the mean of the middle half of all scores.

    The interval is the wider of Yuen's and the jackknife's over seeds. Yuen's alone is too narrow
    when the challenges are few and their scores lie apart.
    """
    seeds, count = scores.shape[-2], scores.shape[-2] * scores.shape[-1]
    kept = _middle_half(scores)
    value, size = kept.mean(-1), kept.shape[-1]
    if seeds < 2:
        return _t_interval(value, np.nan * value, 0)
    winsorised = scores.clip(kept[..., :1, None], kept[..., -1:, None]).mean(-1)
    yuen = _squared_error(winsorised) * count * (count - 1) / (size * (size - 1))
    others = [_middle_half(np.delete(scores, seed, axis=-2)).mean(-1) for seed in range(seeds)]
    jackknife = _squared_error(np.stack(others, axis=-1)) * (seeds - 1) ** 2
    _, low, high = _t_interval(value, np.maximum(yuen, jackknife), min(seeds, size) - 1)
    # The quarters are rounded down, as in rliable. The interval allows for the bias of that.
    shift = (kept.sum(-1) - count % 4 / 4 * (kept[..., 0] + kept[..., -1])) / (count / 2) - value
    return np.array([value, low + np.minimum(shift, 0), high + np.maximum(shift, 0)])


def share(outcomes: np.ndarray, trials: int | None = None) -> np.ndarray:
    """Return the mean of values from 0 to 1. A seed is worth at most `trials`, or one a column."""
    seeds, columns = outcomes.shape[-2:]
    by_seed, most = outcomes.mean(-1), seeds * (trials or columns)
    return _wilson_interval(by_seed.mean(-1), _squared_error(by_seed), seeds - 1, most)


def cost_until(passed: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Return the mean cost at the first test that is passed, or at the last if none is.

    Both arrays have the shape (tests, ..., seeds, challenges).
    """
    spent, whole = np.where(passed, costs, costs[-1]).min(axis=0), costs[-1].mean()
    return whole * share(spent / whole, TRIALS * spent.shape[-1])


def probability_of_improvement(scores: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Return the chance that a seed beats one of the baseline on a random challenge.

    A tie counts half. The variance is DeLong's, from each seed's share of wins.
    """
    wins = (np.sign(scores[..., :, None, :] - baseline[..., None, :, :]).mean(-1) + 1) / 2
    variance = _squared_error(wins.mean(-1)) + _squared_error(wins.mean(-2))
    seeds = min(wins.shape[-2:])
    return _wilson_interval(wins.mean((-2, -1)), variance, seeds - 1, seeds * scores.shape[-1])
