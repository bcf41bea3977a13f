"""Drawing in proportion to scores."""

import numpy as np


def choose_proportionally(scores: np.ndarray, rng: np.random.Generator) -> int:
    """An index with odds in proportion to its score, or any index if all scores are 0."""
    totals = scores.cumsum()
    if totals[-1] <= 0:
        return int(rng.integers(len(scores)))
    return int(totals.searchsorted(rng.random() * totals[-1], side="right"))
