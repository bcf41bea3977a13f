"""GoalGAN's networks, in NumPy: its many small steps would spend most of their time in autograd."""

from itertools import pairwise

import numpy as np

from teachbench.state import Stateful

# RMSProp as TensorFlow 1 has it.
_LEARNING_RATE = 1e-3
_DECAY = 0.9
_EPSILON = 1e-10


class Perceptron(Stateful):
    """Leaky-ReLU layers and a linear output, in single precision, trained by RMSProp."""

    def __init__(self, sizes: tuple[int, ...], leak: float, rng: np.random.Generator) -> None:
        self.leak = leak
        self.weights = [
            (rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape))).astype(np.float32)
            for shape in pairwise(sizes)
        ]
        self.biases = [np.zeros(size, np.float32) for size in sizes[1:]]
        self.mean_squares = [np.ones_like(array) for array in self.weights + self.biases]

    def forward(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The inputs, then what each layer gives. The last is the output."""
        layers = [inputs.astype(np.float32)]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layer = layers[-1] @ weight
            layer += bias
            if weight is not self.weights[-1]:
                np.maximum(layer, self.leak * layer, out=layer)
            layers.append(layer)
        return layers

    def backward(self, layers: list[np.ndarray], in_output: np.ndarray) -> list[np.ndarray]:
        """A loss's gradient in the inputs, then in each layer before its activation."""
        gradients = [in_output.astype(np.float32)]
        for weight, layer in zip(self.weights[::-1], layers[-2::-1], strict=True):
            gradient = np.dot(gradients[0], weight.T)
            if layer is not layers[0]:
                gradient *= np.maximum((layer > 0).astype(np.float32), self.leak)
            gradients.insert(0, gradient)
        return gradients

    def descend(self, layers: list[np.ndarray], in_output: np.ndarray) -> None:
        """One step down the loss that has this gradient in the output of `layers`."""
        sums = self.backward(layers, in_output)[1:]
        gradients = [layer.T @ each for layer, each in zip(layers, sums, strict=False)]
        gradients += [each.sum(axis=0) for each in sums]
        arrays = zip(self.weights + self.biases, gradients, self.mean_squares, strict=True)
        for array, gradient, mean_square in arrays:
            # With ε inside the average, that of a dead unit never becomes subnormal and slow.
            work = np.square(gradient)
            work += _EPSILON
            work *= 1 - _DECAY
            mean_square *= _DECAY
            mean_square += work
            gradient /= np.sqrt(mean_square, out=work)
            gradient *= _LEARNING_RATE
            array -= gradient
