"""Adaptive trajectory sampling, from SkillMimic-V2 (Yu et al., 2025; arXiv 2505.02094)."""

from dataclasses import replace

import numpy as np

from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.ranges import require_at_least, require_share
from teachbench.teachers.common.sampling import choose_proportionally

_SHARPNESS = 10


class AdaptiveStarts(Teacher):
    """Draws starts along the way to the goal, and most often those from which the student fails.

    Args:
        starts: The number of starts. Start k of n, counted from 0, lies k/n of the way to the goal.
        alpha: The share of draws that go by the scores. The others are uniform.
    """

    requires = ("start", "success_threshold")
    state_fields = "alpha scores"

    def __init__(
        self, space: TaskSpace, seed: int = 0, *, starts: int = 16, alpha: float = 0.5
    ) -> None:
        super().__init__(space, seed)
        require_at_least(1, starts=starts)
        require_share(alpha=alpha)
        self.alpha, self.scores = alpha, np.zeros(starts)

    def sample(self) -> Task:
        count = len(self.scores)
        if self.rng.random() < self.alpha:
            start = choose_proportionally(np.exp(-_SHARPNESS * self.scores), self.rng)
        else:
            start = int(self.rng.integers(count))
        return replace(self.space.sample(self.rng), tag=start, start=start / count)

    def update(self, episode: Episode) -> None:
        if (start := episode.task.tag) is not None:
            self.scores[start] = (self.scores[start] + succeeded(episode, self.knowledge)) / 2
