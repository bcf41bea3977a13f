"""The base of bandits whose arms are groups of tasks."""

from typing import Annotated

from teachbench.declare import Smoke, configurable
from teachbench.tasks import Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Batch
from teachbench.teachers.common.base import ReportingTeacher


@configurable
class ArmTeacher(ReportingTeacher):
    """Splits a table of tasks into arms. `arm_items[a]` holds the item numbers of arm a.

    Args:
        pool_size: The number of draws that become the pool, where the space is not one already.
        arms: The number of arms, of about equal size, where the pool has no groups.
    """

    state_fields = "catalogue arm_items"

    pool_size: Annotated[Batch, Smoke(200)] = 10_000
    arms: Batch = 16

    def __post_init__(self) -> None:
        self.catalogue = parts.TaskTable(self.space, self.pool_size, self.rng)
        self.arm_items = self.catalogue.arms(self.arms, self.knowledge.difficulty)

    def pull(self, arm: int) -> Task:
        """Draw a task of an arm, tagged with that arm."""
        return self.catalogue.draw(self.arm_items[arm], self.rng, arm)

    def _tag_of(self, index: int) -> int:
        return next(arm for arm, items in enumerate(self.arm_items) if index in items)
