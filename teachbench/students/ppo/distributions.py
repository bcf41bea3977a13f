"""The policy's distribution over actions, given the actor's outputs.

`in_torch` is the definition. `assess` gives, in NumPy, the actions' log-probabilities and a
function for the backward pass. That takes the slopes of the loss with respect to each row's
log-probability and entropy, and returns the slopes of the outputs and of `log_std`.

NumPy is slow along short rows, so `assess` works on transposed arrays.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from torch import Tensor, distributions

Backward = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, Any]]


class Gaussian:
    def __init__(self, space: Box) -> None:
        self.size, self.low, self.high = space.shape[0], space.low, space.high

    def in_torch(self, means: Tensor, log_std: Tensor) -> distributions.Distribution:
        return distributions.Independent(distributions.Normal(means, log_std.exp()), 1)

    def sample(
        self, means: np.ndarray, log_std: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return means + np.exp(log_std) * rng.standard_normal(means.shape, np.float32)

    def mode(self, means: np.ndarray) -> np.ndarray:
        return means

    def for_environment(self, actions: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(actions, self.low), self.high)

    def assess(
        self, means: np.ndarray, log_std: np.ndarray, actions: np.ndarray
    ) -> tuple[np.ndarray, Backward]:
        precision = np.exp(-log_std)[:, None]
        noise = (actions - means).T.copy() * precision
        squares = noise * noise

        def backward(log_prob: np.ndarray, entropy: np.ndarray) -> tuple[np.ndarray, Any]:
            return (noise * precision * log_prob).T, (squares - 1) @ log_prob + entropy.sum()

        constant = log_std.sum() + self.size * math.log(2 * math.pi) / 2
        return -0.5 * squares.sum(axis=0) - constant, backward


class Categorical:
    def __init__(self, space: Discrete) -> None:
        self.size = int(space.n)

    def in_torch(self, logits: Tensor, log_std: Tensor) -> distributions.Distribution:
        return distributions.Categorical(logits=logits)

    def sample(
        self, logits: np.ndarray, log_std: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return self.mode(logits + rng.gumbel(size=logits.shape))

    def mode(self, logits: np.ndarray) -> np.ndarray:
        return logits.argmax(axis=1)

    def for_environment(self, actions: np.ndarray) -> np.ndarray:
        return actions

    def assess(
        self, logits: np.ndarray, log_std: np.ndarray, actions: np.ndarray
    ) -> tuple[np.ndarray, Backward]:
        logs = logits.T.copy()
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        chosen = actions == np.arange(self.size)[:, None]

        def backward(log_prob: np.ndarray, entropy: np.ndarray) -> tuple[np.ndarray, Any]:
            chances = np.exp(logs)
            surprise = (chances * logs).sum(axis=0) - logs
            return ((chosen - chances) * log_prob + chances * surprise * entropy).T, 0.0

        return (logs * chosen).sum(axis=0), backward


Distribution = Gaussian | Categorical
