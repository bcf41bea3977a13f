"""MAGELLAN's network, in NumPy: its many small steps would spend their time in autograd."""

import copy

import numpy as np

from teachbench.state import Stateful

_ROWS_AT_ONCE = 1024


class Competence(Stateful):
    """The chance of success, from one tanh layer. Adam trains it on the cross-entropy."""

    state_fields = "weights means squares rate steps"

    def __init__(self, inputs: int, hidden: int, rate: float, rng: np.random.Generator) -> None:
        first = rng.uniform(-1, 1, (inputs + 1, hidden)) / np.sqrt(inputs)
        # A last layer of zeros predicts one half everywhere, so no progress is seen at the start.
        arrays = first[:-1], first[-1], np.zeros(hidden), np.zeros(1)
        self.weights = [array.astype(np.float32) for array in arrays]
        self.means = [np.zeros_like(array) for array in self.weights]
        self.squares = [np.zeros_like(array) for array in self.weights]
        self.rate, self.steps = rate, 0

    def _forward(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, first_bias, last, last_bias = self.weights
        hidden = np.dot(features, first)
        hidden += first_bias
        np.tanh(hidden, out=hidden)
        return hidden, (1 + np.tanh((hidden @ last + last_bias) / 2)) / 2

    def frozen(self, weights: list[np.ndarray]) -> Competence:
        """Return this network with other weights, to predict with."""
        network = copy.copy(self)
        network.weights = weights
        return network

    def predict(self, features: np.ndarray) -> np.ndarray:
        starts = range(0, len(features), _ROWS_AT_ONCE)
        return np.concatenate(
            [self._forward(features[at : at + _ROWS_AT_ONCE])[1] for at in starts]
        )

    def gradients(self, features: np.ndarray, successes: np.ndarray) -> list[np.ndarray]:
        hidden, chances = self._forward(features)
        in_logit = (chances - successes) / len(features)
        in_hidden = np.outer(in_logit, self.weights[2]) * (1 - hidden**2)
        in_first = features.T @ in_hidden
        return [in_first, in_hidden.sum(axis=0), in_logit @ hidden, in_logit.sum(keepdims=True)]

    def learn(self, features: np.ndarray, successes: np.ndarray) -> None:
        self.steps += 1
        gradients = self.gradients(features, successes)
        for weight, gradient, mean, square in zip(
            self.weights, gradients, self.means, self.squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            spread = np.sqrt(square / (1 - 0.999**self.steps)) + 1e-8
            weight -= self.rate * mean / (1 - 0.9**self.steps) / spread
