"""The network as data: where each weight lies in one vector, and each activation in one table.

The weights have the names and the order of those in `network`. The table has a row for each
decision in hand. A layer reads some of its columns, and writes others.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from teachbench.images import Image
from teachbench.kernels.compiling import kernel
from teachbench.kernels.elementary import normal
from teachbench.kernels.matrices import ROWS_AT_ONCE
from teachbench.kernels.simd import WIDTH, aligned_zeros
from teachbench.students.ppo.preprocessing import CHANNELS, HEADINGS

Activation = Literal["relu", "tanh"]
Cell = Literal["lstm", "mingru"]

# So many keep the table in the cache. Sequences are summed group by group, so their number is part
# of the arithmetic, and may not follow the processor.
SLOTS_AT_ONCE, SEQUENCES_AT_ONCE = 8 * ROWS_AT_ONCE, 2 * ROWS_AT_ONCE
HEADING_FEATURES = 5
_KERNEL = 3
_USUAL_GAIN = math.sqrt(2)

LINEAR, RELU, TANH, LSTM, MIN_GRU = range(5)
LAYER = np.dtype(
    [
        ("kind", "i8"),
        ("weights", "i8"),  # Where they start: a row for each input, then the biases.
        *((name, "i8") for name in ("source", "inputs", "target", "outputs")),  # Columns.
        ("passes_back", "i8"),  # Whether anything needs the gradient of its inputs.
    ]
)


@dataclass(frozen=True, kw_only=True)
class Shape:
    """Convolution → shared layers → memory → separate actor and critic. Any may be absent."""

    inputs: int
    outputs: int
    view: int | None
    filters: int
    shared: tuple[int, ...]
    memory: int
    hidden: tuple[int, ...]
    activation: Activation
    cell: Cell = "lstm"
    images: tuple[Image, ...] = ()
    convolutions: tuple[int, ...] = ()
    """The filters of each convolution that the images go through."""
    choices: tuple[int, ...] = ()
    """With several discrete actions at once, the options of each."""

    @property
    def has_kernels(self) -> bool:
        return not (self.convolutions or self.choices)

    @property
    def convolved(self) -> int:
        """The number of features once each convolution has halved the images' sides."""
        size, shrink = self.inputs, 2 ** len(self.convolutions)
        for image in self.images:
            cells = math.ceil(image.height / shrink) * math.ceil(image.width / shrink)
            size += cells * self.convolutions[-1] - math.prod(image[1:])
        return size


class Network(NamedTuple):
    """The arrays that the kernels use. All but weights and gradient is constant or scratch."""

    weights: np.ndarray
    gradient: np.ndarray
    transposed: np.ndarray
    layers: Any
    actor: int
    """The index of the actor's last layer. The critic's is the last of all."""
    patches: np.ndarray
    """The inputs that are copied to the columns after them, for the convolution."""
    table: np.ndarray
    deltas: np.ndarray
    """The gradient of the loss with respect to each entry of the table."""


def patches(view: int) -> np.ndarray:
    """The inputs in each 3 × 3 window of a maze's view."""
    pixels = np.arange(view * view * CHANNELS).reshape(view, view, CHANNELS)
    windows = sliding_window_view(pixels, (_KERNEL, _KERNEL), axis=(0, 1))
    return windows.reshape(-1, CHANNELS * _KERNEL**2).copy()


class Layout:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.matrices: dict[str, tuple[int, int, int, float]] = {}
        """The (start, inputs, outputs, initial gain) of each weight matrix, by name."""
        self.size = shape.outputs  # `log_std` comes first.
        self.layers: list[tuple[int, ...]] = []
        self.patches = patches(shape.view) if shape.view and shape.filters else np.zeros(0, int)
        self.columns = self._given = shape.inputs + self.patches.size

        features = self._convolve() if shape.filters else (0, shape.inputs)
        if shape.convolutions:
            features = self._add_convolutions()
        first = bool(shape.filters or shape.convolutions)
        features = self._stack("encoder", features, shape.shared, first)
        if shape.memory:
            features = (self._add_lstm if shape.cell == "lstm" else self._add_min_gru)(features)
        self._head("actor", features, shape.outputs, gain=0.01)
        self.actor = len(self.layers) - 1
        self._head("critic", features, 1, gain=1.0)

    def _matrix(self, name: str, inputs: int, outputs: int, gain: float = _USUAL_GAIN) -> int:
        start = self.size
        self.matrices[name] = start, inputs, outputs, gain
        self.size += (inputs + 1) * outputs
        return start

    def _reserve(self, count: int) -> int:
        start = self.columns + -self.columns % WIDTH
        self.columns = start + count
        return start

    def _add(self, kind: int, weights: int, source: int, inputs: int, *target: int) -> None:
        self.layers.append((kind, weights, source, inputs, *target, source >= self._given))

    def _dense(
        self, name: str, kind: int, source: tuple[int, int], outputs: int, gain: float = _USUAL_GAIN
    ) -> tuple[int, int]:
        target = self._reserve(outputs), outputs
        self._add(kind, self._matrix(name, source[1], outputs, gain), *source, *target)
        return target

    def _stack(
        self, name: str, source: tuple[int, int], widths: tuple[int, ...], first: int = 0
    ) -> tuple[int, int]:
        kind = {"relu": RELU, "tanh": TANH}[self.shape.activation]
        for index, width in enumerate(widths):
            source = self._dense(f"{name}.{first + 2 * index}", kind, source, width)
        return source

    def _head(self, name: str, source: tuple[int, int], outputs: int, gain: float) -> None:
        source = self._stack(name, source, self.shape.hidden)
        self._dense(f"{name}.{2 * len(self.shape.hidden)}", LINEAR, source, outputs, gain)

    def _convolve(self) -> tuple[int, int]:
        """Add a dense layer for each patch, all with the same weights, and one for the heading."""
        (count, size), inputs, filters = self.patches.shape, self.shape.inputs, self.shape.filters
        target = self._reserve(count * filters + HEADING_FEATURES)
        weights = self._matrix("encoder.0.convolution", size, filters)
        for i in range(count):
            self._add(RELU, weights, inputs + i * size, size, target + i * filters, filters)
        weights = self._matrix("encoder.0.heading", HEADINGS, HEADING_FEATURES, gain=1.0)
        heading = target + count * filters, HEADING_FEATURES
        self._add(LINEAR, weights, inputs - HEADINGS, HEADINGS, *heading)
        return target, self.columns - target

    def _add_convolutions(self) -> tuple[int, int]:
        """Add only the weights of the convolutions, since PyTorch runs such a network."""
        for index, image in enumerate(self.shape.images):
            channels = image.frames * image.colours, *self.shape.convolutions
            for depth, (inputs, outputs) in enumerate(pairwise(channels)):
                self._matrix(f"encoder.0.stacks.{index}.{depth}", inputs * _KERNEL**2, outputs)
        return 0, self.shape.convolved

    def _add_lstm(self, source: tuple[int, int]) -> tuple[int, int]:
        """Add a dense layer that drives the gates, and an LSTM with four blocks of columns."""
        size = self.shape.memory
        gates = self._dense("lstm.from_input", LINEAR, source, 4 * size, gain=2.0)
        weights = self._matrix("lstm.from_hidden", size, 4 * size, gain=1.0)
        target = self._reserve(4 * size)
        self._add(LSTM, weights, *gates, target, 4 * size)
        return target, size

    def _add_min_gru(self, source: tuple[int, int]) -> tuple[int, int]:
        """Add a dense layer that drives the gates, and a minimal GRU, which has no weights."""
        size = self.shape.memory
        gates = self._dense("mingru.from_input", LINEAR, source, 2 * size)
        target = self._reserve(2 * size)
        self._add(MIN_GRU, 0, *gates, target, 2 * size)
        return target, size

    def network(self, sequence_length: int) -> Network:
        """Allocate a network with zero weights, for sequences of up to this length."""
        rows = max(SLOTS_AT_ONCE, SEQUENCES_AT_ONCE * sequence_length)
        # An odd number of cache lines to a row, so that rows do not evict each other.
        table = rows, (-(-self.columns // WIDTH) | 1) * WIDTH
        return Network(
            weights=np.zeros(self.size, np.float32),
            gradient=np.zeros(self.size, np.float32),
            transposed=np.zeros(self.size, np.float32),
            layers=np.array(self.layers, LAYER),
            actor=self.actor,
            patches=self.patches.ravel(),
            table=aligned_zeros(table, np.float32),
            deltas=aligned_zeros(table, np.float32),
        )

    def named(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Return views of the weight vector, by PyTorch's parameter names."""
        views = {"log_std": weights[: self.shape.outputs]}
        for name, (start, inputs, outputs, _) in self.matrices.items():
            matrix = weights[start : start + (inputs + 1) * outputs].reshape(-1, outputs)
            views |= {f"{name}.weight": matrix[:-1], f"{name}.bias": matrix[-1]}
        return views

    def blocks(self) -> list[tuple[int, int, int]]:
        """Return each matrix's start, rows and columns, with its biases as a row."""
        return [(start, rows + 1, columns) for start, rows, columns, _ in self.matrices.values()]

    def initialise(self, weights: np.ndarray, rng: np.random.Generator) -> None:
        """Initialise the matrices as orthogonal, and the other weights as zero."""
        weights[:] = 0
        for start, inputs, outputs, gain in self.matrices.values():
            matrix = _orthonormal_rows(min(inputs, outputs), max(inputs, outputs), rng)
            matrix = matrix.T if inputs > outputs else matrix
            weights[start : start + matrix.size] = gain * matrix.ravel()


@kernel
def _make_normal(uniforms: np.ndarray) -> None:
    for i in range(uniforms.shape[1]):
        uniforms[0, i] = normal(uniforms[0, i], uniforms[1, i])


def _orthonormal_rows(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Draw orthonormal rows by Gram–Schmidt, since LAPACK's rounding varies by processor."""
    draws = rng.random((2, rows * columns))
    _make_normal(draws)
    matrix = draws[0].reshape(rows, columns)
    for index, row in enumerate(matrix, 1):
        row /= np.sqrt((row * row).sum())
        matrix[index:] -= (matrix[index:] * row).sum(axis=1, keepdims=True) * row
    return matrix
