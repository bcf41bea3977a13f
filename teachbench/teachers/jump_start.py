"""Jump-Start Reinforcement Learning (Uchendu et al., 2023; arXiv 2204.02372)."""

from dataclasses import replace
from statistics import fmean, median
from typing import Annotated, Literal

from teachbench.declare import Duration, Share, configurable
from teachbench.settings import File
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.setting_types import Stages
from teachbench.teachers.bases.staging import StagingTeacher
from teachbench.teachers.common.outcomes import return_of

WHOLE_EPISODE = 10**9


@configurable
class JumpStart(StagingTeacher):
    """A guide plays the first steps of each episode, and ever fewer as the student keeps up.

    In stage 0 the guide plays alone, which sets the horizon and the return to keep up with.

    Args:
        guide: The folder of a finished run, whose trained student is the guide, acting as in its
            tests. With none, the maze's solver.
        schedule: `curriculum` lowers h, the number of steps that the guide plays, in stages.
            `random` draws h uniformly below the horizon.
        stages: The number of equal steps in which h falls from the horizon to 0.
        horizon: The number of steps from which h falls. With none, the guide's median length in the
            first window, which it plays alone.
        tolerance: A stage ends when a window's mean return is within this share of the best so far.
        patience: A stage also ends after this many of its own tasks. With none, each stage, the
            guide's own included, has an equal share of the budget, or outside a run 1,000 tasks.
    """

    requires = ("guide",)
    state_fields = "best guide_lengths"
    transient = ("guide",)

    guide: Annotated[str | None, File("guide")] = None
    schedule: Literal["curriculum", "random"] = "curriculum"
    stages: Stages = 16
    horizon: Duration | None = None
    tolerance: Share = 0.2

    def __post_init__(self) -> None:
        self.ladder = parts.StageSchedule(self.stages + 1, self.window, self.patience)
        self.best: float | None = None
        self.guide_lengths: list[int] = []

    def sample(self) -> Task:
        ladder, tag = self.ladder, None
        if self.schedule == "random" and (ladder.stage or self.horizon):
            steps = int(self.rng.integers(self._horizon()))
        else:
            stage, _ = tag = ladder.issue(self.services)
            left = 1 - stage / (ladder.stages - 1)
            steps = int(self._horizon() * left) if stage else WHOLE_EPISODE
        return replace(self.space.sample(self.rng), tag=tag, guided_steps=steps)

    def _horizon(self) -> int:
        return self.horizon or max(1, round(median(self.guide_lengths or [1])))

    def update(self, episode: Episode) -> None:
        if episode.task.tag == (0, 0):  # The first tasks issued: the first to end are the shortest.
            self.guide_lengths.append(episode.length)
        if window := self.ladder.record(episode.task.tag, return_of(episode)):
            mean = fmean(window)
            self.best = mean if self.best is None else max(self.best, mean)
            if mean >= self.best - self.tolerance * abs(self.best):
                self.ladder.climb("passed")
