"""Batches of distinct tasks, and groups of attempts at one."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.knowledge import Knowledge
from teachbench.pools import PoolSpace
from teachbench.scales import label, scales_of
from teachbench.tasks import Episode, Task, TaskSpace, params_key
from teachbench.teachers.common.outcomes import judge

_TRIES_PER_TASK = 30
_WIDENINGS = 100
_MISSES_WHEN_SPENT = 32


def _key(task: Task) -> Hashable:
    """Equal for tasks with the same values, whatever their coordinates and seeds."""
    if scales_of(task.names):
        return tuple(label(task[name]) for name in task.names)
    return params_key(task.params)


class Taken:
    """What a batch holds so far. Once it has all that the space has, tasks may come again."""

    def __init__(self, space: TaskSpace, rng: np.random.Generator) -> None:
        self.space, self.rng = space, rng
        self.keys: set[Hashable] = set()
        self.misses: Counter[Hashable] = Counter()
        """For each source of tasks, how many searches in a row have found nothing new."""

    def __contains__(self, task: Task) -> bool:
        return _key(task) in self.keys

    def add(self, task: Task) -> Task:
        self.keys.add(_key(task))
        if isinstance(self.space, PoolSpace) and len(self.keys) >= len(self.space):
            self.keys.clear()
        return task

    def seek(self, draw: Callable[[], Task], tries: int, source: Hashable = None) -> Task:
        """Return the first new draw, or else the last. A source that seems spent gets one try."""
        for _ in range(1 if self.misses[source] >= _MISSES_WHEN_SPENT else tries):
            if (task := draw()) not in self:
                self.misses[source] = 0
                return task
        self.misses[source] += 1
        return task

    def other(self) -> Task:
        """A draw from the rest of the space."""
        if found := next((task for task in self._draws() if task not in self), None):
            return found
        self.keys.clear()
        return self.space.sample(self.rng)

    def near(self, task: Task) -> Task:
        """A new task of a box, sought ever farther from this one."""
        for step in range(1, _WIDENINGS):
            way = self.space.sample(self.rng).params - task.params
            found = self.space.task(task.params + way * (step * step / _WIDENINGS**2), self.rng)
            if found not in self:
                return found
        return self.other()

    def _draws(self) -> Iterator[Task]:
        space, rng = self.space, self.rng
        for _ in range(_TRIES_PER_TASK * (len(self.keys) + 1)):
            yield space.sample(rng)
        if isinstance(space, PoolSpace):
            yield from (space.task(space.items[at], rng) for at in rng.permutation(len(space)))


def _column(values: Any, name: str) -> np.ndarray:
    """Return a number for each attempt, with NaN for None and pandas' NA."""
    try:
        listed = values.tolist() if hasattr(values, "tolist") else values
        if isinstance(listed, list):
            listed = [None if type(each).__name__ == "NAType" else each for each in listed]
        column = np.array(listed, float)
    except TypeError, ValueError:
        column = np.empty(0)
    is_sound = column.ndim == 1 and column.size and not np.isinf(column).any()
    require(is_sound, f"{name} must be a list of finite numbers, one for each attempt")
    return column


def _where_scored(values: Any, name: str, is_scored: np.ndarray) -> list[float]:
    column, count = _column(values, name), len(is_scored)
    require(len(column) == count, f"there are {count} rewards, but {len(column)} {name}")
    is_sound = not np.isnan(column[is_scored]).any()
    require(is_sound, f"{name} must be a list of finite numbers, one for each attempt")
    return column[is_scored].tolist()


def read_group(
    task: Task,
    rewards: Sequence[float | None],
    successes: Sequence[bool] | None,
    lengths: Sequence[int] | None,
    knowledge: Knowledge,
) -> list[Episode]:
    """Return an episode for each attempt that has a reward."""
    column = _column(rewards, "rewards")
    is_scored = ~np.isnan(column)
    returns = column[is_scored].tolist()
    count = len(returns)
    verdicts: Sequence[bool | None] = [judge(each, task, knowledge) for each in returns]
    if successes is not None:
        verdicts = list(map(bool, _where_scored(successes, "successes", is_scored)))
    elif None in verdicts:  # The scale is unknown, so a 0 or a 1 among them says nothing either.
        verdicts = [None] * count
    steps = [1] * count if lengths is None else _where_scored(lengths, "lengths", is_scored)
    return [
        Episode(task=task, total_reward=reward, length=int(length), success=success)
        for reward, success, length in zip(returns, verdicts, steps, strict=True)
    ]
