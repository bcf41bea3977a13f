"""The loop of teachers that make each set of tasks from the last."""

from abc import abstractmethod
from typing import ClassVar

from teachbench.errors import require
from teachbench.pools import PoolSpace
from teachbench.tasks import Task, TaskSpace
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.survey import Survey


class EvolvingTeacher(ReportingTeacher):
    """Trains on a set for a round. The next set is what `evolve` gives, and fresh draws."""

    designs: ClassVar[bool] = True
    state_fields = "size survey"

    def __init__(self, space: TaskSpace, seed: int, size: int, plays: int) -> None:
        super().__init__(space, seed)
        cause = f"{type(self).__name__} makes new tasks, which a pool cannot give"
        require(not isinstance(space, PoolSpace), cause)
        self.size, self.survey = size, Survey(plays)

    @abstractmethod
    def evolve(self, tasks: list[Task], outcomes: list[list[float]]) -> list[Task]:
        """At most `size` variants of these tasks. A task may have few outcomes, or none."""

    def sample(self) -> Task:
        if (survey := self.survey).is_over:
            variants = self.evolve(survey.tasks, survey.outcomes) if survey.tasks else []
            tasks = variants + [
                self.space.sample(self.rng) for _ in range(len(variants), self.size)
            ]
            survey.begin([tasks[place] for place in self.rng.permutation(self.size)])
            self.news = {"kind": "round", "round": survey.number, "variants": len(variants)}
        return survey.issue()

    def _sample_besides(self, taken: Taken) -> Task:
        """A batch takes a task once, and the next batch goes on with other tasks."""
        for _ in range(self.size):
            task = self.sample()
            self.survey.skip_repeats()
            if task not in taken:
                return task
        return taken.other()
