"""Running standardisation of observations."""

import numpy as np

from teachbench.state import Stateful

CLIP = 10.0


class Normaliser(Stateful):
    state_fields = "count mean variance"

    def __init__(self, size: int) -> None:
        self.count = 0
        self.mean = np.zeros(size, np.float32)
        self.variance = np.ones(size, np.float32)

    def update(self, rows: np.ndarray) -> None:
        self.merge(len(rows), rows.mean(axis=0), rows.var(axis=0))

    def merge(self, count: int, mean: np.ndarray, variance: np.ndarray) -> None:
        """Merge in the moments of further rows (Chan et al., 1979)."""
        self.count += count
        share = count / self.count
        shift = mean - self.mean
        within = (1 - share) * self.variance + share * variance
        self.variance = within + share * (1 - share) * shift**2
        self.mean = self.mean + share * shift

    @property
    def deviation(self) -> np.ndarray:
        return np.sqrt(self.variance + 1e-4)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        scaled = (rows - self.mean) / self.deviation
        return np.minimum(np.maximum(scaled, -CLIP, out=scaled), CLIP, out=scaled)
