"""A reverse curriculum along a demonstration, as in R³ (Xi et al., 2024; arXiv 2402.05808)."""

from dataclasses import replace

from teachbench.declare import Count, Share, configurable
from teachbench.errors import require
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.mastery import OwnStages
from teachbench.teachers.bases.setting_types import ShareBelowOne, Stages
from teachbench.teachers.bases.staging import StagingTeacher
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.batches import Taken
from teachbench.teachers.common.outcomes import succeeded


@configurable
class Reverse(StagingTeacher):
    """Starts the student near the goal, and moves the start back as it succeeds.

    Args:
        stages: The number of starts. Stage k of K starts 1 − k/K of the way to the goal.
        mixed: Draw all starts alike from the outset.
        review: The share of draws from earlier stages. With `none`, all open stages are equally
            likely.
        pass_rate: A stage ends when this share of a window of its own tasks succeed.
        per_task: As in StepCoder, each task of a pool has a stage of its own, which ends when its
            running success reaches `pass_rate`. There is then no review, window or clock.
        per_task_pool: With `per_task`, the number of draws that become the pool, where the space
            is not one already.
    """

    requires = ("start", "success_threshold")
    state_fields = "catalogue own"

    stages: Stages = 16
    mixed: bool = False
    review: ShareBelowOne | None = 0.2
    pass_rate: Share = 0.7
    per_task: bool = False
    per_task_pool: Count = 64

    def __post_init__(self) -> None:
        self.ladder = parts.StageSchedule(self.stages, self.window, self.patience)
        self.own: OwnStages | None = None
        if self.per_task:
            require(not self.mixed, "give mixed or per_task, not both")
            require(self.pass_rate < 1, "per_task needs a pass_rate below 1, which it can reach")
            self.catalogue = parts.TaskTable(self.space, self.per_task_pool, self.rng)
            self.own = OwnStages(self.catalogue.size, self.stages)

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
        return (Teacher if self.own else StagingTeacher)._sample_besides(self, taken)

    def update(self, episode: Episode) -> None:
        success = succeeded(episode, self.knowledge)
        if not self.own:
            self.ladder.climb_on_success(episode.task.tag, success, self.pass_rate)
        elif episode.task.tag is not None:
            stage, item = episode.task.tag
            self.own.record(stage, item, success, self.pass_rate)
