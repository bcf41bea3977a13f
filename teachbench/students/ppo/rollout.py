"""A rollout, its advantages, and its minibatches."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

Array = TypeVar("Array")


class Rollout(NamedTuple):
    """Arrays of shape (decisions, slots, ...). A memory has one more axis before the slots."""

    observations: np.ndarray
    inputs: np.ndarray
    starts: np.ndarray
    memory_before: np.ndarray
    memory_after: np.ndarray
    features: np.ndarray
    outputs: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    next_observations: np.ndarray
    learnable: np.ndarray


class Minibatch(NamedTuple, Generic[Array]):
    """Sequences of decisions. `starts` has shape (time, sequences), and the rows follow it."""

    starts: Array
    memory: Array
    shares: Array
    """Each row's weight in the loss. They add up to 1."""
    advantages: Array
    inputs: Array
    actions: Array
    log_probs: Array
    values: Array
    returns: Array


def rows(array: np.ndarray) -> np.ndarray:
    """Join the first two axes."""
    return array.reshape(-1, *array.shape[2:])


def generalised_advantages(errors: np.ndarray, decay: float, cut: np.ndarray) -> np.ndarray:
    """Decaying sums of temporal-difference errors, which reach past no step that is `cut`."""
    advantages, carry = errors.copy(), decay * ~cut
    for t in reversed(range(len(errors) - 1)):
        advantages[t] += carry[t] * advantages[t + 1]
    return advantages


class Sequences:
    """A rollout cut into sequences of `length` decisions, less those with nothing to learn from.

    `columns` are the last fields of Minibatch, from `advantages` on, with a row per decision.
    """

    def __init__(self, rollout: Rollout, length: int, *columns: np.ndarray) -> None:
        decisions, slots = rollout.learnable.shape
        length = min(length, decisions)
        # A last, short sequence is padded with repeats of its last decision, which count for 0.
        times = np.arange(length)[:, None] + np.arange(0, decisions, length)
        places = np.minimum(times, decisions - 1)[..., None] * slots + np.arange(slots)
        counted = rollout.learnable.ravel()[places] & (times < decisions)[..., None]
        wanted = counted.any(axis=0)
        self.places, self.counted = places[:, wanted], counted[:, wanted]
        self.memory = rollout.memory_before[::length].swapaxes(0, 1)[:, wanted]
        self.starts, self.columns = rollout.starts.ravel(), columns

    def minibatches(self, size: int, rng: np.random.Generator) -> Iterator[Minibatch[np.ndarray]]:
        """One epoch, in nearly equal parts of at most `size` decisions."""
        length, count = self.places.shape
        for chosen in np.array_split(rng.permutation(count), -(-count // (size // length))):
            places = self.places.take(chosen, axis=1)
            shares = self.counted.take(chosen, axis=1).ravel().astype(np.float32)
            shares /= shares.sum()
            advantages, *rest = (column.take(places.ravel(), axis=0) for column in self.columns)
            advantages -= advantages @ shares
            advantages /= np.sqrt(advantages**2 @ shares) + 1e-8
            memory = self.memory.take(chosen, axis=1)
            yield Minibatch(self.starts.take(places), memory, shares, advantages, *rest)
