"""The control: what knowing the test distribution is worth. It competes with no teacher."""

from teachbench.knowledge import TEST_DISTRIBUTION
from teachbench.tasks import Task
from teachbench.teachers.common.base import Teacher


class Control(Teacher):
    """Is told the test distribution, and trains on it. A reference, which is never ranked."""

    requires = (TEST_DISTRIBUTION,)

    def sample(self) -> Task:
        return self.space.sample(self.rng)
