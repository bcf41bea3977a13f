"""How unusual the things are that a student saw in an episode."""

import numpy as np

from teachbench.kernels.compiling import kernel
from teachbench.state import Stateful

_VALUES = 16  # Larger values wrap around.
_MEMORY = 2000
_LEAST_FREQUENCY = 0.003


class Rarity(Stateful):
    """The share of recent episodes in which each column of an observation took each value."""

    state_fields = "frequencies episodes"

    def __init__(self) -> None:
        self.frequencies, self.episodes = np.zeros((0, _VALUES)), 0

    def add(self, observations: np.ndarray) -> float:
        """Count an episode, and return Σ (1 − f) / (f + 0.003) over the values that it saw.

        Observations that are not whole numbers have no rarity.
        """
        observations = np.asarray(observations)
        if observations.dtype.kind not in "biu" or not observations.size:
            return 0.0
        codes = observations.reshape(len(observations), -1).astype(np.uint8, order="C", copy=False)
        if codes.shape[1] != len(self.frequencies):
            self.frequencies, self.episodes = np.zeros((codes.shape[1], _VALUES)), 0
        self.episodes += 1
        seen = np.zeros(codes.shape[1], np.uint32)  # A bit for each value.
        return _count(codes, seen, self.frequencies, 1 / min(self.episodes, _MEMORY))


@kernel
def _count(codes: np.ndarray, seen: np.ndarray, frequencies: np.ndarray, rate: float) -> float:
    for row in range(len(codes)):
        for column in range(len(seen)):
            seen[column] |= np.uint32(1) << np.uint32(codes[row, column] & (_VALUES - 1))
    rarity = 0.0
    for column in range(len(seen)):
        for value in range(_VALUES):
            frequencies[column, value] *= 1 - rate
        value, left = 0, seen[column]
        while left:
            if left & 1:
                frequencies[column, value] += rate
                frequency = frequencies[column, value]
                rarity += (1 - frequency) / (frequency + _LEAST_FREQUENCY)
            value, left = value + 1, left >> 1
    return rarity
