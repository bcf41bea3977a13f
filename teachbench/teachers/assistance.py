"""An assistive force that fades with success. The design is our own."""

from dataclasses import replace
from typing import Annotated

from teachbench.declare import Range, Share, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import PositiveShare
from teachbench.teachers.bases.staging import StagingTeacher
from teachbench.teachers.common.outcomes import succeeded


@configurable
class Assistance(StagingTeacher):
    """Holds the walker's hull up and upright in training, and less so as the student succeeds.

    Args:
        strength: The `Task.assistance` of the first stage. A student learns to lean on a strong
            force, and falls without it.
        stages: The number of amounts, which fall in equal steps. The last stage is unaided.
        pass_rate: A stage ends when this share of a window of its own tasks succeed.
    """

    requires = ("assistance", "success_threshold")

    strength: PositiveShare = 0.1
    stages: Annotated[int, Range(2, 10_000)] = 5
    pass_rate: Share = 0.2

    def __post_init__(self) -> None:
        self.ladder = parts.StageSchedule(self.stages, self.window, self.patience)

    def sample(self) -> Task:
        stage, _ = tag = self.ladder.issue(self.services)
        amount = self.strength * (1 - stage / (self.stages - 1))
        return replace(self.space.sample(self.rng), tag=tag, assistance=amount)

    def update(self, episode: Episode) -> None:
        success = succeeded(episode, self.knowledge)
        self.ladder.climb_on_success(episode.task.tag, success, self.pass_rate)
