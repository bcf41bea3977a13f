"""A classroom that needs no earlier runs, for the conformance checks."""

import numpy as np

from teachbench.tasks import BoxSpace
from teachbench.teachers.common.lessons import Classroom, Fit, Graduate
from teachbench.teachers.numerics.mixture import Mixture


def stand_in_classroom(space: BoxSpace, pretest_steps: int) -> Classroom:
    """Make a classroom of one student, whose mixtures move along the box's diagonal."""
    spread = np.diag(np.append(space.widths / 10 + 1e-3, 0.1) ** 2)
    fits = [
        Fit(
            Mixture(np.ones(1), np.append(space.low + share * space.widths, 1)[None], spread[None]),
            np.ones(1),
            np.full(10, 0.5),
            np.zeros(10, int),
        )
        for share in (0.2, 0.4, 0.6, 0.8)
    ]
    graduate = Graduate(run="stand-in", seed=0, read_fits=fits.copy, pretest_scores=np.zeros(1))
    return Classroom(graduates=[graduate], pretest_steps=pretest_steps, pretest=lambda: np.ones(1))
