"""A fitted Gaussian mixture, as a record that needs no more than NumPy."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def draw(self, component: int, dims: int, rng: np.random.Generator) -> np.ndarray:
        """A point from one component's marginal over the first `dims` columns."""
        root = np.linalg.cholesky(self.covariances[component, :dims, :dims])
        return self.means[component, :dims] + root @ rng.standard_normal(dims)
