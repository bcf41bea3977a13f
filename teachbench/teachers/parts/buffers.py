"""The buffer of Prioritized Level Replay."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from teachbench.declare import Count, Positive, Share
from teachbench.errors import require
from teachbench.settings import convert
from teachbench.state import Stateful, record
from teachbench.tasks import Task
from teachbench.teachers.parts.selection import choose_proportionally

_REMEMBERED = 512


@record("level")
@dataclass
class Level:
    """A task, and what the scores remember of it.

    Args:
        task: The level itself.
        best_return: The highest return so far, in the critic's units. `maxmc` keeps it.
        solved: Whether any attempt has succeeded. `mna` keeps it.
    """

    task: Task
    best_return: float = -math.inf
    solved: bool = False


class LevelBuffer(Stateful):
    """Scored levels, drawn by P = (1 - staleness)·P_rank + staleness·P_age.

    `levels` lists the n levels held. Their scores are `scores[:n]`, of an array of shape
    (capacity,), and `times[:n]` says when each was last drawn or added.

    Args:
        capacity: The most levels held.
        temperature: P_rank is in proportion to rank^(−1/`temperature`).
        staleness: The weight of P_age, which is in proportion to the time since the last draw.
    """

    state_fields = "staleness rank_weights levels seeds scores times clock evicted"

    def __init__(self, capacity: int, temperature: float = 0.3, staleness: float = 0.3) -> None:
        capacity = convert(capacity, Count, "capacity")
        temperature = convert(temperature, Positive, "temperature")
        self.staleness = convert(staleness, Share, "staleness")
        self.rank_weights = np.arange(1.0, capacity + 1) ** (-1 / temperature)
        self.levels: list[Level] = []
        self.seeds = np.zeros(capacity, np.int64)
        self.scores = np.zeros(capacity)
        self.times = np.zeros(capacity, np.int64)
        self.clock = 0
        self.evicted: dict[Task, Level] = {}
        """The latest evictions. A level just drawn has the least P, so may be evicted in play."""

    def __len__(self) -> int:
        return len(self.levels)

    def probabilities(self) -> np.ndarray:
        """Return each level's probability of being drawn next, of shape (n,)."""
        return self._with_age(self._by_rank())

    def draw(self, rng: np.random.Generator) -> Task:
        """Draw a level, and reset its age."""
        return self.draw_batch(1, rng)[0]

    def draw_batch(self, count: int, rng: np.random.Generator) -> list[Task]:
        """Draw what `count` calls of `draw` would, but sort only once. Levels may repeat."""
        require(self.levels, "the buffer is empty: offer or probe some levels before drawing")
        by_rank, tasks = self._by_rank(), []
        for _ in range(count):
            place = choose_proportionally(self._with_age(by_rank), rng)
            self.clock += 1
            self.times[place] = self.clock
            tasks.append(self.levels[place].task)
        return tasks

    def level_of(self, task: Task) -> Level:
        """Return the task's entry: the one held, one lately evicted, or a new one."""
        place = self._find(task)
        return self.evicted.get(task, Level(task)) if place is None else self.levels[place]

    def offer(self, level: Task | Level, score: float) -> None:
        """Rescore a level, or add it. If full, it replaces the least likely if it scores higher."""
        require(math.isfinite(score), f"a level's score must be finite, not {score}")
        level = level if isinstance(level, Level) else self.level_of(level)
        place = self._find(level.task)
        if place is None:
            self.clock += 1
            if len(self) < len(self.scores):
                place = len(self)
                self.levels.append(level)
            else:
                place = int(self.probabilities().argmin())
                if score <= self.scores[place]:
                    return
                self._remember(self.levels[place])
            self.evicted.pop(level.task, None)
            self.seeds[place], self.times[place] = level.task.seed, self.clock
        self.levels[place], self.scores[place] = level, score

    def offer_batch(self, levels: Sequence[Task | Level], scores: Sequence[float]) -> None:
        """Offer k levels in order, with their scores, of shape (k,)."""
        require(len(levels) == len(scores), f"{len(levels)} levels have {len(scores)} scores")
        for level, score in zip(levels, scores, strict=True):
            self.offer(level, score)

    def add_to_scores(self, tasks: Iterable[Task], gain: float) -> None:
        """Add `gain` to the score of each of these tasks that is held."""
        for task in tasks:
            if (place := self._find(task)) is not None:
                self.scores[place] += gain

    def _by_rank(self) -> np.ndarray:
        by_rank = np.empty(size := len(self))
        by_rank[(-self.scores[:size]).argsort(kind="stable")] = self.rank_weights[:size]
        return (1 - self.staleness) / by_rank.sum() * by_rank

    def _with_age(self, by_rank: np.ndarray) -> np.ndarray:
        ages = self.clock - self.times[: len(self)]
        by_age = ages / total if (total := ages.sum()) else 1 / len(self)
        return by_rank + self.staleness * by_age

    def _remember(self, level: Level) -> None:
        self.evicted[level.task] = level
        if len(self.evicted) > _REMEMBERED:
            del self.evicted[next(iter(self.evicted))]

    def _find(self, task: Task) -> int | None:
        for place in (self.seeds[: len(self)] == task.seed).nonzero()[0].tolist():
            if self.levels[place].task is task or self.levels[place].task == task:
                return place
        return None
