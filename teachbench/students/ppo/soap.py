"""SOAP (Vyas et al., 2024; arXiv 2409.11321): Adam in the eigenbases of Shampoo's factors.

For a layer's gradient G, the factors are running sums of GGᵀ and GᵀG. A basis is a matrix whose
rows estimate a factor's eigenvectors, with the largest eigenvalue first.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from teachbench.kernels.compiling import compiled, kernel
from teachbench.kernels.matrices import add_product, affine, dot, matrix_in
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, where
from teachbench.students.ppo.optimiser import Adam

FACTOR_DECAY = 0.99
RENEWAL_PERIOD = 24
SIDES = range(9, 1026)
"""The matrix sides that SOAP handles. Thinner or wider layers keep plain Adam."""
SHIFT = 1e-5
"""The share of its trace added to a factor's diagonal, so that no row of a basis vanishes."""
_NEGLIGIBLE = 1e-25  # The sums of a dead unit would become subnormal, which is slow.

BLOCK = np.dtype([(name, "i8") for name in ("start", "rows", "columns", "left", "right")])
"""A layer's place in the weights, and the places of its two square matrices in `factors`."""


class Frames(NamedTuple):
    """Every layer's square matrices, one after another in each vector."""

    blocks: Any
    factors: np.ndarray
    bases: np.ndarray
    transposed: np.ndarray
    """The bases again, since a product's right operand may not be a transposed view."""
    scratch: np.ndarray
    zeros: np.ndarray
    """A row of zeros, as the base of matrix products."""


class Soap(Adam):
    """The SOAP optimiser. `matrices` has each layer's start, rows (with biases) and columns."""

    state_fields = "factors bases transposed"
    transient = ("blocks", "scratch", "zeros", "change")
    square_decay = 0.99

    def __init__(
        self, size: int, max_grad_norm: float, matrices: Iterable[tuple[int, int, int]]
    ) -> None:
        super().__init__(size, max_grad_norm)
        blocks, sides, end = [], list[int](), 0
        for start, rows, columns in matrices:
            if rows in SIDES and columns in SIDES:
                blocks.append((start, rows, columns, end, end + rows**2))
                sides += rows, columns
                end += rows**2 + columns**2
        self.blocks = np.array(blocks, BLOCK)
        self.factors = np.zeros(end, np.float32)
        identities = [np.eye(side, dtype=np.float32).ravel() for side in sides]
        self.bases = np.concatenate([self.factors[:0], *identities])
        self.transposed = self.bases.copy()
        widest = max(sides, default=0)
        self.scratch = np.zeros(widest**2 + widest, np.float32)
        self.zeros = np.zeros((1, widest), np.float32)
        self.change = np.zeros(size, np.float32)

    def step(self, weights: np.ndarray, gradient: np.ndarray, learning_rate: float) -> None:
        """Update the weights. It overwrites the gradient."""
        frames = Frames(
            self.blocks, self.factors, self.bases, self.transposed, self.scratch, self.zeros
        )
        gradient *= np.float32(self.clipping(gradient))
        _accumulate(frames, gradient)
        if self.count % RENEWAL_PERIOD == 0:
            _rotate(frames, self.mean, True)
            _renew(frames, self.square)
            _rotate(frames, self.mean, False)
        _rotate(frames, gradient, False)
        self.change[:] = 0
        self.descend(self.change, gradient, 1.0, learning_rate)
        _rotate(frames, self.change, True)
        weights += self.change


@compiled
def _transpose(into: np.ndarray, matrix: np.ndarray) -> None:
    for i in range(np.uint64(len(into))):
        for j in range(np.uint64(len(matrix))):
            into[i, j] = matrix[j, i]


@compiled
def _scale(matrix: np.ndarray, factor: float) -> None:
    for i in range(len(matrix)):
        for j in range(0, matrix.shape[1], WIDTH):
            value = load(matrix, i, j)
            store(matrix, i, j, where(abs(value) < _NEGLIGIBLE, 0, factor * value))


@kernel
def _accumulate(frames: Frames, gradient: np.ndarray) -> None:
    for block in frames.blocks:
        rows, columns = block.rows, block.columns
        own = matrix_in(gradient, block.start, rows, columns)
        transposed = matrix_in(frames.scratch, 0, columns, rows)
        _transpose(transposed, own)
        left = matrix_in(frames.factors, block.left, rows, rows)
        right = matrix_in(frames.factors, block.right, columns, columns)
        _scale(left, FACTOR_DECAY)
        _scale(right, FACTOR_DECAY)
        add_product(left, own, transposed)
        add_product(right, transposed, own)


@kernel
def _rotate(frames: Frames, vector: np.ndarray, back: bool) -> None:
    """Express each layer's part of the vector in its bases, or with `back` undo that."""
    lefts = frames.transposed if back else frames.bases
    rights = frames.bases if back else frames.transposed
    for block in frames.blocks:
        rows, columns = block.rows, block.columns
        own = matrix_in(vector, block.start, rows, columns)
        halfway, zeros = matrix_in(frames.scratch, 0, rows, columns), frames.zeros[:, :columns]
        affine(halfway, zeros, matrix_in(lefts, block.left, rows, rows), own)
        affine(own, zeros, halfway, matrix_in(rights, block.right, columns, columns))


@compiled
def _swap_rows(matrix: np.ndarray, i: int, k: int) -> None:
    for j in range(matrix.shape[1]):
        matrix[i, j], matrix[k, j] = matrix[k, j], matrix[i, j]


@compiled
def _orthonormalise(matrix: np.ndarray) -> None:
    """Apply Gram and Schmidt's process to the rows, twice over for single precision's sake."""
    for _ in range(2):
        for i in range(len(matrix)):
            _scale(matrix[i : i + 1], 1 / math.sqrt(dot(matrix, i, matrix, i)))
            for k in range(i + 1, len(matrix)):
                overlap = dot(matrix, i, matrix, k)
                for j in range(0, matrix.shape[1], WIDTH):
                    store(matrix, k, j, load(matrix, k, j) - overlap * load(matrix, i, j))


@compiled
def _renew_basis(frames: Frames, start: int, squares: np.ndarray) -> None:
    """Take one step of power iteration. The rows of `squares` are sorted with the basis's."""
    side = len(squares)
    factor = matrix_in(frames.factors, start, side, side)
    basis = matrix_in(frames.bases, start, side, side)
    product = matrix_in(frames.scratch, 0, side, side)
    eigenvalues, trace = frames.scratch[side * side :][:side], 0.0
    for i in range(side):
        trace += factor[i, i]
    if not trace > _NEGLIGIBLE:
        return
    affine(product, frames.zeros[:, :side], basis, factor)
    _scale(product, 1 / trace)
    for i in range(side):
        eigenvalues[i] = dot(product, i, basis, i)
        for j in range(0, side, WIDTH):
            store(basis, i, j, load(product, i, j) + SHIFT * load(basis, i, j))
    for i in range(side):
        largest = i
        for k in range(i + 1, side):
            largest = k if eigenvalues[k] > eigenvalues[largest] else largest
        if largest != i:
            eigenvalues[largest] = eigenvalues[i]
            _swap_rows(basis, i, largest)
            _swap_rows(squares, i, largest)
    _orthonormalise(basis)
    _transpose(matrix_in(frames.transposed, start, side, side), basis)


@kernel
def _renew(frames: Frames, square: np.ndarray) -> None:
    for block in frames.blocks:
        squares = matrix_in(square, block.start, block.rows, block.columns)
        _renew_basis(frames, block.left, squares)
        _renew_basis(frames, block.right, squares.T)
