"""Fitting a Gaussian mixture by EM, with the number of components chosen by AIC.

A fit is scikit-learn's `GaussianMixture(count, random_state=seed)` up to rounding, and its own
rounding is the same on every processor.
"""

import math
from collections.abc import Sequence

import numpy as np

from teachbench.errors import require
from teachbench.kernels.compiling import kernel
from teachbench.kernels.elementary import exp, log
from teachbench.teachers.numerics.arithmetic import cholesky
from teachbench.teachers.numerics.k_means import k_means
from teachbench.teachers.numerics.mixture import Mixture

_MAX_ITERATIONS = 100
_TOLERANCE = 1e-3
_RIDGE = 1e-6
_LEAST_MASS = 10 * math.ulp(1.0)
_HALF_LOG_TWO_PI = 0.9189385332046728
_LARGEST = 1e100  # Sums of squares must not overflow.


def fit_mixture(rows: np.ndarray, counts: Sequence[int], seed: int) -> Mixture:
    """Of the full-covariance mixtures with these numbers of components, that of lowest AIC."""
    largest = np.abs(rows).max()
    require(largest < _LARGEST, f"cannot fit a mixture to a task or return of size {largest:g}")
    # Rounding swallows the usual ridge when two columns run into the thousands.
    ridge = max(_RIDGE, 1e-12 * np.sort(rows.var(axis=0))[-2])
    fits = [fit_components(rows, count, seed, ridge) for count in counts]
    return min(fits, key=lambda fit: fit[1])[0]


def fit_components(rows: np.ndarray, count: int, seed: int, ridge: float) -> tuple[Mixture, float]:
    """A mixture of so many components, and its AIC. `ridge` is added to every variance."""
    (length, dims), columns = rows.shape, np.array(rows.T, float, order="C")
    weights, means, covariances = (np.zeros((count, *[dims] * rank)) for rank in range(3))
    offsets, root = np.zeros((dims, length)), np.zeros((dims, dims))
    shares, logs = np.zeros((2, count, length))
    shares[k_means(rows, count, seed), np.arange(length)] = 1

    likelihood, has_settled = -math.inf, False
    for _ in range(_MAX_ITERATIONS + 1):
        _maximise(columns, shares, ridge, weights, means, covariances, offsets)
        _log_densities(columns, ridge, weights, means, covariances, logs, offsets, root)
        before, likelihood = likelihood, _share_out(logs, shares)
        if has_settled:  # One iteration follows the one in which it did.
            break
        has_settled = abs(likelihood - before) < _TOLERANCE
    parameters = count * (dims * (dims + 1) // 2 + dims + 1) - 1
    return Mixture(weights, means, covariances), 2 * parameters - 2 * length * likelihood


@kernel
def _maximise(
    columns: np.ndarray,
    shares: np.ndarray,
    ridge: float,
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fill in the components that best explain their shares of the rows."""
    dims, length = columns.shape
    for component in range(len(weights)):
        mass = 0.0
        for row in range(length):
            mass += shares[component, row]
        mass += _LEAST_MASS
        weights[component] = mass / length
        for i in range(dims):
            total = 0.0
            for row in range(length):
                total += shares[component, row] * columns[i, row]
            means[component, i] = mean = total / mass
            for row in range(length):
                offsets[i, row] = columns[i, row] - mean
            for j in range(i + 1):
                total = 0.0
                for row in range(length):
                    total += shares[component, row] * offsets[i, row] * offsets[j, row]
                covariances[component, i, j] = covariances[component, j, i] = total / mass
            covariances[component, i, i] += ridge


@kernel
def _log_densities(
    columns: np.ndarray,
    ridge: float,
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    logs: np.ndarray,
    whitened: np.ndarray,
    root: np.ndarray,
) -> None:
    """Fill `logs` with the logarithm of each component's weighted density at each row."""
    dims, length = columns.shape
    for component in range(len(weights)):
        cholesky(covariances[component], root, ridge)
        height = log(weights[component])
        for i in range(dims):
            height -= log(root[i, i]) + _HALF_LOG_TWO_PI
        for row in range(length):
            logs[component, row] = height
        for i in range(dims):
            for row in range(length):
                whitened[i, row] = columns[i, row] - means[component, i]
            for j in range(i):
                for row in range(length):
                    whitened[i, row] -= root[i, j] * whitened[j, row]
            for row in range(length):
                whitened[i, row] /= root[i, i]
                logs[component, row] -= whitened[i, row] * whitened[i, row] / 2


@kernel
def _share_out(logs: np.ndarray, shares: np.ndarray) -> float:
    """Fill in each component's share of each row, and give the mean log-likelihood."""
    count, length = logs.shape
    likelihood = 0.0
    for row in range(length):
        peak, total = -math.inf, 0.0
        for component in range(count):
            peak = max(peak, logs[component, row])
        for component in range(count):
            below = logs[component, row] - peak
            # Exactly 0, or a component without progress would seem to have a little.
            shares[component, row] = exp(below) if below > -700 else 0.0
            total += shares[component, row]
        for component in range(count):
            shares[component, row] /= total
        likelihood += peak + log(total)
    return likelihood / length
