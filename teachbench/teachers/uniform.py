"""Random: the baseline that every teacher is measured against."""

import numpy as np

from teachbench.tasks import Task, TaskSpace
from teachbench.teachers.common.arrays import ArrayTeacher
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.passes import Order, Passes


class Random(Teacher, ArrayTeacher):
    """Independent draws from the space. Also known as domain randomisation.

    Args:
        order: Go through a pool without replacement, `shuffled` or as `listed`, and begin again at
            its end. With none, draws are independent.
    """

    state_fields = "passes"
    passes: Passes | None = None

    def __init__(self, space: TaskSpace, seed: int = 0, *, order: Order | None = None) -> None:
        super().__init__(space, seed)
        if order:
            self.passes = Passes(space, order)

    def sample(self) -> Task:
        return self.passes.next(self.rng) if self.passes else self.space.sample(self.rng)

    def _sample_points(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        return self.space._uniform(self.rng, count), np.zeros(count, int)

    def _sample_besides(self, taken: Taken) -> Task:
        return self.passes.next(self.rng, taken) if self.passes else super()._sample_besides(taken)
