"""A finite pool of tasks, and the scales of difficulty that an expert may know."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.scales import label, scales_of
from teachbench.tasks import (
    BoxSpace,
    Point,
    Task,
    TaskSpace,
    draw_seed,
    params_key,
    read_values,
    read_vector,
)

Difficulty = Callable[[Task], float]


def _in_order(values: Any, name: str) -> list[Any]:
    is_ordered = isinstance(values, Iterable) and not isinstance(values, str | Set | Mapping)
    require(is_ordered, f"a pool's {name} must be a list, not a {type(values).__name__}")
    return list(values)


def _table(values: Any, name: str, rows: int) -> np.ndarray:
    try:
        table = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        table = np.full(rows, np.nan)
    require(len(table) == rows, f"the pool has {rows} items, but {name} for {len(table)}")
    require(table.size and np.isfinite(table).all(), f"a pool's {name} must be finite numbers")
    return table.reshape(rows, -1)


class PoolSpace(TaskSpace):
    """Distinct items of any kind, such as level files or problem ids. `Task.params` is the item.

    Where the items are dicts, `task["size"]` gives an entry.

    Args:
        items: The items, in order.
        difficulties: A number for each item. They are expert knowledge.
        features: A row of numbers for each item.
        groups: A name for each item.
        within: A space of which the items are parameters, and which makes their tasks. In a
            box, an array is a point like `task.params`, and any other item holds real values.
    """

    def __init__(
        self,
        items: Iterable[Any],
        *,
        difficulties: Any = None,
        features: Any = None,
        groups: Iterable[Any] | None = None,
        within: TaskSpace | None = None,
    ) -> None:
        self.items, self.within = _in_order(items, "items"), within
        if isinstance(within, BoxSpace):
            self.items = [
                item if isinstance(item, np.ndarray) else read_values(item, within.names)
                for item in self.items
            ]
        if within:
            rng = np.random.default_rng(0)
            self.items = [within.task(item, rng).params for item in self.items]
        require(self.items, "a pool needs at least one item")
        self._places: dict[Any, int] = {}
        for place, item in enumerate(self.items):
            if (first := self._places.setdefault(params_key(item), place)) != place:
                twice = f"items {first + 1} and {place + 1} are the same"
                is_grid = getattr(item, "ndim", 0) > 1  # A level's codes would say nothing.
                require(False, twice if is_grid else f"{twice}: {label(item)[:60]}")
        size = len(self.items)
        self.features = None if features is None else _table(features, "features", size)
        self.difficulties = None
        if difficulties is not None:
            self.difficulties = _table(difficulties, "difficulties", size).ravel()
            require(len(self.difficulties) == size, "an item's difficulty is a single number")
        self.groups = None if groups is None else list(map(str, _in_order(groups, "groups")))
        named = size if self.groups is None else len(self.groups)
        require(named == size, f"the pool has {size} items, but groups for {named}")

    def __len__(self) -> int:
        return len(self.items)

    def index(self, task: Task) -> int | None:
        """The place of the task's item, or None if it is not in the pool.

        Args:
            task: Any task.
        """
        return self._places.get(params_key(task.params))

    def sample(self, rng: np.random.Generator) -> Task:
        return self.task(self.items[rng.integers(len(self.items))], rng)

    def task(self, params: Any, rng: np.random.Generator, tag: Any = None) -> Task:
        """The task of this item. It may be one from outside the pool, as a test task is."""
        if self.within:
            return self.within.task(params, rng, tag)
        return Task(params, draw_seed(rng), tag)

    def contains(self, task: Task) -> bool:
        return self.index(task) is not None

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        """The nearest in features of 16 random items. Without features, any item."""
        place, others = self.index(task), rng.integers(len(self.items), size=16)
        if self.features is None or place is None:
            return self.task(self.items[others[0]], rng)
        distances = np.square(self.features[others] - self.features[place]).sum(axis=1)
        return self.task(self.items[others[distances.argmin()]], rng)

    def difficulty(self, task: Task) -> float:
        """The difficulty of the task's item, or NaN if it has none.

        Args:
            task: Any task.
        """
        place = self.index(task)
        if self.difficulties is None or place is None:
            return math.nan
        return float(self.difficulties[place])

    def unrated(self) -> "PoolSpace":
        """The pool without its difficulties, which are expert knowledge."""
        pool = copy.copy(self)
        pool.difficulties = None
        return pool

    def columns(self, task: Task) -> dict[str, float | str]:
        row: dict[str, float | str]
        row = self.within.columns(task) if self.within else {"item": label(task.params)}
        place = self.index(task)
        row["index"] = math.nan if place is None else place
        if self.difficulties is not None:
            row["difficulty"] = self.difficulty(task)
        if self.groups:
            row["group"] = "" if place is None else label(self.groups[place])
        return row

    @cached_property
    def digest(self) -> str:
        """A hash of the content."""
        tables = [
            None if each is None else each.tolist() for each in (self.difficulties, self.features)
        ]
        content = list(self._places), tables, self.groups
        return hashlib.sha256(repr(content).encode()).hexdigest()[:10]

    def describe(self) -> dict[str, Any]:
        within = self.within.describe() if self.within else None
        return {"kind": "pool", "size": len(self.items), "within": within}

    def __repr__(self) -> str:
        return f"PoolSpace({len(self.items):,} items)"


def read_test_task(space: TaskSpace, value: Any, seed: int) -> Task:
    """Test tasks may lie outside the training box, so they are not clipped to it."""
    box = space.within if isinstance(space, PoolSpace) else space
    if isinstance(box, BoxSpace) and (box is space or scales_of(box.names)):
        given = value if isinstance(value, Task) else Task(value, seed)
        params = Point(given.params) if scales_of(given.names) else given.params
        return Task(read_values(params, box.names), given.seed, given.tag, box.names)
    return value if isinstance(value, Task) else space.task(value, np.random.default_rng(seed))


def read_test_tasks(space: TaskSpace, values: Any, name: str, first_seed: int = 0) -> list[Task]:
    require(isinstance(values, Iterable), f"{name} is a list of tasks or their parameters")
    tasks = [read_test_task(space, value, seed) for seed, value in enumerate(values, first_seed)]
    require(tasks, f"{name} is empty")
    return tasks


@dataclass(frozen=True)
class _Distance:
    """From an easy task, with each parameter as a share of its range."""

    space: BoxSpace
    easy: tuple[float, ...]

    def __call__(self, task: Task) -> float:
        free = self.space.widths > 0
        return math.hypot(*(task.params - self.easy)[free] / self.space.widths[free])


def difficulty_scale(space: TaskSpace, easy_start: Sequence[float] | None) -> Difficulty | None:
    """A pool's difficulties, a space's own `difficulty`, or the distance from the easy start."""
    if isinstance(space, PoolSpace) and space.difficulties is None:
        return difficulty_scale(space.within, easy_start) if space.within else None
    if isinstance(space, BoxSpace) and easy_start is not None:
        return _Distance(space, tuple(read_vector(easy_start, space.names).tolist()))
    return getattr(space, "difficulty", None)
