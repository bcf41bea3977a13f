"""The training loop, which runs, workers and conformance trials all share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.services import RunServices
from teachbench.rollout.collector import Collector
from teachbench.state import Stateful
from teachbench.students import Student
from teachbench.tasks import Episode
from teachbench.teachers import Teacher

_SLOTS_PER_QUEUED_TASK = 4  # So that a queue adds little to the delay of the episodes in play.


class Training(Stateful, ABC):
    """A teacher and a student, the curriculum that joins them, and the teacher's services."""

    state_fields = "student curriculum services"
    transient: ClassVar[tuple[str, ...]] = ("teacher",)  # The curriculum saves it.
    curriculum_class = Curriculum

    def __init__(
        self,
        teacher: Teacher,
        make_student: Callable[..., Student],
        seeds: Mapping[str, int],
        budget: int,
        count_scouting: bool,
        queue: int = 0,
    ) -> None:
        self.teacher, self.student = teacher, make_student(seed=seeds["student"])
        self.curriculum = self.curriculum_class(
            teacher,
            self._make_collector(self.student.n_envs),
            budget=budget,
            count_scouting=count_scouting,
            action_repeat=self.student.action_repeat,
            queue=min(queue, self.student.n_envs // _SLOTS_PER_QUEUED_TASK),
            seed=seeds["curriculum"],
            on_episode=partial(self._record, "train"),
            on_step=self._after_step,
            next_milestone=self._next_milestone,
        )
        seed = seeds["services"]
        teacher.services = self.services = RunServices(
            self.curriculum, self.student, make_student, self._make_collector, self._record, seed
        )

    def train(self, until: float = 1.0, should_stop: Callable[[], bool] = lambda: False) -> bool:
        """Train up to this share of the budget, and say whether it got there.

        `should_stop` is asked between rollouts, when `get_state` holds everything.
        """
        if not self.curriculum.player.tasks:
            self._begin()
        while self.curriculum.progress < until:
            self.student.learn(self.curriculum)
            self._after_rollout()
            if should_stop():
                return False
        return True

    def _begin(self) -> None:
        self.curriculum.begin()

    @abstractmethod
    def _make_collector(self, size: int) -> Collector: ...

    @abstractmethod
    def _record(self, role: str, episode: Episode) -> None:
        """Hear of an episode whose role is "train", "probe", "rival" or "demonstration"."""

    def _after_step(self) -> None:
        """Called after a step of the student's slots that ends an episode or passes a milestone."""

    def _next_milestone(self) -> int:
        """In steps spent."""
        return self.curriculum.budget

    def _after_rollout(self) -> None:
        """Called whenever the student has learned."""
