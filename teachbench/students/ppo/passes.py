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
from teachbench.students.ppo.layout import LSTM, MIN_GRU, RELU, TANH, Network
from teachbench.students.ppo.lstm import (
    EARLIER_OUTPUT,
    blocks,
    pass_back,
    pass_back_in_time,
    recall,
    update,
)
from teachbench.students.ppo.mingru import gru_backward, gru_forward


@viewing
def _source(table: np.ndarray, layer: Any, rows: int) -> np.ndarray:
    return table[:rows, layer.source : layer.source + layer.inputs]


@viewing
def target(table: np.ndarray, layer: Any, rows: int) -> np.ndarray:
    return table[:rows, layer.target : layer.target + layer.outputs]


@inlined
def _sides(layer: Any) -> tuple[int, int]:
    """Return the numbers of inputs and outputs of the layer's weight matrix."""
    if layer.kind == LSTM:
        return layer.inputs // 4, layer.inputs
    return (0, 0) if layer.kind == MIN_GRU else (layer.inputs, layer.outputs)


@viewing
def _weights(vector: np.ndarray, layer: Any) -> np.ndarray:
    """Return a view of the layer's weight matrix, with the biases as its last row."""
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
    """Fill the table from its inputs, and update `memory`, of shape (2, sequences, size)."""
    table, rows, width = network.table, starts.size, starts.shape[1]
    for i in range(rows):
        for j, column in enumerate(network.patches):
            table[i, layers[0].source + j] = table[i, column]
    for layer in layers:
        inputs, outputs = _source(table, layer, rows), target(table, layer, rows)
        matrix = _weights(network.weights, layer)
        weights, biases = matrix[:-1], matrix[-1:]
        if layer.kind == LSTM:
            for t in range(len(starts)):
                now = slice(t * width, (t + 1) * width)
                recall(outputs[now], memory, starts[t])
                add_product(inputs[now], blocks(outputs[now])[EARLIER_OUTPUT], weights)
                update(inputs[now], biases, outputs[now], memory)
        elif layer.kind == MIN_GRU:
            for t in range(len(starts)):
                now = slice(t * width, (t + 1) * width)
                gru_forward(inputs[now], outputs[now], memory[0], starts[t])
        else:
            affine(outputs, biases, inputs, weights)
            if layer.kind in (RELU, TANH):
                _activate(layer.kind, outputs)


@compiled
def prepare_backward(network: Network) -> None:
    """Zero the gradient and transpose the weights, once for each minibatch."""
    for i in range(len(network.gradient)):
        network.gradient[i] = 0
    for layer in network.layers:
        weights, transposed = _weights(network.weights, layer), _transposed(network, layer)
        for i in range(transposed.shape[1] if layer.passes_back else 0):
            for j in range(len(transposed)):
                transposed[j, i] = weights[i, j]


@compiled
def clear_deltas(network: Network, rows: int) -> None:
    """Zero the deltas that the backward pass accumulates into."""
    for layer in network.layers:
        deltas = _source(network.deltas, layer, rows)
        if layer.kind == LSTM:
            deltas = target(network.deltas, layer, rows)[:, layer.outputs // 4 :]
        for i in range(rows if layer.passes_back and layer.kind != MIN_GRU else 0):
            for j in range(0, deltas.shape[1], WIDTH):
                store(deltas, i, j, 0)


@compiled
def _activation_backward(kind: int, outputs: np.ndarray, deltas: np.ndarray) -> None:
    for i in range(len(outputs)):
        for j in range(0, outputs.shape[1], WIDTH):
            value, delta = load(outputs, i, j), load(deltas, i, j)
            if kind == TANH:
                store(deltas, i, j, delta * (1 - value * value))
            else:
                store(deltas, i, j, where(value > 0, delta, 0))


@compiled
def _add_gradient(gradient: np.ndarray, inputs: np.ndarray, deltas: np.ndarray) -> None:
    add_product(gradient[:-1], inputs.T, deltas)
    biases = gradient[-1:]
    for j in range(0, deltas.shape[1], WIDTH):
        total = load(biases, 0, j)
        for i in range(len(deltas)):
            total += load(deltas, i, j)
        store(biases, 0, j, total)


@compiled
def backward(network: Network, starts: np.ndarray) -> None:
    """Add to the gradient, given the deltas of the actor's and the critic's outputs."""
    table, deltas, rows, width = network.table, network.deltas, starts.size, starts.shape[1]
    for index in range(len(network.layers) - 1, -1, -1):
        layer = network.layers[index]
        inputs, outputs = _source(table, layer, rows), target(table, layer, rows)
        d_inputs, d_outputs = _source(deltas, layer, rows), target(deltas, layer, rows)
        gradient, transposed = _weights(network.gradient, layer), _transposed(network, layer)
        if layer.kind == LSTM:
            for t in range(len(starts) - 1, -1, -1):
                now = slice(t * width, (t + 1) * width)
                pass_back(inputs[now], outputs[now], d_inputs[now], d_outputs[now])
                if t:
                    add_product(blocks(d_outputs[now])[EARLIER_OUTPUT], d_inputs[now], transposed)
                    pass_back_in_time(
                        d_outputs[now], d_outputs[(t - 1) * width : t * width], starts[t]
                    )
            _add_gradient(gradient, blocks(outputs)[EARLIER_OUTPUT], d_inputs)
        elif layer.kind == MIN_GRU:
            gru_backward(inputs, outputs, d_inputs, d_outputs, starts)
        else:
            if layer.kind in (RELU, TANH):
                _activation_backward(layer.kind, outputs, d_outputs)
            _add_gradient(gradient, inputs, d_outputs)
            if layer.passes_back:
                add_product(d_inputs, d_outputs, transposed)
