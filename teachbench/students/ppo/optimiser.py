"""Adam (Kingma and Ba, 2015) on one vector of weights, after clipping the gradient's norm."""

import math

import numpy as np

from teachbench.kernels.compiling import kernel
from teachbench.kernels.elementary import power
from teachbench.kernels.matrices import dot
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, sqrt, where
from teachbench.state import Stateful

_MEAN_DECAY, _EPSILON = 0.9, 1e-5
_NEGLIGIBLE = 1e-30  # The moments of a dead unit would become subnormal, which is slow.


class Adam(Stateful):
    state_fields = "max_grad_norm mean square count"
    square_decay = 0.999

    def __init__(self, size: int, max_grad_norm: float) -> None:
        self.max_grad_norm = max_grad_norm
        self.mean, self.square = np.zeros(size, np.float32), np.zeros(size, np.float32)
        self.count = np.zeros((), np.int64)

    def step(self, weights: np.ndarray, gradient: np.ndarray, learning_rate: float) -> None:
        self.descend(weights, gradient, self.clipping(gradient), learning_rate)

    def clipping(self, gradient: np.ndarray) -> float:
        """Return the factor that brings the gradient's norm within `max_grad_norm`."""
        return min(1.0, self.max_grad_norm / (_norm(gradient[None]) + 1e-6))

    def descend(
        self, weights: np.ndarray, gradient: np.ndarray, shrink: float, learning_rate: float
    ) -> None:
        """Take Adam's step for `shrink` times the gradient."""
        self.count += 1
        rows = weights[None], gradient[None], self.mean[None], self.square[None]
        _step(*rows, int(self.count), shrink, self.square_decay, float(learning_rate))


@kernel
def _norm(row: np.ndarray) -> float:
    return math.sqrt(dot(row, 0, row, 0))


@kernel
def _step(
    weights: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    count: int,
    shrink: float,
    square_decay: float,
    rate: float,
) -> None:
    """Take one Adam step in place. Each array has shape (1, weights)."""
    stride = rate / (1 - power(_MEAN_DECAY, count))
    unbias = 1 / math.sqrt(1 - power(square_decay, count))
    for j in range(0, gradient.shape[1], WIDTH):
        clipped = shrink * load(gradient, 0, j)
        mean = _MEAN_DECAY * load(means, 0, j) + (1 - _MEAN_DECAY) * clipped
        square = square_decay * load(squares, 0, j) + (1 - square_decay) * clipped * clipped
        store(means, 0, j, where(abs(mean) < _NEGLIGIBLE, 0, mean))
        store(squares, 0, j, where(square < _NEGLIGIBLE, 0, square))
        change = mean / (unbias * sqrt(square) + _EPSILON)
        store(weights, 0, j, load(weights, 0, j) - stride * change)
