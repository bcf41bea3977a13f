"""The loop of teachers that make each set of tasks from the last."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

from teachbench.declare import Count, Smoke, configurable
from teachbench.errors import require
from teachbench.pools import PoolSpace
from teachbench.tasks import Task
from teachbench.teachers import parts
from teachbench.teachers.common.base import ReportingTeacher
from teachbench.teachers.common.batches import Taken


@configurable
class EvolvingTeacher(ReportingTeacher):
    """Trains on a set for a round. The next set is what `evolve` gives, and fresh draws.

    Args:
        size: The tasks in a set.
        plays: How many times each task of a set is played in training, with one seed.
    """

    designs: ClassVar[bool] = True
    state_fields = "survey"

    size: Annotated[Count, Smoke(4)] = 128
    plays: Annotated[Count, Smoke(2)] = 6

    def __post_init__(self) -> None:
        cause = f"{type(self).__name__} makes new tasks, which a pool cannot give"
        require(not isinstance(self.space, PoolSpace), cause)
        self.survey = parts.EvaluationRound(self.plays)

    @abstractmethod
    def evolve(self, tasks: list[Task], outcomes: list[list[Any]]) -> list[Task]:
        """Make at most `size` variants of these tasks. A task may have few outcomes, or none."""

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
