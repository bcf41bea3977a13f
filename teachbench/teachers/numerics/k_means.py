"""Lloyd's k-means from a greedy k-means++ start (Arthur and Vassilvitskii, 2007).

Its settings and its use of random numbers are those of scikit-learn's `KMeans(n_init=1)`.
"""

import math

import numpy as np

from teachbench.teachers.numerics.arithmetic import squared_distances

_MAX_ITERATIONS = 300
_TOLERANCE = 1e-4


def k_means(rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The number of each row's cluster."""
    centres = _first_centres(rows, count, np.random.RandomState(seed))
    tolerance = _TOLERANCE * rows.var(axis=0).mean()
    for _ in range(_MAX_ITERATIONS):
        before, centres = centres, _moved(centres, rows)
        if np.square(centres - before).sum() <= tolerance:
            break
    return squared_distances(centres, rows).argmin(axis=0)


def _first_centres(rows: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
    """Each is the best of a few rows, drawn by their squared distance from those chosen before."""
    chosen = [int(rng.random() * len(rows))]
    (nearest,) = squared_distances(rows[chosen], rows)
    for draws in rng.random((count - 1, 2 + int(math.log(count)))):
        totals = nearest.cumsum()
        candidates = totals.searchsorted(draws * totals[-1])
        outcomes = np.minimum(nearest, squared_distances(rows[candidates], rows))
        best = outcomes.sum(axis=1).argmin()
        chosen.append(candidates[best])
        nearest = outcomes[best]
    return rows[chosen]


def _moved(centres: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The means of the rows nearest to each. One without any takes the most distant row."""
    distances = squared_distances(centres, rows)
    clusters = distances.argmin(axis=0)
    (empty,) = np.nonzero(np.bincount(clusters, minlength=len(centres)) == 0)
    if len(empty) and (gaps := distances.min(axis=0)).any():
        clusters[(-gaps).argsort(kind="stable")[: len(empty)]] = empty
    sums, sizes = np.zeros_like(centres), np.bincount(clusters, minlength=len(centres))[:, None]
    np.add.at(sums, clusters, rows)
    return np.divide(sums, sizes, out=centres.copy(), where=sizes > 0)
