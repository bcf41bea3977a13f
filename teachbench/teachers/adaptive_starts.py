"""Adaptive trajectory sampling, from SkillMimic-V2 (Yu et al., 2025; arXiv 2505.02094)."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from teachbench.declare import Count, Share, Smoke, configurable
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.outcomes import succeeded

_SHARPNESS = 10


@configurable
class AdaptiveStarts(Teacher):
    """Draws starts along the way to the goal, and most often those from which the student fails.

    Args:
        starts: The number of starts. Start k of n, counted from 0, lies k/n of the way to the goal.
        alpha: The share of draws that go by the scores. The others are uniform.
    """

    requires = ("start", "success_threshold")
    state_fields = "scores"

    starts: Annotated[Count, Smoke(4)] = 16
    alpha: Share = 0.5

    def __post_init__(self) -> None:
        self.scores = np.zeros(self.starts)

    def sample(self) -> Task:
        count = len(self.scores)
        if self.rng.random() < self.alpha:
            start = parts.choose_proportionally(np.exp(-_SHARPNESS * self.scores), self.rng)
        else:
            start = int(self.rng.integers(count))
        return replace(self.space.sample(self.rng), tag=start, start=start / count)

    def update(self, episode: Episode) -> None:
        if (start := episode.task.tag) is not None:
            self.scores[start] = (self.scores[start] + succeeded(episode, self.knowledge)) / 2
