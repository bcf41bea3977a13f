"""ProCuRL's regression: a ReLU network, fitted by Adam to the squared error."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from teachbench.teachers.numerics.arithmetic import product

Network = list[np.ndarray]
"""For each layer, its weights with its biases as a last row."""

_BATCH, _LEARNING_RATE = 16, 0.01


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return product(np.ascontiguousarray(left, np.float32), np.ascontiguousarray(right, np.float32))


def _forward(network: Network, inputs: np.ndarray) -> list[np.ndarray]:
    layers = [inputs]
    for block in network:
        sums = _product(layers[-1], block[:-1]) + block[-1]
        layers.append(sums if block is network[-1] else np.maximum(sums, 0))
    return layers


def gradient(network: Network, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Of the mean squared error, with the layers flattened one after another."""
    *layers, outputs = _forward(network, inputs)
    in_sums, parts = 2 * (outputs - targets[:, None]) / len(targets), []
    for block, layer in zip(network[::-1], layers[::-1], strict=True):
        parts += [in_sums.sum(axis=0), _product(layer.T, in_sums).ravel()]
        if layer is not inputs:
            in_sums = _product(in_sums, block[:-1].T) * (layer > 0)
    return np.concatenate(parts[::-1])


def fit(
    inputs: np.ndarray,
    targets: np.ndarray,
    hidden: Sequence[int],
    epochs: int,
    rng: np.random.Generator,
) -> Network:
    shapes = [(width + 1, units) for width, units in pairwise((inputs.shape[1], *hidden, 1))]
    drawn = [rng.uniform(-1, 1, rows * units) / np.sqrt(rows) for rows, units in shapes]
    weights = np.concatenate(drawn, dtype=np.float32)  # The layers are views of it.
    parts = np.split(weights, np.cumsum([len(each) for each in drawn])[:-1])
    network = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    mean, square = np.zeros((2, len(weights)))
    mean_bias = square_bias = 1.0
    for _ in range(epochs):
        order = rng.permutation(len(inputs))
        for rows in np.split(order, range(_BATCH, len(order), _BATCH)):
            slope = gradient(network, inputs[rows], targets[rows])
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            mean_bias, square_bias = 0.9 * mean_bias, 0.999 * square_bias
            spread = np.sqrt(square / (1 - square_bias)) + 1e-8
            weights -= _LEARNING_RATE / (1 - mean_bias) * mean / spread
    return network


def predict(network: Network, inputs: np.ndarray) -> np.ndarray:
    return _forward(network, inputs)[-1][:, 0].astype(float)
