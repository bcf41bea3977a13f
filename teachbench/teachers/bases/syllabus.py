"""A table of lessons, as an expert writes it."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from teachbench.errors import InputError, located, match_name, require
from teachbench.pools import PoolSpace
from teachbench.scales import Choice, Integer, scales_of, to_coordinate
from teachbench.tasks import BoxSpace, Task, TaskSpace, params_key, read_vector

_RULES = ("threshold", "pass_rate", "until")


def _listed(wanted: Any) -> list[Any]:
    return list(wanted) if isinstance(wanted, list | tuple | range) else [wanted]


def _is_range(wanted: list[Any]) -> bool:
    is_number = [isinstance(each, Real) and not isinstance(each, bool) for each in wanted]
    return is_number == [True, True]


def _spans(box: BoxSpace, name: str, wanted: list[Any]) -> list[tuple[float, float]]:
    """The stretches of the parameter's coordinate that a lesson allows, all equally likely."""
    scale, at = scales_of(box.names).get(name), box.names.index(name)
    points = [read_vector(to_coordinate(box.names, name, each), [name])[0] for each in wanted]
    is_inside = points and box.low[at] <= min(points) and max(points) <= box.high[at]
    require(is_inside, f"{name} {wanted} is not within {box!r}")
    if isinstance(scale, Choice) or len(points) != 2:
        return [(point, point) for point in points]
    require(points[0] <= points[1], f"the range of {name} is reversed: {wanted}")
    margin = 0.5 if isinstance(scale, Integer) else 0
    return [(points[0] - margin, points[1] + margin)]


def _matches(value: Any, wanted: list[Any]) -> bool:
    if _is_range(wanted):
        return isinstance(value, Real) and wanted[0] <= value <= wanted[1]
    return params_key(value) in map(params_key, wanted)


def _facts(pool: PoolSpace, place: int) -> dict[str, Any]:
    """What a lesson may ask of an item."""
    item, facts = pool.items[place], {}
    if isinstance(pool.within, BoxSpace):
        facts = pool.within.values(Task(item))
    elif isinstance(item, Mapping):
        facts = dict(item)
    row = pool.rows[place] if pool.rows else {}
    return {**row, "item": item, **({"group": pool.groups[place]} if pool.groups else {}), **facts}


class Lesson:
    """A part of a box or a pool, and what it takes to pass."""

    until: float | None = None  # The pickles of 0.2.0 lack it.

    def __init__(
        self, space: TaskSpace, row: Mapping[str, Any], facts: Sequence[Mapping[str, Any]]
    ) -> None:
        require(isinstance(row, Mapping), f"a lesson is a dict such as {{'size': 5}}, not {row!r}")
        self.space = space
        names = getattr(space, "names", None) or {str(key): 0 for each in facts for key in each}
        given = {match_name("key", key, [*_RULES, *names]): item for key, item in row.items()}
        rules = {key: given.pop(key) for key in _RULES if key in given and key not in names}
        rules = {key: item for key, item in rules.items() if item is not None}
        for key, item in rules.items():
            require(isinstance(item, Real) and math.isfinite(item), f"{key} must be a number")
        self.until = rules.pop("until", None)
        require(0 <= (self.until or 0) <= 1, "until is a share of the budget, from 0 to 1")
        require(len(rules) < 2, "give threshold or pass_rate, not both")
        self.threshold, self.pass_rate = rules.get("threshold"), rules.get("pass_rate")
        require(0 <= (self.pass_rate or 0) <= 1, "pass_rate must be from 0 to 1")
        asked = {name: _listed(item) for name, item in given.items()}
        if isinstance(space, BoxSpace):
            self.spans = [
                _spans(space, name, asked[name]) if name in asked else [(low, high)]
                for name, low, high in zip(space.names, space.low, space.high, strict=True)
            ]
            return
        self.places = [
            place
            for place, item in enumerate(facts)
            if all(name in item and _matches(item[name], wanted) for name, wanted in asked.items())
        ]
        require(self.places, f"no item of the pool has {given}")

    def draw(self, rng: np.random.Generator, tag: Any) -> Task:
        if isinstance(self.space, PoolSpace):
            place = self.places[rng.integers(len(self.places))]
            return self.space.task(self.space.items[place], rng, tag)
        spans = (each[rng.integers(len(each))] for each in self.spans)
        return self.space.task([rng.uniform(*span) for span in spans], rng, tag)


def read_lessons(space: TaskSpace, table: Any) -> list[Lesson]:
    if not isinstance(space, BoxSpace | PoolSpace):
        raise InputError(f"lessons need a BoxSpace or a PoolSpace, not a {type(space).__name__}")
    is_table = isinstance(table, list | tuple) and table
    require(is_table, 'lessons is a list of dicts, such as [{"size": 5, "threshold": 0.8}, ...]')
    facts = [_facts(space, at) for at in range(len(space))] if isinstance(space, PoolSpace) else []
    lessons = []
    for number, row in enumerate(table, 1):
        with located(f"lesson {number}"):
            lessons.append(Lesson(space, row, facts))
    ends = [lesson.until for lesson in lessons if lesson.until is not None]
    require(ends == sorted(set(ends)), f"until must rise from lesson to lesson, not go {ends}")
    return lessons
