"""The tasks in play in a batched simulator, held as arrays or as Task objects."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.pools import PoolSpace
from teachbench.scales import Choice, scales_of
from teachbench.tasks import BoxSpace, Episode, Task
from teachbench.teachers import Teacher
from teachbench.teachers.common.issuing import next_task
from teachbench.wrappers.services import judged

Columns = dict[str, np.ndarray]


class PointSlots:
    """Slots for a teacher that takes arrays. `points` has shape (slots, dims)."""

    def __init__(self, teacher: Any, count: int) -> None:
        self.teacher = teacher
        self.points = np.zeros((count, teacher.space.dims))
        self.tags, self.seeds = np.zeros((2, count), np.int64)
        self.spare = self.points[:0], self.tags[:0]
        """The points and tags that the teacher drew ahead."""

    def assign(self, ids: np.ndarray) -> Columns:
        box, count, (points, tags) = self.teacher.space, len(ids), self.spare
        if len(tags) < count:
            drawn = self.teacher._sample_points(count - len(tags))
            points, tags = map(np.concatenate, zip(self.spare, drawn, strict=True))
        self.spare, self.tags[ids] = (points[count:], tags[count:]), tags[:count]
        self.points[ids] = points = points[:count].clip(box.low, box.high)
        self.seeds[ids] = self.teacher.rng.integers(2**31, size=count)
        return _box_columns(box, points)

    def report(
        self, ids: np.ndarray, returns: np.ndarray, lengths: np.ndarray, successes: Any
    ) -> None:
        self.teacher._update_points(self.points[ids], self.tags[ids], returns)


class TaskSlots:
    """Slots for any teacher, which gets a call of `sample` and of `update` for each episode."""

    def __init__(self, teacher: Teacher, count: int) -> None:
        self.teacher = teacher
        self.tasks: list[Any] = [None] * count
        self.seeds = np.zeros(count, np.int64)

    def assign(self, ids: np.ndarray) -> Columns:
        teacher = self.teacher
        tasks = [next_task(teacher, teacher.rng) for _ in ids]
        columns = _task_columns(teacher.space, tasks)
        for name in ("start", "assistance"):
            if name in teacher.requires:
                require(name not in columns, f"this teacher sets {name!r}: rename that parameter")
                columns[name] = np.array([getattr(task, name) for task in tasks], float)
        for slot, task in zip(ids.tolist(), tasks, strict=True):
            self.tasks[slot], self.seeds[slot] = task, task.seed
        return columns

    def report(
        self, ids: np.ndarray, returns: np.ndarray, lengths: np.ndarray, successes: Any
    ) -> None:
        verdicts = [None] * len(ids) if successes is None else successes.astype(bool).tolist()
        rows = zip(ids.tolist(), returns.tolist(), lengths.tolist(), verdicts, strict=True)
        for slot, total, length, success in rows:
            task = self.tasks[slot]
            episode = Episode(task=task, total_reward=total, length=int(length), success=success)
            self.teacher.update(judged(episode, self.teacher))


def _column(values: Sequence[Any]) -> np.ndarray:
    """Return an array of numbers if the values are all numbers, and otherwise of objects."""
    if all(issubclass(kind, Real | np.bool_) for kind in set(map(type, values))):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _entries(names: Iterable[str], dicts: Sequence[Any]) -> Columns:
    return {name: _column([each.get(name) for each in dicts]) for name in names}


def _box_columns(box: BoxSpace, points: np.ndarray) -> Columns:
    columns = dict(zip(box.names, points.T.copy(), strict=True))
    for name, scale in scales_of(box.names).items():
        # The type follows from the scale, so that it is the same whatever was drawn.
        possible = scale.options if isinstance(scale, Choice) else [scale.low]
        values = map(scale._value, columns[name].tolist())
        columns[name] = np.fromiter(values, _column(possible).dtype, len(points))
    return columns


def _task_columns(space: Any, tasks: Sequence[Task]) -> Columns:
    params = [task.params for task in tasks]
    if isinstance(space, BoxSpace):
        return _box_columns(space, np.array(params, float).reshape(-1, space.dims))
    if not isinstance(space, PoolSpace):
        return {"item": _column(params)}
    if space.within:
        columns = _task_columns(space.within, tasks)
    elif isinstance(space.items[0], Mapping):
        columns = _entries(space.items[0], params)
    else:
        columns = {"item": _column(params)}
    places: list[Any] = [space.index(task) for task in tasks]
    if space.rows:
        columns = _entries(space.rows[0], [space.rows[place] for place in places]) | columns
    return {"index": np.array(places, int)} | columns
