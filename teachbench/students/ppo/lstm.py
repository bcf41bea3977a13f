"""One time step of an LSTM, forward and backward, apart from its matrix products.

`gates` has four blocks of columns: write, keep, read and candidate. `trace` has four too: the
output, the output and the cell that the step began with, and the tanh of its new cell.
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
    """Begin from the memory, or from zeros where an episode starts."""
    _, earlier_output, earlier_cell, _ = blocks(trace)
    for i in range(len(trace)):
        for j in range(0, memory.shape[2], WIDTH):
            store(earlier_output, i, j, lanes(0) if starts[i] else load(memory[0], i, j))
            store(earlier_cell, i, j, lanes(0) if starts[i] else load(memory[1], i, j))


@compiled
def update(gates: np.ndarray, biases: np.ndarray, trace: np.ndarray, memory: np.ndarray) -> None:
    """Squash the gates in place, and work out the new memory."""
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
    gates: np.ndarray, trace: np.ndarray, gate_slopes: np.ndarray, trace_slopes: np.ndarray
) -> None:
    """From the slopes of the output and the new cell to those of the gates and the earlier cell.

    The new cell's slope lies in the last block.
    """
    writes, keeps, reads, candidates = blocks(gates)
    of_write, of_keep, of_read, of_candidate = blocks(gate_slopes)
    _, _, earlier_cell, squashed = blocks(trace)
    of_output, _, of_earlier_cell, of_cell = blocks(trace_slopes)
    for i in range(len(gates)):
        for j in range(0, squashed.shape[1], WIDTH):
            write, keep, read = load(writes, i, j), load(keeps, i, j), load(reads, i, j)
            candidate, level = load(candidates, i, j), load(squashed, i, j)
            outer = load(of_output, i, j)
            inner = load(of_cell, i, j) + outer * read * (1 - level * level)
            store(of_write, i, j, inner * candidate * write * (1 - write))
            store(of_keep, i, j, inner * load(earlier_cell, i, j) * keep * (1 - keep))
            store(of_read, i, j, outer * level * read * (1 - read))
            store(of_candidate, i, j, inner * write * (1 - candidate * candidate))
            store(of_earlier_cell, i, j, inner * keep)


@compiled
def hand_back(later_slopes: np.ndarray, slopes: np.ndarray, later_starts: np.ndarray) -> None:
    """Add the slopes of what the next step began with to those of what this step made."""
    _, of_earlier_output, of_earlier_cell, _ = blocks(later_slopes)
    of_output, _, _, of_cell = blocks(slopes)
    for i in range(len(slopes)):
        for j in range(0, 0 if later_starts[i] else of_cell.shape[1], WIDTH):
            store(of_output, i, j, load(of_output, i, j) + load(of_earlier_output, i, j))
            store(of_cell, i, j, load(of_earlier_cell, i, j))
