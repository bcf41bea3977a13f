"""CURROT's prediction of returns, in single precision."""

import numpy as np

_KERNEL_ROWS = 128  # So many rows of the kernel matrix stay in the cache.
# Beyond 8 length scales a weight is about 1e-14, which is lost beside a total of 1e-5.
_KERNEL_REACH, _LEAST_NEARBY_WEIGHT = 8, 1e-5


class ReturnModel:
    """Nadaraya-Watson regression with a Gaussian kernel. A result is a point, then its return."""

    def __init__(self, results: np.ndarray, length_scale: float) -> None:
        self.centre, self.length_scale = results[:, :-1].mean(axis=0), length_scale
        self.axis = results[:, :-1].var(axis=0).argmax()
        results = results[results[:, self.axis].argsort()]
        known = (results[:, :-1] - self.centre) / length_scale
        # A query's row times a key's column is minus half their squared distance.
        ones = np.ones(len(known))
        self.keys = np.vstack([known.T, -(known**2).sum(axis=1) / 2, ones]).astype(np.float32)
        self.values = np.column_stack([results[:, -1], ones]).astype(np.float32)

    def predict(self, points: np.ndarray) -> np.ndarray:
        scaled = (points.reshape(-1, len(self.centre)) - self.centre) / self.length_scale
        queries = np.ones((len(scaled), len(self.keys)), np.float32)
        queries[:, :-2], queries[:, -1] = scaled, -np.einsum("qd,qd->q", scaled, scaled) / 2
        sums = self._sums_nearby(queries)
        remote = np.flatnonzero(sums[:, 1] < _LEAST_NEARBY_WEIGHT)
        for first in range(0, len(remote), _KERNEL_ROWS):
            rows = remote[first : first + _KERNEL_ROWS]
            logs = queries[rows] @ self.keys
            logs -= logs.max(axis=1, keepdims=True)
            sums[rows] = _weights(logs) @ self.values
        return (sums[:, 0] / sums[:, 1]).reshape(points.shape[:-1])

    def _sums_nearby(self, queries: np.ndarray) -> np.ndarray:
        """Weighted returns and weights, without the results that lie too far along the axis."""
        order = queries[:, self.axis].argsort()
        queries, sums = queries[order], np.empty((len(queries), 2))
        places = self.keys[self.axis]
        starts = places.searchsorted(queries[::_KERNEL_ROWS, self.axis] - _KERNEL_REACH)
        for first, start in zip(range(0, len(queries), _KERNEL_ROWS), starts, strict=True):
            rows = slice(first, first + _KERNEL_ROWS)
            near = slice(start, places.searchsorted(queries[rows][-1, self.axis] + _KERNEL_REACH))
            sums[order[rows]] = _weights(queries[rows] @ self.keys[:, near]) @ self.values[near]
        return sums


def _weights(logs: np.ndarray) -> np.ndarray:
    """Their exponentials, in place. Subnormal ones would be slow, and rounding could overflow."""
    return np.exp(logs.clip(-60, 1, out=logs), out=logs)
