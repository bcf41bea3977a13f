"""The task permutation of the rugged challenge."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from teachbench.tasks import BoxSpace, Task

PIECES = 4
_MARGIN = 1e-6


class Shuffle:
    """Cuts each dimension into equal intervals and permutes them. A cut is in the lower one."""

    def __init__(self, space: BoxSpace, rng: np.random.Generator) -> None:
        self.space = space
        self.edges = np.linspace(space.low, space.high, PIECES + 1, axis=1)
        self.orders = np.array([rng.permutation(PIECES) for _ in range(space.dims)])

    def _move(self, params: Sequence[float], orders: np.ndarray, margin: float) -> np.ndarray:
        dims, point = np.arange(self.space.dims), np.asarray(params, float)
        source = (self.edges[:, 1:-1] < point[:, None]).sum(axis=1)
        target = orders[dims, source]
        low, high = self.edges[dims, target], self.edges[dims, target + 1]
        moved = point - self.edges[dims, source] + low
        inset = margin * self.space.widths
        return np.clip(moved, low + inset, high - inset)

    def to_environment(self, task: Task) -> Task:
        return replace(task, params=self._move(task.params, self.orders, 0.0))

    def to_teacher(self, params: Sequence[float]) -> tuple[float, ...]:
        """Invert the permutation, staying off the cuts, where it would not map back again."""
        return tuple(self._move(params, self.orders.argsort(axis=1), _MARGIN).tolist())
