"""ALP-GMM (Portelas et al., 2019): draw where absolute learning progress is high."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from teachbench.knowledge import Knowledge
from teachbench.tasks import BoxSpace
from teachbench.teachers.common.gmm import TEACHDEEPRL, GmmTeacher
from teachbench.teachers.common.history import History
from teachbench.teachers.common.mixture import Mixture

_EPISODES_WITHOUT_PROGRESS = 6
_BLOCK = 2048
_MOST_TREE_DIMS = 8  # In more, a tree prunes so little that matrix products are faster.


class ProgressHistory(History):
    """Measures each return against that of the nearest earlier task."""

    transient = ("_tree", "_blocks")

    def __init__(self, dims: int) -> None:
        super().__init__(dims)
        self._tree: KDTree | None = None
        self._blocks: list[tuple[np.ndarray, np.ndarray]] = []

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._tree, self._blocks = None, []

    def measure(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Add these episodes in order, and give the absolute learning progress of each."""
        first = self.count
        for params, total_reward in zip(tasks, returns, strict=True):
            self.add(params, total_reward)
        progress = np.abs(returns - self.returns[self._nearest_earlier(first)])
        progress[: max(0, _EPISODES_WITHOUT_PROGRESS - first)] = 0
        return progress

    def _nearest_earlier(self, first: int) -> np.ndarray:
        """Whole blocks of older tasks are indexed, and the rest are compared one by one."""
        indexed, queries = first - first % _BLOCK, self.tasks[first:]
        distances = cdist(queries, self.tasks[indexed:])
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
            nearest.append(number * _BLOCK + (rows @ keys).argmax(axis=1))
        return nearest


class AlpGmm(GmmTeacher):
    """Fits a mixture to (task, absolute learning progress) and prefers components with more of it.

    Args:
        fit_period: Episodes between fits, and rows in each. The preset `teachdeeprl` has 250.
        min_components: The fewest components tried. Of all the counts, that with the lowest AIC
            wins.
        max_components: The most components tried, itself included. The preset `teachdeeprl` has 10.
        uniform_share: The share of uniform draws. The preset `teachdeeprl` has 0.2.
        scale_returns: Map the return range to [0, 1], as the paper and teachDeepRL do and
            TeachMyAgent does not. Needs knowledge `low`.
    """

    presets: ClassVar = {"teachdeeprl": TEACHDEEPRL}
    joins_classrooms = True
    """Its runs also store pre-test scores, by which AGAIN and IN find a student like theirs."""
    state_fields = "scale_returns history"

    def __init__(
        self,
        space: BoxSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        fit_period: int = 150,
        min_components: int = 2,
        max_components: int = 9,
        uniform_share: float = 0.05,
        scale_returns: bool = False,
    ) -> None:
        super().__init__(
            space, seed, knowledge, fit_period, min_components, max_components, uniform_share
        )
        self.scale_returns = scale_returns
        self.history = ProgressHistory(space.dims)

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return (*cls.requires, "return_range") if settings.get("scale_returns") else cls.requires

    def extra_columns(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        if self.scale_returns:
            returns = np.interp(returns, self.return_range, (0, 1))
        return self.history.measure(tasks, returns)

    def score(self, mixture: Mixture) -> np.ndarray:
        return np.maximum(mixture.means[:, -1], 0)
