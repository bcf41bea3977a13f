"""Adam (Kingma and Ba, 2015) on one vector of weights, after clipping the gradient's norm."""

import math

import numpy as np

from teachbench.kernels.compiling import kernel
from teachbench.kernels.elementary import power
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, in_lane, lanes, sqrt, where
from teachbench.state import Stateful

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-5
_NEGLIGIBLE = 1e-30  # The moments of a dead unit would become subnormal, which is slow.


class Adam(Stateful):
    state_fields = "max_grad_norm mean square count"

    def __init__(self, size: int, max_grad_norm: float) -> None:
        self.max_grad_norm = max_grad_norm
        self.mean, self.square = np.zeros(size, np.float32), np.zeros(size, np.float32)
        self.count = np.zeros((), np.int64)

    def step(self, weights: np.ndarray, gradient: np.ndarray, learning_rate: float) -> None:
        self.count += 1
        rows = weights[None], gradient[None], self.mean[None], self.square[None]
        _step(*rows, int(self.count), float(self.max_grad_norm), float(learning_rate))


@kernel
def _step(
    weights: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    count: int,
    max_norm: float,
    rate: float,
) -> None:
    """Each array is a matrix of one row."""
    sums, total = lanes(0), 0.0
    for j in range(0, gradient.shape[1], WIDTH):
        sums += load(gradient, 0, j) * load(gradient, 0, j)
    for lane in range(WIDTH):
        total += in_lane(sums, lane)
    shrink = min(1.0, max_norm / (math.sqrt(total) + 1e-6))
    stride = rate / (1 - power(_MEAN_DECAY, count))
    unbias = 1 / math.sqrt(1 - power(_SQUARE_DECAY, count))
    for j in range(0, gradient.shape[1], WIDTH):
        slope = shrink * load(gradient, 0, j)
        mean = _MEAN_DECAY * load(means, 0, j) + (1 - _MEAN_DECAY) * slope
        square = _SQUARE_DECAY * load(squares, 0, j) + (1 - _SQUARE_DECAY) * slope * slope
        store(means, 0, j, where(abs(mean) < _NEGLIGIBLE, 0, mean))
        store(squares, 0, j, where(square < _NEGLIGIBLE, 0, square))
        change = mean / (unbias * sqrt(square) + _EPSILON)
        store(weights, 0, j, load(weights, 0, j) - stride * change)
