"""Covar-GMM (Moulin-Frier et al., 2014): draw where returns rise with time."""

import numpy as np

from teachbench.declare import configurable
from teachbench.teachers.alp_gmm import GmmTeacher
from teachbench.teachers.numerics.mixture import Mixture


@configurable
class CovarGmm(GmmTeacher):
    """Fits a mixture to (task, time, return) and prefers components where the last two covary."""

    max_components = 14
    uniform_share = 0.1

    def extra_columns(self, tasks: np.ndarray, returns: np.ndarray) -> np.ndarray:
        return np.column_stack([np.arange(len(returns)) / len(returns), returns])

    def score(self, mixture: Mixture) -> np.ndarray:
        return np.maximum(mixture.covariances[:, -2, -1], 0)
