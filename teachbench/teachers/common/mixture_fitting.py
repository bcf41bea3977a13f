"""Fitting a Gaussian mixture, with the number of components chosen by AIC."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from teachbench.teachers.common.mixture import Mixture

# scikit-learn's defaults.
_MAX_ITERATIONS = 100
_TOLERANCE = 1e-3
_RIDGE = 1e-6


def fit_mixture(rows: np.ndarray, counts: Sequence[int], seed: int) -> Mixture:
    """Of the full-covariance mixtures with these numbers of components, that of lowest AIC."""
    # Rounding swallows the usual ridge when two columns run into the thousands.
    ridge = max(_RIDGE, 1e-12 * np.sort(rows.var(axis=0))[-2])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Clipped tasks often coincide.
        best = counts[int(information_criteria(rows, counts, seed, ridge).argmin())]
        fit = GaussianMixture(best, reg_covar=ridge, random_state=seed).fit(rows)
    return Mixture(fit.weights_, fit.means_, fit.covariances_)


def information_criteria(
    rows: np.ndarray, counts: Sequence[int], seed: int, ridge: float = _RIDGE
) -> np.ndarray:
    """`GaussianMixture(count, random_state=seed).fit(rows).aic(rows)` for every count.

    On so few rows scikit-learn spends its time on calls, a set for each component and iteration.
    Here the components of all the candidates are stacked, and share each call.
    """
    sizes, (length, dims) = np.array(counts), rows.shape
    clusterings = [KMeans(size, n_init=1, random_state=seed).fit(rows).labels_ for size in sizes]
    shares = np.concatenate([np.eye(k)[:, c] for k, c in zip(sizes, clusterings, strict=True)])
    columns = np.ascontiguousarray(rows.T)
    likelihoods = np.full(len(sizes), -np.inf)
    running, converged = np.arange(len(sizes)), np.zeros(len(sizes), bool)
    for _ in range(_MAX_ITERATIONS + 1):
        shares, latest = _em_iteration(columns, shares, sizes[running], ridge)
        # As in scikit-learn, a fit is scored one iteration after its likelihood has settled.
        goes_on = ~converged[running]
        converged[running] = np.abs(latest - likelihoods[running]) < _TOLERANCE
        likelihoods[running] = latest
        shares, running = shares[goes_on.repeat(sizes[running])], running[goes_on]
        if not len(running):
            break
    parameters = sizes * (dims * (dims + 1) // 2 + dims + 1) - 1
    return 2 * parameters - 2 * length * likelihoods


def _em_iteration(
    columns: np.ndarray, shares: np.ndarray, sizes: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """From each component's share of each row: the next shares, and mean log-likelihoods."""
    dims, length = columns.shape
    masses = shares.sum(axis=1) + 10 * np.finfo(float).eps
    weights = shares / masses[:, None]
    offsets = columns - (weights @ columns.T)[:, :, None]
    covariances = (offsets * weights[:, None]) @ offsets.mT + ridge * np.eye(dims)

    roots = np.linalg.cholesky(covariances)
    whitened = np.linalg.inv(roots) @ offsets
    log_heights = np.log(masses / length) - np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
    logs = log_heights[:, None] - np.einsum("kdn,kdn->kn", whitened, whitened) / 2

    firsts = sizes.cumsum() - sizes
    peaks = np.maximum.reduceat(logs, firsts)
    # The floor keeps products clear of subnormal numbers, which are slow.
    densities = np.exp(np.maximum(logs - peaks.repeat(sizes, axis=0), -300))
    totals = np.add.reduceat(densities, firsts)
    likelihoods = (peaks + np.log(totals)).mean(axis=1) - dims / 2 * np.log(2 * np.pi)
    return densities / totals.repeat(sizes, axis=0), likelihoods
