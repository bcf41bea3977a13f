"""ascent, teachbench's own teacher: practise where the student falls short of its own best."""

from collections import deque
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from scipy.spatial import KDTree

from teachbench.declare import Count, Limit, NonNegative, Range, Share, configurable
from teachbench.tasks import BoxSpace, Episode, Task, params_key, read_vector
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.outcomes import return_of
from teachbench.teachers.parts.selection import choose_proportionally

_UNIFORM_EPISODES = 32
_PLANS_PER_WINDOW = 8
_SMALLEST_PLAN = 16
_LEAST_RADIUS = 1e-3
_LEAST_WORTH = 1e-15  # Makes the draw uniform when no task has any promise.


def promise(best: np.ndarray, mean: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Return the gap between the best and the mean of a task's returns, which lie in [0, 1].

    The second term is the variance that so few returns may hide. With one return, only it remains.
    """
    return np.maximum(best - mean, 0) + mean * (1 - mean) / count


@configurable
class Ascent(Teacher):
    """Replays and mutates recent tasks on which the student often falls short of its own best.

    Args:
        window: How many of the latest episodes it remembers.
        mutant_share: The share of tasks that are mutants of recent ones. The rest are replays.
        sharpness: The power of a task's promise in its worth.
        neighbours: In a box, how many of the nearest episodes score a task.
        candidates: In a box, how many tasks are proposed for each that is played.
        jitter: In a box, a mutation's standard deviation, as a share of each range.
    """

    state_fields = "recent planned"

    window: Annotated[int, Range(_UNIFORM_EPISODES)] = 500
    mutant_share: Share = 0.5
    sharpness: NonNegative = 3.0
    neighbours: Count = 8
    candidates: Annotated[Count, Limit(10**6)] = 4
    jitter: NonNegative = 0.2

    def __post_init__(self) -> None:
        self.recent: deque[tuple[Any, float]] = deque(maxlen=self.window)
        self.planned: list[Task] = []

    def sample(self) -> Task:
        if not self.planned:
            self.planned = self._plan()
        return self.planned.pop()

    def update(self, episode: Episode) -> None:
        params = episode.task.params
        if isinstance(self.space, BoxSpace):
            params = read_vector(params, self.space.names)
        self.recent.append((params, return_of(episode)))

    def _plan(self) -> list[Task]:
        """Choose several tasks at once, since scoring the window for each would be slow."""
        returns = np.array([outcome for _, outcome in self.recent])
        if len(returns) < _UNIFORM_EPISODES or not np.ptp(returns):
            drawn = (self.space.sample(self.rng) for _ in range(_SMALLEST_PLAN))
            return [replace(task, tag="uniform") for task in drawn]
        count = max(_SMALLEST_PLAN, len(returns) // _PLANS_PER_WINDOW)
        kinds = np.where(self.rng.random(count) < self.mutant_share, "mutant", "replay")
        plan = self._plan_points if isinstance(self.space, BoxSpace) else self._plan_items
        scaled = (returns - returns.min()) / np.ptp(returns)
        return plan(kinds, [params for params, _ in self.recent], scaled)

    def _plan_items(self, kinds: np.ndarray, params: list, returns: np.ndarray) -> list[Task]:
        """Choose tasks outside a box, scoring each by its own episodes."""
        firsts: dict[Any, int] = {}
        keys = [firsts.setdefault(params_key(each), place) for place, each in enumerate(params)]
        places, family, counts = np.unique(keys, return_inverse=True, return_counts=True)
        best = np.zeros(len(places))
        np.maximum.at(best, family, returns)
        worth = self._worth(promise(best, np.bincount(family, returns) / counts, counts))
        parents = self.rng.choice(places, len(kinds), p=worth / worth.sum())
        pairs = zip(kinds.tolist(), parents.tolist(), strict=True)
        return [self._offspring(kind, params[parent]) for kind, parent in pairs]

    def _offspring(self, kind: str, parent: Any) -> Task:
        task = self.space.task(parent, self.rng)
        return replace(self.space.mutate(task, self.rng) if kind == "mutant" else task, tag=kind)

    def _plan_points(self, kinds: np.ndarray, params: list, returns: np.ndarray) -> list[Task]:
        """Choose points of a box, scoring each by its nearest episodes, even if it is unplayed."""
        box, rng = self.space, self.rng
        played = (np.array(params) - box.low) / np.where(box.widths, box.widths, 1)
        tree, count = KDTree(played), min(self.neighbours, len(played))

        def worth_at(points: np.ndarray) -> np.ndarray:
            distances, family = tree.query(points, range(1, count + 1))
            best, mean = returns[family].max(axis=-1), returns[family].mean(axis=-1)
            return self._worth(promise(best, mean, count)) * self._room(distances[..., -1])

        worth = worth_at(played)
        points = rng.choice(played, (len(kinds), self.candidates), p=worth / worth.sum())
        mutants = kinds == "mutant"
        points[mutants] = rng.normal(points[mutants], self.jitter).clip(0, 1)
        points *= box.widths > 0
        return [
            box.task(box.low + box.widths * among[choose_proportionally(weights, rng)], rng, kind)
            for kind, among, weights in zip(kinds.tolist(), points, worth_at(points), strict=True)
        ]

    def _worth(self, promises: np.ndarray) -> np.ndarray:
        return (promises / (promises.max() or 1)) ** self.sharpness + _LEAST_WORTH

    def _room(self, radii: np.ndarray) -> np.ndarray:
        """Return an inverse-density weight, so that often sampled regions are not favoured."""
        return (radii + _LEAST_RADIUS) ** 2
