"""Gaussian mixtures, fitted for several component counts and chosen by AIC."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def draw(self, component: int, dims: int, rng: np.random.Generator) -> np.ndarray:
        """A point from one component's marginal over the first `dims` columns."""
        root = np.linalg.cholesky(self.covariances[component, :dims, :dims])
        return self.means[component, :dims] + root @ rng.standard_normal(dims)


def fit_mixture(rows: np.ndarray, counts: Sequence[int], seed: int) -> Mixture:
    """Of the full-covariance mixtures with these numbers of components, that of lowest AIC."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fits = [GaussianMixture(count, random_state=seed).fit(rows) for count in counts]
    best = min(fits, key=lambda fit: fit.aic(rows))
    return Mixture(best.weights_, best.means_, best.covariances_)
