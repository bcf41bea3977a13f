"""Random: the baseline that every teacher is measured against."""

from teachbench.tasks import Task
from teachbench.teachers.common.base import Teacher


class Random(Teacher):
    """Independent draws from the space. Also known as domain randomisation."""

    def sample(self) -> Task:
        return self.space.sample(self.rng)
