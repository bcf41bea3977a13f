"""A finite pool of tasks, and the scales of difficulty that an expert may know."""

import copy
import hashlib
import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from teachbench.errors import InputError, located, require
from teachbench.grades import is_grade, read_grades
from teachbench.scales import Integer, in_order, label, scales_of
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


def _filled(values: Any, name: str) -> list[Any]:
    """Return the values as a list, refusing NaN and pandas' NA."""
    listed = in_order(values, f"a pool's {name}")
    for place, value in enumerate(listed, 1):
        if (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType":
            raise InputError(f"a pool's {name} lack a value in place {place}; fill or drop its row")
    return listed


def _points(items: Iterable[Any], box: BoxSpace) -> list[np.ndarray]:
    is_scaled = any(not isinstance(scale, Integer) for scale in scales_of(box.names).values())
    require(
        not (is_scaled and isinstance(items, np.ndarray) and items.ndim > 1),
        "an array's rows could be real values or coordinates; "
        "give array.tolist() for real values, or list(array) for coordinates",
    )
    points = []
    for place, item in enumerate(_filled(items, "items"), 1):
        with located(f"item {place}"):
            read = read_vector if isinstance(item, np.ndarray) else read_values
            points.append(read(item, box.names))
    _check_inside(points, box)
    return points


def _check_inside(points: list[np.ndarray], box: BoxSpace) -> None:
    """Refuse a point that the box would clip by more than a rounding error."""
    table = np.reshape(points, (-1, box.dims))
    is_inside = np.isclose(table, table.clip(box.low, box.high), rtol=1e-6, atol=1e-12).all(axis=1)
    if not is_inside.all():
        values = box.values(Task(table[is_inside.argmin()]))
        raise InputError(f"{values} is outside {box!r}; widen the box that the pool is within")


def _stable_repr(key: Hashable) -> str:
    """Return `repr(key)`, with a dict's entries in an order that every process agrees on."""
    if isinstance(key, tuple):
        return f"({', '.join(map(_stable_repr, key))}{',' * (len(key) == 1)})"
    if not (isinstance(key, frozenset) and key):
        return repr(key)
    entries = list(map(_stable_repr, key))
    # Only text and None hash differently in each process. Other orders are in stored runs' names.
    is_unstable = re.search("['\"]|None", "".join(entries))
    return f"frozenset({{{', '.join(sorted(entries) if is_unstable else entries)}}})"


def _table(values: Any, name: str, rows: int) -> np.ndarray:
    try:
        table = np.array(values, dtype=float, ndmin=1)
    except TypeError, ValueError:
        table = np.full(rows, np.nan)
    require(len(table) == rows, f"the pool has {rows} items, but {name} for {len(table)}")
    require(table.size and np.isfinite(table).all(), f"a pool's {name} must be finite numbers")
    return table.reshape(rows, -1)


class PoolSpace(TaskSpace):
    """Distinct items of any kind, such as level files or problem ids. `Task.params` is the item.

    Where the items are dicts, `task["size"]` gives an entry.

    Args:
        items: The items, in order. For a DataFrame or a dataset, use `read_pool`.
        difficulties: A number for each item, or a grade such as "easy" or "Level 3". They are
            expert knowledge.
        features: A row of numbers for each item.
        groups: A name for each item.
        rows: A dict for each item, whose entries its tasks give too, as in `task["answer"]`.
        within: A space of which the items are parameters, and which makes their tasks. In a
            box, an array is a point like `task.params`, and any other item holds real values.
    """

    rows: list[Mapping[str, Any]] | None = None  # The pickles of 0.2.0 lack it.

    def __init__(
        self,
        items: Iterable[Any],
        *,
        difficulties: Any = None,
        features: Any = None,
        groups: Iterable[Any] | None = None,
        rows: Iterable[Mapping[str, Any]] | None = None,
        within: TaskSpace | None = None,
    ) -> None:
        self.within = within
        self.items: list[Any] = (
            _points(items, within) if isinstance(within, BoxSpace) else _filled(items, "items")
        )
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
            given = in_order(difficulties, "a pool's difficulties")
            is_words = all(isinstance(each, str) for each in given) and any(map(is_grade, given))
            numbers = read_grades(given) if is_words else given
            self.difficulties = _table(numbers, "difficulties", size).ravel()
            require(len(self.difficulties) == size, "an item's difficulty is a single number")
        self.groups = None if groups is None else list(map(str, _filled(groups, "groups")))
        named = size if self.groups is None else len(self.groups)
        require(named == size, f"the pool has {size} items, but groups for {named}")
        if rows is not None:
            self.rows = in_order(rows, "a pool's rows")
            is_sound = len(self.rows) == size and all(isinstance(x, Mapping) for x in self.rows)
            require(is_sound, f"rows must be a dict for each of the pool's {size} items")

    def __len__(self) -> int:
        return len(self.items)

    def index(self, task: Task) -> int | None:
        """Return the index of the task's item, or None if it is not in the pool.

        Args:
            task: Any task.
        """
        return self._places.get(params_key(task.params))

    def sample(self, rng: np.random.Generator) -> Task:
        return self.task(self.items[rng.integers(len(self.items))], rng)

    def task(self, params: Any, rng: np.random.Generator, tag: Any = None) -> Task:
        """Make the task of this item, which may be from outside the pool, as a test task is."""
        task = (
            self.within.task(params, rng, tag) if self.within else Task(params, draw_seed(rng), tag)
        )
        if self.rows and (place := self.index(task)) is not None:
            return replace(task, row=self.rows[place])
        return task

    def contains(self, task: Task) -> bool:
        return self.index(task) is not None

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        """Return the nearest in features of 16 random items, or any item without features."""
        place, others = self.index(task), rng.integers(len(self.items), size=16)
        if self.features is None or place is None:
            return self.task(self.items[others[0]], rng)
        distances = np.square(self.features[others] - self.features[place]).sum(axis=1)
        return self.task(self.items[others[distances.argmin()]], rng)

    def difficulty(self, task: Task) -> float:
        """Return the difficulty of the task's item, or NaN if it has none.

        Args:
            task: Any task.
        """
        place = self.index(task)
        if self.difficulties is None or place is None:
            return math.nan
        return float(self.difficulties[place])

    def unrated(self) -> PoolSpace:
        """Return a copy of the pool without its difficulties, which are expert knowledge."""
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
        """A hash of the content but for `rows`, which is the same in every process."""
        tables = [
            None if each is None else each.tolist() for each in (self.difficulties, self.features)
        ]
        content = f"([{', '.join(map(_stable_repr, self._places))}], {tables!r}, {self.groups!r})"
        return hashlib.sha256(content.encode()).hexdigest()[:10]

    def describe(self) -> dict[str, Any]:
        within = self.within.describe() if self.within else None
        return {"kind": "pool", "size": len(self.items), "within": within}

    def __repr__(self) -> str:
        return f"PoolSpace({len(self.items):,} items)"


def read_test_task(space: TaskSpace, value: Any, seed: int) -> Task:
    """Read a task that may lie outside the training space, and is never clipped to it."""
    box = space.within if isinstance(space, PoolSpace) else space
    if isinstance(box, BoxSpace) and (box is space or scales_of(box.names)):
        given = value if isinstance(value, Task) else Task(value, seed)
        params = Point(given.params) if scales_of(given.names) else given.params
        return Task(read_values(params, box.names), given.seed, given.tag, box.names)
    if isinstance(value, Task):
        return value
    if isinstance(box, BoxSpace):  # A pool's tasks are made by its box, which clips them.
        _check_inside([read_vector(value, box.names)], box)
    return space.task(value, np.random.default_rng(seed))


def read_test_tasks(space: TaskSpace, values: Any, name: str, first_seed: int = 0) -> list[Task]:
    numbered = enumerate(in_order(values, name), first_seed)
    with located(name):
        tasks = [read_test_task(space, value, seed) for seed, value in numbered]
    require(tasks, f"{name} is empty")
    return tasks


class HeldOut:
    """Tasks that another set must not repeat, as validation tasks must not repeat the test."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._keys = {(self._values(task), seed) for task in tasks for seed in (task.seed, None)}

    def has(self, task: Task, is_seeded: bool) -> bool:
        """Return whether a held-out task has these real values and, if `is_seeded`, this seed."""
        return (self._values(task), task.seed if is_seeded else None) in self._keys

    @staticmethod
    def _values(task: Task) -> Hashable:
        return params_key([task[name] for name in task.names] or task.params)


@dataclass(frozen=True)
class _Distance:
    """A task's distance from an easy one, with each parameter as a share of its range."""

    space: BoxSpace
    easy: tuple[float, ...]

    def __call__(self, task: Task) -> float:
        free = self.space.widths > 0
        return math.hypot(*(task.params - self.easy)[free] / self.space.widths[free])


def difficulty_scale(space: TaskSpace, easy_start: Sequence[float] | None) -> Difficulty | None:
    """Return a difficulty function: the pool's, the space's, or distance from the easy start."""
    if isinstance(space, PoolSpace) and space.difficulties is None:
        return difficulty_scale(space.within, easy_start) if space.within else None
    if isinstance(space, BoxSpace) and easy_start is not None:
        return _Distance(space, tuple(read_vector(easy_start, space.names).tolist()))
    return getattr(space, "difficulty", None)
