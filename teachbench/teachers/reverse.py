"""A reverse curriculum along a demonstration, as in R³ (Xi et al., 2024; arXiv 2402.05808)."""

from dataclasses import replace

from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.pool.ladder import Ladder, LadderTeacher, check_pace


class Reverse(LadderTeacher):
    """Starts the student near the goal, and moves the start back as it succeeds.

    Args:
        stages: The number of starts. Stage k of K starts 1 − k/K of the way to the goal.
        mixed: Draw all starts alike from the outset.
        review: The share of draws from earlier stages. With `none`, all open stages are equally
            likely.
        pass_rate: A stage ends when this share of a window of its own tasks succeed.
        window: Tasks issued in a row that are judged together, once nine in ten are back.
        patience: A stage also ends after this many of its own tasks. With none, stage k of K ends
            once the steps, scouting included, reach k/K of the budget, or outside a run after 1,000
            tasks.
    """

    requires = ("start", "success_threshold")
    state_fields = "mixed review pass_rate"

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
    ) -> None:
        super().__init__(space, seed)
        check_pace(review, pass_rate)
        self.mixed, self.review, self.pass_rate = mixed, review, pass_rate
        self.ladder = Ladder(stages, window, patience)

    def sample(self) -> Task:
        stages = self.ladder.stages
        if self.mixed:
            stage, tag = int(self.rng.integers(stages)), None
        else:
            stage, tag = self.ladder.choose(self.review, self.rng, self.services)
        return replace(self.space.sample(self.rng), tag=tag, start=1 - (stage + 1) / stages)

    def update(self, episode: Episode) -> None:
        success = succeeded(episode, self.knowledge)
        self.ladder.climb_on_success(episode.task.tag, success, self.pass_rate)
