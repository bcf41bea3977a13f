"""What BLAS and LAPACK would do for the mixture teachers, with every sum in one fixed order."""

import math

import numpy as np

from teachbench.kernels.compiling import kernel
from teachbench.kernels.matrices import add_product


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From each row of the first to each row of the second."""
    distances = np.zeros((len(first), len(second)))
    _add_squares(distances, np.array(first, float, order="C"), np.array(second.T, float, order="C"))
    return distances


@kernel
def _add_squares(distances: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    for row in range(len(rows)):
        for dim in range(len(columns)):
            own = rows[row, dim]
            for other in range(columns.shape[1]):
                gap = columns[dim, other] - own
                distances[row, other] += gap * gap


@kernel
def cholesky(matrix: np.ndarray, root: np.ndarray, least: float) -> None:
    """Fill the lower triangle of `root`. A pivot that rounding took below `least` is put back."""
    for i in range(len(root)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            root[i, j] = rest / root[j, j] if j < i else math.sqrt(max(rest, least))


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of two contiguous single-precision matrices."""
    result = np.zeros((len(first), second.shape[1]), np.float32)
    _add_product(result, first, second)
    return result


@kernel
def _add_product(result: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    add_product(result, first, second)
