"""The buffer of Prioritized Level Replay."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from teachbench.state import Stateful
from teachbench.tasks import Task
from teachbench.teachers.common.sampling import choose_proportionally

_REMEMBERED = 512


@dataclass
class Level:
    """A task, and what the scores remember of it."""

    task: Task
    best_return: float = -math.inf
    solved: bool = False


class LevelBuffer(Stateful):
    """Scored levels, drawn by P = (1 - staleness)·P_rank + staleness·P_age."""

    state_fields = "staleness rank_weights levels seeds scores times clock evicted"

    def __init__(self, capacity: int, temperature: float, staleness: float) -> None:
        self.staleness = staleness
        self.rank_weights = np.arange(1.0, capacity + 1) ** (-1 / temperature)
        self.levels: list[Level] = []
        self.seeds = np.zeros(capacity, np.int64)
        self.scores = np.zeros(capacity)
        self.times = np.zeros(capacity, np.int64)
        self.clock = 0
        self.evicted: dict[Task, Level] = {}
        """The latest to go. A level just drawn has the least P, so it often goes while in play."""

    def __len__(self) -> int:
        return len(self.levels)

    def probabilities(self) -> np.ndarray:
        size = len(self)
        by_rank = np.empty(size)
        by_rank[(-self.scores[:size]).argsort(kind="stable")] = self.rank_weights[:size]
        ages = self.clock - self.times[:size]
        by_age = ages / total if (total := ages.sum()) else 1 / size
        return (1 - self.staleness) / by_rank.sum() * by_rank + self.staleness * by_age

    def draw(self, rng: np.random.Generator) -> Task:
        place = choose_proportionally(self.probabilities(), rng)
        self.clock += 1
        self.times[place] = self.clock
        return self.levels[place].task

    def level_of(self, task: Task) -> Level:
        """The task's entry: in the buffer, lately evicted, or new."""
        place = self._find(task)
        return self.evicted.get(task, Level(task)) if place is None else self.levels[place]

    def offer(self, level: Level, score: float) -> None:
        """Rescore a known level. A new one takes a free place, or may take the least likely."""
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

    def add_to_scores(self, tasks: Iterable[Task], gain: float) -> None:
        """Of those tasks that are in the buffer."""
        for task in tasks:
            if (place := self._find(task)) is not None:
                self.scores[place] += gain

    def _remember(self, level: Level) -> None:
        self.evicted[level.task] = level
        if len(self.evicted) > _REMEMBERED:
            del self.evicted[next(iter(self.evicted))]

    def _find(self, task: Task) -> int | None:
        for place in (self.seeds[: len(self)] == task.seed).nonzero()[0].tolist():
            if self.levels[place].task is task or self.levels[place].task == task:
                return place
        return None
