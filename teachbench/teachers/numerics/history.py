"""Every task that a teacher has heard of, with its return."""

import numpy as np

from teachbench.state import Stateful


class History(Stateful):
    """Tasks and returns in the order of their reports."""

    state_fields = "count _rows"

    def __init__(self, dims: int) -> None:
        self.count = 0
        self._rows = np.zeros((256, dims + 1))

    @property
    def tasks(self) -> np.ndarray:
        return self._rows[: self.count, :-1]

    @property
    def returns(self) -> np.ndarray:
        return self._rows[: self.count, -1]

    def add(self, tasks: np.ndarray, returns: float | np.ndarray) -> None:
        """Add one task with its return, or (n, dims) tasks with (n,) returns."""
        end = self.count + np.size(returns)
        while end > len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros_like(self._rows)])
        self._rows[self.count : end, :-1] = tasks
        self._rows[self.count : end, -1] = returns
        self.count = end
