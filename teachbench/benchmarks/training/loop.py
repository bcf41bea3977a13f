"""The training loop, which runs, workers and conformance trials all share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import ClassVar

import numpy as np

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.benchmarks.training.grouped import GroupedCurriculum
from teachbench.benchmarks.training.guides import Frozen, Guide
from teachbench.benchmarks.training.services import AntagonistLoop, RunServices
from teachbench.capabilities import needs_of
from teachbench.errors import require
from teachbench.interfaces import Batch, Shaping
from teachbench.rollout.collector import Collector
from teachbench.state import Stateful
from teachbench.students import Student
from teachbench.tasks import Episode, draw_seed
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
        needs, rng = needs_of(teacher), np.random.default_rng(seeds["services"])
        student, antagonist = self.student, None
        collector = self._make_collector(student.n_envs, needs)
        if "rival" in needs:
            antagonist = make_student(seed=draw_seed(rng))
        if "frozen_student" in needs:
            require("guide" not in needs, "require 'guide' or 'frozen_student', not both")
            copy = make_student(seed=draw_seed(rng))
            guide: Guide | None = Frozen(copy, student.n_envs, draw_seed(rng))
        else:
            guide = self._make_guide(collector.batch)
        make_curriculum: Callable[..., Curriculum] = self.curriculum_class
        if student._plays_groups:
            make_curriculum = partial(GroupedCurriculum, on_rejected=partial(self._record, "probe"))
        self.curriculum = make_curriculum(
            teacher,
            collector,
            budget=budget,
            count_scouting=count_scouting,
            action_repeat=student.action_repeat,
            queue=min(queue, student.n_envs // _SLOTS_PER_QUEUED_TASK),
            seed=seeds["curriculum"],
            estimate=student.appraise,
            guide=guide,
            shaping=self._make_shaping(collector.batch),
            on_episode=partial(self._record, "train"),
            on_step=self._after_step,
            next_milestone=self._next_milestone,
        )
        teacher.services = self.services = RunServices(
            self.curriculum,
            student,
            rng,
            None if antagonist is None else (antagonist, self._loop_for(antagonist)),
            make_collector=self._make_collector,
            on_episode=self._record,
            on_log=self._log,
            on_budget_use=self._note_budget_use,
        )

    def _loop_for(self, antagonist: Student) -> AntagonistLoop:
        collector = self._make_collector(antagonist.n_envs, self.teacher.requires)
        shaping, on_episode = self._make_shaping(collector.batch), partial(self._record, "rival")
        return AntagonistLoop(self.curriculum, collector, antagonist.appraise, shaping, on_episode)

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
    def _make_collector(self, size: int, needs: Collection[str]) -> Collector: ...

    def _make_guide(self, batch: Batch) -> Guide | None:
        return None

    def _make_shaping(self, batch: Batch) -> Shaping | None:
        return None

    def _log(self, numbers: Mapping[str, float]) -> None:
        """Keep what the teacher gives to `Teacher.log`."""

    def _note_budget_use(self, how: str) -> None:
        """Keep the reason why the teacher's choices now depend on the budget."""

    @abstractmethod
    def _record(self, role: str, episode: Episode) -> None:
        """Keep an episode whose role is "train", "probe", "rival" or "demonstration"."""

    def _after_step(self) -> None:
        """Called after a step of the student's slots that ends an episode or passes a milestone."""

    def _next_milestone(self) -> int:
        """Return the steps spent at which `_after_step` must next be called."""
        return self.curriculum.budget

    def _after_rollout(self) -> None:
        """Called whenever the student has learned."""
