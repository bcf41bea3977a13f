"""Selection rules, which turn scores into choices."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from teachbench.tasks import Task


def choose_proportionally(weights: np.ndarray, rng: np.random.Generator) -> int:
    """Draw an index in proportion to `weights`, of shape (n,), or uniformly if all are 0."""
    return int(choose_by_totals(weights.cumsum(), rng))


def choose_by_totals(totals: np.ndarray, rng: np.random.Generator, count: int | None = None) -> Any:
    """Draw as `choose_proportionally` does, from running totals: one index, or (count,) of them."""
    if totals[-1] <= 0:
        return rng.integers(len(totals), size=count)
    return totals.searchsorted(rng.random(count) * totals[-1], side="right")


def choose_distinct(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw (count,) indices in proportion to (n,) `weights`, without replacement.

    Where too few have weight, the rest are drawn uniformly.
    """
    # Each waits for an exponential time whose rate is its weight, and the first are chosen.
    waits = rng.exponential(size=len(weights))
    return np.lexsort((waits / np.where(weights > 0, weights, 1), weights == 0))[:count]


def choose_greedily(scores: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    """Draw the index of a highest of (n,) `scores`, or with probability `epsilon` any index."""
    if rng.random() < epsilon:
        return int(rng.integers(len(scores)))
    return choose_proportionally(scores == scores.max(), rng)


def boltzmann_weights(scores: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    """Return (n,) weights in proportion to exp(`scores` / `temperature`). The largest is 1."""
    return np.exp((scores - scores.max()) / temperature)


def best_first(scores: Mapping[Task, float]) -> list[Task]:
    """Sort tasks by falling score. Ties keep their order."""
    return sorted(scores, key=lambda task: -scores[task])
