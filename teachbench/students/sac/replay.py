"""A replay buffer that grows as it fills."""

from typing import Any

import numpy as np

from teachbench.state import Stateful


class Replay(Stateful):
    """The latest `capacity` rows."""

    state_fields = "added rows"

    def __init__(self, capacity: int, width: int) -> None:
        self.capacity = capacity
        self.added = 0
        self.rows = np.empty((0, width), np.float32)

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(self, rows: np.ndarray) -> None:
        rows = rows[-self.capacity :]
        places = np.arange(self.added, self.added + len(rows)) % self.capacity
        self.added += len(rows)
        if len(self) > len(self.rows):
            grown = np.empty((min(2 * len(self), self.capacity), rows.shape[1]), np.float32)
            grown[: len(self.rows)] = self.rows
            self.rows = grown
        self.rows[places] = rows

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.rows.take(rng.integers(len(self), size=count), axis=0)

    def get_state(self) -> dict[str, Any]:
        return {"added": self.added, "rows": self.rows[: len(self)].copy()}
