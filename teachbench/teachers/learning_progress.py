"""The learning-progress curriculum (Kanitscheider et al., 2021; arXiv 2106.14876)."""

from typing import Annotated

import numpy as np

from teachbench.declare import Smoke, configurable
from teachbench.teachers.bases.progress import ProgressTeacher
from teachbench.teachers.bases.setting_types import Batch


@configurable
class LearningProgress(ProgressTeacher):
    """Draws the groups of tasks where a fast and a slow mean of the success rate differ most."""

    arms: Annotated[Batch, Smoke(4)] = 16

    def weights(self) -> np.ndarray:
        return self.progress()
