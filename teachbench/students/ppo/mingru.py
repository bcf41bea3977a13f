"""One time step of a minimal GRU (Feng et al., 2024), forward and backward.

Its gate reads only the input, so no step needs a matrix product of its own. `gates` has two blocks
of columns: the share to rewrite, and the candidate. `trace` has the output, and the one before.
"""

import numpy as np

from teachbench.kernels.compiling import compiled, viewing
from teachbench.kernels.elementary import sigmoid_lanes, tanh_lanes
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, lanes


@viewing
def _halves(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n = matrix.shape[1] // 2
    return matrix[:, :n], matrix[:, n:]


@compiled
def gru_forward(
    gates: np.ndarray, trace: np.ndarray, memory: np.ndarray, starts: np.ndarray
) -> None:
    """Activate the gates in place, and update the memory, from zeros at an episode's start."""
    shares, candidates = _halves(gates)
    outputs, earlier_outputs = _halves(trace)
    for i in range(len(gates)):
        for j in range(0, outputs.shape[1], WIDTH):
            share, candidate = sigmoid_lanes(load(shares, i, j)), tanh_lanes(load(candidates, i, j))
            earlier = lanes(0) if starts[i] else load(memory, i, j)
            output = earlier + share * (candidate - earlier)
            store(shares, i, j, share)
            store(candidates, i, j, candidate)
            store(earlier_outputs, i, j, earlier)
            store(outputs, i, j, output)
            store(memory, i, j, output)


@compiled
def gru_backward(
    gates: np.ndarray,
    trace: np.ndarray,
    gate_deltas: np.ndarray,
    trace_deltas: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Backpropagate from the outputs to the gates through time. `starts`: (time, sequences)."""
    shares, candidates = _halves(gates)
    d_share, d_candidate = _halves(gate_deltas)
    earlier_outputs, d_outputs = _halves(trace)[1], _halves(trace_deltas)[0]
    length, width = starts.shape
    for sequence in range(width):
        for j in range(0, shares.shape[1], WIDTH):
            carried = lanes(0)
            for t in range(length - 1, -1, -1):
                i = t * width + sequence
                share, candidate = load(shares, i, j), load(candidates, i, j)
                delta = load(d_outputs, i, j) + carried
                change = candidate - load(earlier_outputs, i, j)
                store(d_share, i, j, delta * change * share * (1 - share))
                store(d_candidate, i, j, delta * share * (1 - candidate * candidate))
                carried = lanes(0) if starts[t, sequence] else delta * (1 - share)
