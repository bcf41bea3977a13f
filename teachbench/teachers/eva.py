"""Evolving Alignment via Asymmetric Self-Play (Ye et al., 2024; arXiv 2411.00062)."""

from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any, Literal

import numpy as np

from teachbench.tasks import Episode, Task, TaskSpace
from teachbench.teachers.common.evolving import EvolvingTeacher
from teachbench.teachers.common.outcomes import return_of, succeeded
from teachbench.teachers.common.ranges import require_at_least, require_share

_SCORES: dict[str, Callable[[list[float]], float]] = {
    "range": lambda returns: max(returns) - min(returns),
    "over-mean": lambda returns: fmean([max(returns) - each for each in returns]),
    "over-second": lambda returns: max(returns) - sorted(returns)[-2],
    "mixed": lambda successes: fmean(successes) * (1 - fmean(successes)),
}


class Eva(EvolvingTeacher):
    """Trains on a set of tasks, and then on variants of those whose returns differed most.

    Args:
        score: What makes a task a parent. `range`: its highest return less its lowest.
            `over-mean`: less its mean. `over-second`: less its second highest. `mixed`: p(1 − p)
            for a success rate p, after DreamGym.
        size: N, the tasks in a set.
        plays: How many times each is played, with one seed.
        variants: Of each parent. There are N / `variants` parents.
        fresh_share: The share of a set that is drawn afresh, in place of variants.
    """

    state_fields = "score variants fresh_share"

    def __init__(
        self,
        space: TaskSpace,
        seed: int = 0,
        *,
        score: Literal["range", "over-mean", "over-second", "mixed"] = "range",
        size: int = 128,
        plays: int = 6,
        variants: int = 4,
        fresh_share: float = 0.2,
    ) -> None:
        super().__init__(space, seed, size, plays)
        require_at_least(2, plays=plays)
        require_at_least(1, variants=variants)
        require_at_least(variants, size=size)
        require_share(fresh_share=fresh_share)
        self.score, self.variants, self.fresh_share = score, variants, fresh_share

    @classmethod
    def requirements(cls, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return ("success_threshold",) if settings.get("score") == "mixed" else ()

    def update(self, episode: Episode) -> None:
        is_mixed = self.score == "mixed"
        outcome = succeeded(episode, self.knowledge) if is_mixed else return_of(episode)
        self.survey.record(episode.task, outcome)

    def evolve(self, tasks: list[Task], outcomes: list[list[float]]) -> list[Task]:
        score = _SCORES[self.score]
        scores = np.array([score(each) if len(each) > 1 else np.nan for each in outcomes])
        weights = np.nan_to_num(scores - np.nanmin(scores))
        parents = _draw_distinct(weights, self.size // self.variants, self.rng)
        litter = self.rng.permutation(parents.repeat(self.variants))
        kept = litter[: round((1 - self.fresh_share) * self.size)]
        self.log(score=np.nanmean(scores))
        return [self.space.mutate(tasks[parent], self.rng) for parent in kept]


def _draw_distinct(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """In proportion and without replacement. Where too few have weight, the rest uniformly."""
    # A race: each waits for an exponential time whose rate is its weight, and the first win.
    waits = rng.exponential(size=len(weights))
    return np.lexsort((waits / np.where(weights > 0, weights, 1), weights == 0))[:count]
