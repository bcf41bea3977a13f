"""GoalGAN's networks, in NumPy: its many small steps would spend most of their time in autograd."""

from itertools import pairwise

import numpy as np

from teachbench.state import Stateful

# RMSProp as TensorFlow 1 has it.
_LEARNING_RATE = 1e-3
_DECAY = 0.9
_EPSILON = 1e-10


class Perceptron(Stateful):
    """Leaky-ReLU layers and a linear output, in single precision, trained by RMSProp.

    Weights and biases are views of one vector, so that a step is a few calls for the whole network.
    """

    state_fields = "sizes leak parameters mean_squares"
    transient = ("_gradient", "_work")

    def __init__(self, sizes: tuple[int, ...], leak: float, rng: np.random.Generator) -> None:
        self.sizes, self.leak = sizes, leak
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        self.parameters = np.zeros(count, np.float32)
        self.mean_squares = np.ones(count, np.float32)
        self._gradient, self._work = np.zeros((2, count), np.float32)
        for weight in self.weights:
            weight[:] = rng.uniform(-1, 1, weight.shape) * np.sqrt(6 / sum(weight.shape))

    @property
    def weights(self) -> list[np.ndarray]:
        return [block[:-1] for block in self._by_layer(self.parameters)]

    def _by_layer(self, vector: np.ndarray) -> list[np.ndarray]:
        """For each layer, a view of its weights with its biases as a last row."""
        blocks = []
        for inputs, outputs in pairwise(self.sizes):
            blocks.append(vector[: (inputs + 1) * outputs].reshape(-1, outputs))
            vector = vector[blocks[-1].size :]
        return blocks

    def forward(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The inputs, then what each layer gives. The last is the output."""
        layers, blocks = [inputs.astype(np.float32)], self._by_layer(self.parameters)
        for block in blocks:
            layer = layers[-1] @ block[:-1]
            layer += block[-1]
            if block is not blocks[-1]:
                np.maximum(layer, self.leak * layer, out=layer)
            layers.append(layer)
        return layers

    def backward(self, layers: list[np.ndarray], in_output: np.ndarray) -> list[np.ndarray]:
        """A loss's gradient in the inputs, then in each layer before its activation."""
        gradients = [in_output.astype(np.float32)]
        for weight, layer in zip(self.weights[::-1], layers[-2::-1], strict=True):
            gradient = np.dot(gradients[0], weight.T)
            if layer is not layers[0]:
                slopes = (layer > 0).astype(np.float32)
                gradient *= slopes.clip(self.leak, 1, out=slopes) if self.leak else slopes
            gradients.insert(0, gradient)
        return gradients

    def descend(self, layers: list[np.ndarray], in_output: np.ndarray) -> None:
        """One step down the loss that has this gradient in the output of `layers`."""
        gradient, ones = self._gradient, np.ones(len(in_output), np.float32)
        sums = self.backward(layers, in_output)[1:]
        for layer, in_sums, block in zip(layers, sums, self._by_layer(gradient), strict=False):
            np.matmul(layer.T, in_sums, out=block[:-1])
            np.matmul(ones, in_sums, out=block[-1])
        # With ε inside the average, that of a dead unit never becomes subnormal and slow.
        work = np.square(gradient, out=self._work)
        work += _EPSILON
        work *= 1 - _DECAY
        self.mean_squares *= _DECAY
        self.mean_squares += work
        gradient /= np.sqrt(self.mean_squares, out=work)
        gradient *= _LEARNING_RATE
        self.parameters -= gradient
