"""Covar-GMM (Moulin-Frier et al., 2014): draw where returns rise with time."""

import numpy as np

from teachbench.knowledge import Knowledge
from teachbench.tasks import BoxSpace
from teachbench.teachers.alp_gmm import GmmTeacher
from teachbench.teachers.common.mixture import Mixture


class CovarGmm(GmmTeacher):
    """Fits a mixture to (task, time, return) and prefers components where the last two covary.

    Args:
        fit_period: Episodes between fits, and rows in each.
        min_components: The fewest components tried. Of all the counts, that with the lowest AIC
            wins.
        max_components: The most components tried, itself included.
        uniform_share: The share of uniform draws.
    """

    def __init__(
        self,
        space: BoxSpace,
        seed: int = 0,
        knowledge: Knowledge | None = None,
        *,
        fit_period: int = 150,
        min_components: int = 2,
        max_components: int = 14,
        uniform_share: float = 0.1,
    ) -> None:
        super().__init__(
            space, seed, knowledge, fit_period, min_components, max_components, uniform_share
        )

    def extra_columns(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        return np.column_stack([np.arange(len(returns)) / len(returns), returns])

    def score(self, mixture: Mixture) -> np.ndarray:
        return np.maximum(mixture.covariances[:, -2, -1], 0)
