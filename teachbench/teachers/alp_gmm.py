"""ALP-GMM (Portelas et al., 2019): draw where absolute learning progress is high."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from teachbench.tasks import BoxSpace
from teachbench.teachers.base import Knowledge
from teachbench.teachers.gmm import TEACHDEEPRL, GmmTeacher
from teachbench.teachers.history import History
from teachbench.teachers.mixture import Mixture

_EPISODES_WITHOUT_PROGRESS = 6
_TREE_BLOCK = 2048


class ProgressHistory(History):
    """Measures each return against that of the nearest earlier task."""

    transient = ("_tree",)

    def __init__(self, dims: int) -> None:
        super().__init__(dims)
        self._tree: KDTree | None = None

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self._tree = None

    def measure(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Add these episodes in order, and give the absolute learning progress of each."""
        first = self.count
        for params, total_reward in zip(tasks, returns, strict=True):
            self.add(params, total_reward)
        progress = np.abs(returns - self.returns[self._nearest_earlier(first)])
        progress[: max(0, _EPISODES_WITHOUT_PROGRESS - first)] = 0
        return progress

    def _nearest_earlier(self, first: int) -> np.ndarray:
        """Whole blocks of older tasks are searched in a tree, and the rest one by one."""
        in_tree = first - first % _TREE_BLOCK
        distances = cdist(self.tasks[first:], self.tasks[in_tree:])
        distances[np.arange(first, self.count)[:, None] <= np.arange(in_tree, self.count)] = np.inf
        nearest = in_tree + distances.argmin(axis=1)
        if not in_tree:
            return nearest
        if self._tree is None or self._tree.n != in_tree:
            self._tree = KDTree(self.tasks[:in_tree], leafsize=32, balanced_tree=False)
        tree_distances, tree_nearest = self._tree.query(self.tasks[first:])
        return np.where(tree_distances <= distances.min(axis=1), tree_nearest, nearest)


class AlpGmm(GmmTeacher):
    """Fits a mixture to (task, absolute learning progress) and prefers components with more of it.

    With `scale_returns`, returns are mapped from their range to [0, 1], as in the original paper.
    """

    presets: ClassVar = {"teachdeeprl": TEACHDEEPRL}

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
