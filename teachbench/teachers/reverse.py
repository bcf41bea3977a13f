"""A reverse curriculum along a demonstration, as in R³ (Xi et al., 2024; arXiv 2402.05808)."""

from dataclasses import replace

from teachbench.errors import require
from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.pool.catalogue import Catalogue
from teachbench.teachers.common.pool.ladder import Ladder, LadderTeacher, check_pace
from teachbench.teachers.common.pool.mastery import OwnStages
from teachbench.teachers.common.ranges import require_at_least


class Reverse(LadderTeacher):
    """Starts the student near the goal, and moves the start back as it succeeds.

    Args:
        stages: The number of starts. Stage k of K starts 1 − k/K of the way to the goal.
        mixed: Draw all starts alike from the outset.
        review: The share of draws from earlier stages. With `none`, all open stages are equally
            likely.
        pass_rate: A stage ends when this share of a window of its own tasks succeed.
        window: Tasks issued in a row that are judged together, once nine in ten are back.
        patience: A stage also ends after this many of its own tasks, once nine in ten are back.
            With none, stage k of K ends once the steps, scouting included, reach k/K of the budget,
            or outside a run after 1,000 tasks.
        per_task: As in StepCoder, each task of a pool has a stage of its own, which ends when its
            running success reaches `pass_rate`. There is then no review, window or clock.
        per_task_pool: With `per_task`, the number of draws that become the pool, where the space
            is not one already.
    """

    requires = ("start", "success_threshold")
    state_fields = "mixed review pass_rate catalogue own"
    own: OwnStages | None = None

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        stages: int = 16,
        mixed: bool = False,
        review: float | None = 0.2,
        pass_rate: float = 0.7,
        window: int = 32,
        patience: int | None = None,
        per_task: bool = False,
        per_task_pool: int = 64,
    ) -> None:
        super().__init__(space, seed)
        check_pace(review, pass_rate)
        require_at_least(1, per_task_pool=per_task_pool)
        self.mixed, self.review, self.pass_rate = mixed, review, pass_rate
        self.ladder = Ladder(stages, window, patience)
        if per_task:
            require(not mixed, "give mixed or per_task, not both")
            require(pass_rate < 1, "per_task needs a pass_rate below 1, which it can reach")
            self.catalogue = Catalogue(space, per_task_pool, self.rng)
            self.own = OwnStages(self.catalogue.size, stages)

    def sample(self) -> Task:
        stages = self.ladder.stages
        if self.own:
            item = int(self.rng.integers(self.catalogue.size))
            stage = self.own.stages.item(item)
            task = self.catalogue.task(item, self.rng, (stage, item))
            return replace(task, start=1 - (stage + 1) / stages)
        if self.mixed:
            stage, tag = int(self.rng.integers(stages)), None
        else:
            stage, tag = self.ladder.choose(self.review, self.rng, self.services)
        return replace(self.space.sample(self.rng), tag=tag, start=1 - (stage + 1) / stages)

    def _sample_besides(self, taken: Taken) -> Task:
        """A task's own stage may not pass to another task, as a window's tag does."""
        return (Teacher if self.own else LadderTeacher)._sample_besides(self, taken)

    def update(self, episode: Episode) -> None:
        success = succeeded(episode, self.knowledge)
        if not self.own:
            self.ladder.climb_on_success(episode.task.tag, success, self.pass_rate)
        elif episode.task.tag is not None:
            stage, item = episode.task.tag
            self.own.record(stage, item, success, self.pass_rate)
