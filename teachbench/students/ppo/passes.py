"""The network's forward and backward passes, on the first rows of its table.

`starts` has shape (time, sequences), and the rows follow its order.
"""

from typing import Any

import numpy as np

from teachbench.kernels.compiling import compiled, inlined, viewing
from teachbench.kernels.elementary import tanh_lanes
from teachbench.kernels.matrices import add_product, affine, matrix_in
from teachbench.kernels.rows import load, store
from teachbench.kernels.simd import WIDTH, maximum, where
from teachbench.students.ppo.layout import BLEND, MEMORY, RELU, TANH, Network
from teachbench.students.ppo.lstm import (
    EARLIER_OUTPUT,
    blocks,
    hand_back,
    pass_back,
    recall,
    update,
)
from teachbench.students.ppo.mingru import blend, unblend


@viewing
def _source(table: np.ndarray, layer: Any, rows: int) -> np.ndarray:
    return table[:rows, layer.source : layer.source + layer.inputs]


@viewing
def target(table: np.ndarray, layer: Any, rows: int) -> np.ndarray:
    return table[:rows, layer.target : layer.target + layer.outputs]


@inlined
def _sides(layer: Any) -> tuple[int, int]:
    """The inputs and outputs of its weights."""
    if layer.kind == MEMORY:
        return layer.inputs // 4, layer.inputs
    return (0, 0) if layer.kind == BLEND else (layer.inputs, layer.outputs)


@viewing
def _weights(vector: np.ndarray, layer: Any) -> np.ndarray:
    """With the biases as the last row."""
    inputs, outputs = _sides(layer)
    return matrix_in(vector, layer.weights, inputs + 1, outputs)


@viewing
def _transposed(network: Network, layer: Any) -> np.ndarray:
    inputs, outputs = _sides(layer)
    return matrix_in(network.transposed, layer.weights, outputs, inputs)


@compiled
def _activate(kind: int, outputs: np.ndarray) -> None:
    for i in range(len(outputs)):
        for j in range(0, outputs.shape[1], WIDTH):
            value = load(outputs, i, j)
            store(outputs, i, j, tanh_lanes(value) if kind == TANH else maximum(0, value))


@compiled
def forward(network: Network, layers: Any, starts: np.ndarray, memory: np.ndarray) -> None:
    """Fill the table from its inputs, and move the memory on: (2, sequences, size)."""
    table, rows, width = network.table, starts.size, starts.shape[1]
    for i in range(rows):
        for j, column in enumerate(network.patches):
            table[i, layers[0].source + j] = table[i, column]
    for layer in layers:
        inputs, outputs = _source(table, layer, rows), target(table, layer, rows)
        matrix = _weights(network.weights, layer)
        weights, biases = matrix[:-1], matrix[-1:]
        if layer.kind == MEMORY:
            for t in range(len(starts)):
                now = slice(t * width, (t + 1) * width)
                recall(outputs[now], memory, starts[t])
                add_product(inputs[now], blocks(outputs[now])[EARLIER_OUTPUT], weights)
                update(inputs[now], biases, outputs[now], memory)
        elif layer.kind == BLEND:
            for t in range(len(starts)):
                now = slice(t * width, (t + 1) * width)
                blend(inputs[now], outputs[now], memory[0], starts[t])
        else:
            affine(outputs, biases, inputs, weights)
            if layer.kind in (RELU, TANH):
                _activate(layer.kind, outputs)


@compiled
def prepare_backward(network: Network) -> None:
    """Once for each minibatch."""
    for i in range(len(network.gradient)):
        network.gradient[i] = 0
    for layer in network.layers:
        weights, transposed = _weights(network.weights, layer), _transposed(network, layer)
        for i in range(transposed.shape[1] if layer.passes_back else 0):
            for j in range(len(transposed)):
                transposed[j, i] = weights[i, j]


@compiled
def clear_slopes(network: Network, rows: int) -> None:
    """Those that are added to."""
    for layer in network.layers:
        slopes = _source(network.slopes, layer, rows)
        if layer.kind == MEMORY:
            slopes = target(network.slopes, layer, rows)[:, layer.outputs // 4 :]
        for i in range(rows if layer.passes_back and layer.kind != BLEND else 0):
            for j in range(0, slopes.shape[1], WIDTH):
                store(slopes, i, j, 0)


@compiled
def _deactivate(kind: int, outputs: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(outputs)):
        for j in range(0, outputs.shape[1], WIDTH):
            value, slope = load(outputs, i, j), load(slopes, i, j)
            if kind == TANH:
                store(slopes, i, j, slope * (1 - value * value))
            else:
                store(slopes, i, j, where(value > 0, slope, 0))


@compiled
def _add_gradient(gradient: np.ndarray, inputs: np.ndarray, slopes: np.ndarray) -> None:
    add_product(gradient[:-1], inputs.T, slopes)
    biases = gradient[-1:]
    for j in range(0, slopes.shape[1], WIDTH):
        total = load(biases, 0, j)
        for i in range(len(slopes)):
            total += load(slopes, i, j)
        store(biases, 0, j, total)


@compiled
def backward(network: Network, starts: np.ndarray) -> None:
    """Add to the gradient, given the slopes of the actor's and the critic's outputs."""
    table, slopes, rows, width = network.table, network.slopes, starts.size, starts.shape[1]
    for index in range(len(network.layers) - 1, -1, -1):
        layer = network.layers[index]
        inputs, outputs = _source(table, layer, rows), target(table, layer, rows)
        of_inputs, of_outputs = _source(slopes, layer, rows), target(slopes, layer, rows)
        gradient, transposed = _weights(network.gradient, layer), _transposed(network, layer)
        if layer.kind == MEMORY:
            for t in range(len(starts) - 1, -1, -1):
                now = slice(t * width, (t + 1) * width)
                pass_back(inputs[now], outputs[now], of_inputs[now], of_outputs[now])
                if t:
                    add_product(blocks(of_outputs[now])[EARLIER_OUTPUT], of_inputs[now], transposed)
                    hand_back(of_outputs[now], of_outputs[(t - 1) * width : t * width], starts[t])
            _add_gradient(gradient, blocks(outputs)[EARLIER_OUTPUT], of_inputs)
        elif layer.kind == BLEND:
            unblend(inputs, outputs, of_inputs, of_outputs, starts)
        else:
            if layer.kind in (RELU, TANH):
                _deactivate(layer.kind, outputs, of_outputs)
            _add_gradient(gradient, inputs, of_outputs)
            if layer.passes_back:
                add_product(of_inputs, of_outputs, transposed)
