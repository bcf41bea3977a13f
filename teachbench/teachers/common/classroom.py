"""Earlier students as a teacher is shown them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from teachbench.teachers.common.lessons import Fit


@dataclass(frozen=True, kw_only=True, eq=False)
class Graduate:
    """An earlier student. Its scores are returns on the pre-test tasks, scaled to 0 to 1."""

    run: str
    seed: int
    read_fits: Callable[[], list[Fit]]
    traits: Mapping[str, Any] = field(default_factory=dict)
    pretest_scores: np.ndarray = field(default_factory=lambda: np.zeros(0))
    final_score: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Classroom:
    graduates: Sequence[Graduate]
    pretest_steps: int
    pretest: Callable[[], np.ndarray]
    """The new student's scores now. NaN stands for a task that the budget left no room for."""
    traits: Mapping[str, Any] = field(default_factory=dict)
    """The new student's. Only the ablation that is told the truth may choose by them."""
