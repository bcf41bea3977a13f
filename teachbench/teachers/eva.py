"""Evolving Alignment via Asymmetric Self-Play (Ye et al., 2024; arXiv 2411.00062)."""

from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from teachbench.declare import Count, Range, Share, Smoke, configurable
from teachbench.errors import require
from teachbench.migrations.defaults import pinned
from teachbench.tasks import Episode, Task
from teachbench.teachers import parts
from teachbench.teachers.bases.evolving import EvolvingTeacher
from teachbench.teachers.common.outcomes import return_of, succeeded
from teachbench.teachers.parts.scores import ScoreFunction, score_requirements

_SCORES: dict[str, Callable[[list[float]], float]] = {
    "range": lambda returns: max(returns) - min(returns),
    "over-mean": lambda returns: fmean([max(returns) - each for each in returns]),
    "over-second": lambda returns: max(returns) - sorted(returns)[-2],
    "mixed": lambda successes: fmean(successes) * (1 - fmean(successes)),
}


@configurable
class Eva(EvolvingTeacher):
    """Trains on a set of tasks, and then on variants of those whose returns differed most.

    Args:
        score: What makes a task a parent. `range`: its highest return less its lowest.
            `over-mean`: less its mean. `over-second`: less its second highest. `mixed`: p(1 − p)
            for a success rate p, after DreamGym. It may also be a function of a task's episodes.
        size: N, the tasks in a set.
        variants: Of each parent. There are N / `variants` parents.
        fresh_share: The share of a set that is drawn afresh, in place of variants.
    """

    presets: ClassVar = pinned("eva", {"paper": {}})
    transient = ("score",)

    score: ScoreFunction | Literal["range", "over-mean", "over-second", "mixed"] = "range"
    plays: Annotated[int, Range(2), Smoke(2)] = 4
    variants: Annotated[Count, Smoke(2)] = 2
    fresh_share: Share = 0.386
    size = 75

    def __post_init__(self) -> None:
        super().__post_init__()
        size, variants = self.size, self.variants
        require(size >= variants, f"size must be at least {variants}, not {size}")

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return score_requirements(cls, settings, _SCORES | {"mixed": parts.learnability})

    def update(self, episode: Episode) -> None:
        outcome: Any = episode  # The named scores need only a number, which is cheaper to store.
        if self.score == "mixed":
            outcome = succeeded(episode, self.knowledge)
        elif not callable(self.score):
            outcome = return_of(episode)
        self.survey.record(episode.task, outcome)

    def _score(self, outcomes: list[Any]) -> float:
        if callable(self.score):
            return parts.score_visit(self.score, outcomes, self.knowledge)
        return _SCORES[self.score](outcomes)

    def evolve(self, tasks: list[Task], outcomes: list[list[Any]]) -> list[Task]:
        scores = np.array([self._score(each) if len(each) > 1 else np.nan for each in outcomes])
        weights = np.nan_to_num(scores - np.nanmin(scores))
        parents = parts.choose_distinct(weights, self.size // self.variants, self.rng)
        shuffled = self.rng.permutation(parents.repeat(self.variants))
        kept = shuffled[: round((1 - self.fresh_share) * self.size)]
        self.log(score=np.nanmean(scores))
        return [self.space.mutate(tasks[parent], self.rng) for parent in kept]
