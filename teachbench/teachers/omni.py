"""Open-endedness via Models of human Notions of Interestingness (Zhang et al., 2023).

arXiv 2306.01711.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np

from teachbench.declare import configurable
from teachbench.errors import InputError, require
from teachbench.settings import File
from teachbench.storage.interest_tables import read_boring_pairs
from teachbench.tasks import Task
from teachbench.teachers.bases.progress import ProgressTeacher
from teachbench.teachers.bases.setting_types import Batch, PositiveShare


@configurable
class Omni(ProgressTeacher):
    """Learning progress, less the groups that a table calls boring beside those done better.

    Args:
        table: A CSV file with the columns `mastered`, `task` and `interesting`: two of the pool's
            groups, and whether the second is still interesting once the first is done well.
        boring_weight: What a boring group's weight is multiplied by.
    """

    requires = (*ProgressTeacher.requires, "table")
    state_fields = "rejects"
    transient = ("table",)

    table: Annotated[str | None, File("table")] = None
    boring_weight: PositiveShare = 0.001
    pool_size: Batch = 10_000  # It teaches only pools, so the smoke tier has nothing to shrink.

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rejects: list[list[int]] = []  # For each arm, those that it makes boring.
        if self.table:
            groups = getattr(self.space, "groups", None) or ()
            require(groups, "omni's table names groups, so it needs a pool that has them")
            arm_of = {groups[arm[0]]: number for number, arm in enumerate(self.arm_items)}
            pairs = read_boring_pairs(Path(self.table).expanduser(), arm_of)
            self.consult((arm_of[mastered], arm_of[task]) for mastered, task in pairs)

    def consult(self, boring: Iterable[tuple[int, int]]) -> None:
        """Take the table, as pairs of a mastered arm and one that is then boring."""
        self.rejects = [[] for _ in self.arm_items]
        for mastered, arm in boring:
            self.rejects[mastered].append(arm)

    def sample(self) -> Task:
        if not self.rejects:
            raise InputError("omni needs table, a CSV file of mastered,task,interesting")
        return super().sample()

    def weights(self) -> np.ndarray:
        is_interesting: dict[int, bool] = {}
        ties = self.rng.random(len(self.arm_items))
        for arm in np.lexsort((ties, -self.rates)).tolist():
            if is_interesting.setdefault(arm, True):
                for rejected in self.rejects[arm]:
                    is_interesting.setdefault(rejected, False)
        self.log(interesting=sum(is_interesting.values()))
        factors = [1 if is_interesting[arm] else self.boring_weight for arm in range(len(ties))]
        return self.progress() * factors
