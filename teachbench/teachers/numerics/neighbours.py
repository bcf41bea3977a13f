"""Nearest-neighbour search in a history of tasks that keeps growing."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from teachbench.teachers.numerics.arithmetic import product, squared_distances
from teachbench.teachers.numerics.history import History

_BLOCK = 2048
_MOST_TREE_DIMS = 8  # In more, a tree prunes so little that matrix products are faster.


class IndexedHistory(History):
    """A history that finds the nearest earlier task, in raw coordinates."""

    transient = ("_tree", "_blocks")

    def __init__(self, dims: int) -> None:
        super().__init__(dims)
        self._tree: KDTree | None = None
        self._blocks: list[tuple[np.ndarray, np.ndarray]] = []

    @staticmethod
    def load_kernels(dims: int) -> None:
        if dims > _MOST_TREE_DIMS:
            product(*np.ones((2, 2, 2), np.float32))

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._tree, self._blocks = None, []

    def keep_latest(self, count: int) -> None:
        """Forget the oldest tasks, a whole block at a time, while `count` would remain."""
        if (blocks := (self.count - count) // _BLOCK) > 0:
            self._rows = np.roll(self._rows, -blocks * _BLOCK, axis=0)
            self.count -= blocks * _BLOCK
            self._tree, self._blocks = None, self._blocks[blocks:]

    def nearest_earlier(self, first: int) -> np.ndarray:
        """For each task from place `first` on, the place of the nearest one before it.

        Whole blocks of older tasks are indexed, and the rest are compared one by one.
        """
        indexed, queries = first - first % _BLOCK, self.tasks[first:]
        distances = squared_distances(queries, self.tasks[indexed:])
        distances[np.arange(first, self.count)[:, None] <= np.arange(indexed, self.count)] = np.inf
        search = self._search_tree if queries.shape[1] <= _MOST_TREE_DIMS else self._scan_blocks
        older = search(queries, indexed) if indexed else []
        candidates = np.array([*older, indexed + distances.argmin(axis=1)])
        best = np.linalg.norm(self.tasks[candidates] - queries, axis=2).argmin(axis=0)
        return candidates[best, np.arange(len(queries))]

    def _search_tree(self, queries: np.ndarray, indexed: int) -> list[np.ndarray]:
        if self._tree is None or self._tree.n != indexed:
            self._tree = KDTree(self.tasks[:indexed], leafsize=32, balanced_tree=False)
        return [self._tree.query(queries)[1]]

    def _scan_blocks(self, queries: np.ndarray, indexed: int) -> list[np.ndarray]:
        """The nearest in each block: that with the largest query·task − ‖task‖²/2."""
        for start in range(len(self._blocks) * _BLOCK, indexed, _BLOCK):
            block = self.tasks[start : start + _BLOCK]
            centre = block.mean(axis=0)
            keys = np.vstack([(block - centre).T, -((block - centre) ** 2).sum(axis=1) / 2])
            self._blocks.append((centre, np.ascontiguousarray(keys, np.float32)))
        nearest, rows = [], np.ones((len(queries), queries.shape[1] + 1), np.float32)
        for number, (centre, keys) in enumerate(self._blocks):
            rows[:, :-1] = queries - centre
            nearest.append(number * _BLOCK + product(rows, keys).argmax(axis=1))
        return nearest
