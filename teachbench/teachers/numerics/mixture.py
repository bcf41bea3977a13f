"""A fitted Gaussian mixture, as a record that needs no more than NumPy."""

from dataclasses import dataclass

import numpy as np

_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def draw(self, component: int, dims: int, rng: np.random.Generator) -> np.ndarray:
        """A point from one component's marginal over the first `dims` columns."""
        from teachbench.teachers.numerics.arithmetic import cholesky  # It loads Numba.

        root = np.zeros((dims, dims))
        cholesky(np.array(self.covariances[component], float, order="C"), root, _LEAST_VARIANCE)
        return self.means[component, :dims] + (root * rng.standard_normal(dims)).sum(axis=1)
