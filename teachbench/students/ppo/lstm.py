"""One time step of an LSTM, forward and backward, apart from its matrix products.

`gates` has four blocks of columns: the input (write), forget (keep) and output (read) gates, and
the candidate. `trace` has four too: the output, the previous output, the previous cell, and the
tanh of the new cell. A delta, or `d_x`, is a gradient of the loss.
"""

import numpy as np

from teachbench.kernels.compiling import compiled, viewing
from teachbench.kernels.elementary import sigmoid_lanes, tanh_lanes
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, lanes

EARLIER_OUTPUT = 1


@viewing
def blocks(matrix: np.ndarray) -> tuple[np.ndarray, ...]:
    n = matrix.shape[1] // 4
    return matrix[:, :n], matrix[:, n : 2 * n], matrix[:, 2 * n : 3 * n], matrix[:, 3 * n :]


@compiled
def recall(trace: np.ndarray, memory: np.ndarray, starts: np.ndarray) -> None:
    """Copy the hidden state into the trace, or zeros where an episode starts."""
    _, earlier_output, earlier_cell, _ = blocks(trace)
    for i in range(len(trace)):
        for j in range(0, memory.shape[2], WIDTH):
            store(earlier_output, i, j, lanes(0) if starts[i] else load(memory[0], i, j))
            store(earlier_cell, i, j, lanes(0) if starts[i] else load(memory[1], i, j))


@compiled
def update(gates: np.ndarray, biases: np.ndarray, trace: np.ndarray, memory: np.ndarray) -> None:
    """Activate the gates in place, and compute the new output and cell."""
    write, keep, read, candidate = blocks(gates)
    output, _, earlier_cell, squashed = blocks(trace)
    size = memory.shape[2]
    shares, last_biases = gates[:, : 3 * size], biases[:, 3 * size :]
    for i in range(len(gates)):
        for j in range(0, 3 * size, WIDTH):
            store(shares, i, j, sigmoid_lanes(load(shares, i, j) + load(biases, 0, j)))
        for j in range(0, size, WIDTH):
            store(candidate, i, j, tanh_lanes(load(candidate, i, j) + load(last_biases, 0, j)))
    for i in range(len(gates)):
        for j in range(0, size, WIDTH):
            kept = load(keep, i, j) * load(earlier_cell, i, j)
            cell = kept + load(write, i, j) * load(candidate, i, j)
            level = tanh_lanes(cell)
            store(squashed, i, j, level)
            store(output, i, j, load(read, i, j) * level)
            store(memory[0], i, j, load(read, i, j) * level)
            store(memory[1], i, j, cell)


@compiled
def pass_back(
    gates: np.ndarray, trace: np.ndarray, gate_deltas: np.ndarray, trace_deltas: np.ndarray
) -> None:
    """Backpropagate from the output and the new cell to the gates and the previous cell.

    The new cell's gradient lies in the last block of `trace_deltas`.
    """
    writes, keeps, reads, candidates = blocks(gates)
    d_write, d_keep, d_read, d_candidate = blocks(gate_deltas)
    _, _, earlier_cell, squashed = blocks(trace)
    d_output, _, d_earlier_cell, d_cell = blocks(trace_deltas)
    for i in range(len(gates)):
        for j in range(0, squashed.shape[1], WIDTH):
            write, keep, read = load(writes, i, j), load(keeps, i, j), load(reads, i, j)
            candidate, level = load(candidates, i, j), load(squashed, i, j)
            outer = load(d_output, i, j)
            inner = load(d_cell, i, j) + outer * read * (1 - level * level)
            store(d_write, i, j, inner * candidate * write * (1 - write))
            store(d_keep, i, j, inner * load(earlier_cell, i, j) * keep * (1 - keep))
            store(d_read, i, j, outer * level * read * (1 - read))
            store(d_candidate, i, j, inner * write * (1 - candidate * candidate))
            store(d_earlier_cell, i, j, inner * keep)


@compiled
def pass_back_in_time(
    later_deltas: np.ndarray, deltas: np.ndarray, later_starts: np.ndarray
) -> None:
    """Pass the gradients of the next step's initial state back to this step's result."""
    _, d_earlier_output, d_earlier_cell, _ = blocks(later_deltas)
    d_output, _, _, d_cell = blocks(deltas)
    for i in range(len(deltas)):
        for j in range(0, 0 if later_starts[i] else d_cell.shape[1], WIDTH):
            store(d_output, i, j, load(d_output, i, j) + load(d_earlier_output, i, j))
            store(d_cell, i, j, load(d_earlier_cell, i, j))
