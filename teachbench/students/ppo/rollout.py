"""A rollout, its advantages, and its minibatches."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from teachbench.kernels.compiling import kernel


class Rollout(NamedTuple):
    """Arrays of shape (decisions, slots, ...)."""

    floats: np.ndarray
    starts: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    values: np.ndarray
    rewards: np.ndarray
    ended: np.ndarray
    learnable: np.ndarray
    final_values: np.ndarray
    """The value of the state reached, where an episode or the rollout ends."""
    memories: np.ndarray
    """Each sequence's initial hidden state: (sequences, 2, slots, size)."""


class Experience(NamedTuple):
    """What an update learns from, with a row for each decision."""

    floats: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    values: np.ndarray
    returns: np.ndarray


class Minibatch(NamedTuple):
    """Sequences of decisions, in arrays of shape (time, sequences)."""

    places: np.ndarray
    """Each decision's row in the Experience."""
    starts: np.ndarray
    shares: np.ndarray
    """Each decision's weight in the loss. They add up to 1."""
    advantages: np.ndarray
    memory: np.ndarray
    """Each sequence's initial hidden state: (2, sequences, size)."""


def rows(array: np.ndarray) -> np.ndarray:
    """Join the first two axes."""
    return array.reshape(-1, *array.shape[2:])


@kernel
def _sum_backwards(errors: np.ndarray, decay: float, cut: np.ndarray) -> None:
    for t in range(len(errors) - 2, -1, -1):
        for slot in range(errors.shape[1]):
            errors[t, slot] += 0 if cut[t, slot] else decay * errors[t + 1, slot]


def generalised_advantages(
    rollout: Rollout, rewards: np.ndarray, gamma: float, gae_lambda: float
) -> np.ndarray:
    """Compute GAE, cut at each episode's end and at each step that is not learnable."""
    following = rollout.final_values.copy()
    np.copyto(following[:-1], rollout.values[1:], where=~rollout.ended[:-1])
    errors = rewards + gamma * following - rollout.values
    _sum_backwards(errors, float(gamma * gae_lambda), rollout.ended[:-1] | ~rollout.learnable[1:])
    return errors.astype(np.float32)


@kernel
def _standardise(advantages: np.ndarray, shares: np.ndarray, floor: float) -> None:
    """Scale the shares to add up to 1, and the advantages to mean 0 and variance 1 under them.

    A deviation below `floor` counts as that, so the variance stays below 1.
    """
    count = total = squares = 0.0
    for i in range(len(shares)):
        count += shares[i]
        total += shares[i] * advantages[i]
    mean = total / count
    for i in range(len(shares)):
        squares += shares[i] * (advantages[i] - mean) * (advantages[i] - mean)
    factor = 1 / (max(math.sqrt(squares / count), floor) + 1e-8)
    for i in range(len(shares)):
        shares[i], advantages[i] = shares[i] / count, (advantages[i] - mean) * factor


class Sequences:
    """A rollout cut into sequences of `length` decisions, less those with nothing to learn from."""

    def __init__(self, rollout: Rollout, length: int, advantages: np.ndarray, floor: float) -> None:
        decisions, slots = rollout.learnable.shape
        length = min(length, decisions)
        # A last, short sequence is padded with repeats of its last decision, which count for 0.
        times = np.arange(length)[:, None] + np.arange(0, decisions, length)
        places = np.minimum(times, decisions - 1)[..., None] * slots + np.arange(slots)
        counted = rollout.learnable.ravel()[places] & (times < decisions)[..., None]
        wanted = counted.any(axis=0)
        self.places, self.counted = places[:, wanted], counted[:, wanted]
        self.memory = rollout.memories[: len(wanted)].swapaxes(0, 1)[:, wanted]
        self.starts, self.advantages, self.floor = rollout.starts.ravel(), advantages.ravel(), floor
        columns = rollout.floats, rollout.actions, rollout.log_probs, rollout.values
        self.experience = Experience(*map(rows, (*columns, advantages + rollout.values)))

    def minibatches(self, size: int, rng: np.random.Generator) -> Iterator[Minibatch]:
        """Yield one epoch, in nearly equal minibatches of at most `size` decisions."""
        length, count = self.places.shape
        for chosen in np.array_split(rng.permutation(count), -(-count // (size // length))):
            places = self.places.take(chosen, axis=1)
            shares = self.counted.take(chosen, axis=1).astype(np.float32)
            advantages = self.advantages.take(places)
            _standardise(advantages.ravel(), shares.ravel(), self.floor)
            memory = self.memory.take(chosen, axis=1)
            yield Minibatch(places, self.starts.take(places), shares, advantages, memory)
