"""A fitted Gaussian mixture, as a record that needs no more than NumPy."""

from dataclasses import dataclass

import numpy as np

_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def draw(self, component: int | np.ndarray, dims: int, rng: np.random.Generator) -> np.ndarray:
        """Draw from the marginal over the first `dims` columns: a point for each component."""
        from teachbench.teachers.numerics.arithmetic import cholesky  # It loads Numba.

        roots = np.zeros((len(self.means), dims, dims))
        for used in set(np.ravel(component).tolist()):
            covariance = np.array(self.covariances[used], float, order="C")
            cholesky(covariance, roots[used], _LEAST_VARIANCE)
        noise = rng.standard_normal((*np.shape(component), 1, dims))
        return self.means[component, :dims] + (roots[component] * noise).sum(axis=-1)
