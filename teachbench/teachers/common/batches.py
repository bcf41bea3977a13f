"""Batches of distinct tasks, and groups of attempts at one."""

from collections.abc import Hashable, Iterator, Sequence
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

    def __contains__(self, task: Task) -> bool:
        return _key(task) in self.keys

    def add(self, task: Task) -> Task:
        self.keys.add(_key(task))
        if isinstance(self.space, PoolSpace) and len(self.keys) >= len(self.space):
            self.keys.clear()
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


def _column(values: Any, name: str, count: int | None = None) -> list[float]:
    try:
        column = np.array(values.tolist() if hasattr(values, "tolist") else values, float)
    except (TypeError, ValueError):
        column = np.empty(0)
    is_sound = column.ndim == 1 and column.size and np.isfinite(column).all()
    require(is_sound, f"{name} must be a list of finite numbers, one for each attempt")
    require(count in (None, len(column)), f"there are {count} rewards, but {len(column)} {name}")
    return column.tolist()


def read_group(
    task: Task,
    rewards: Sequence[float],
    successes: Sequence[bool] | None,
    lengths: Sequence[int] | None,
    knowledge: Knowledge,
) -> list[Episode]:
    require(isinstance(task, Task), f"give update_group the Task that was issued, not {task!r}")
    returns = _column(rewards, "rewards")
    count = len(returns)
    verdicts: Sequence[bool | None] = [judge(each, task, knowledge) for each in returns]
    if successes is not None:
        verdicts = list(map(bool, _column(successes, "successes", count)))
    elif None in verdicts:  # The scale is unknown, so a 0 or a 1 among them says nothing either.
        verdicts = [None] * count
    steps = [1] * count if lengths is None else _column(lengths, "lengths", count)
    return [
        Episode(task=task, total_reward=reward, length=int(length), success=success)
        for reward, success, length in zip(returns, verdicts, steps, strict=True)
    ]
