"""The shared vocabulary: tasks, episodes and task spaces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from teachbench.errors import InputError, match_name, require
from teachbench.scales import Scale, ScaledNames, cell, scales_of, to_coordinate, to_value

DISCOUNT = 0.99
"""The discount per step in `Episode.discounted_return`. The first step is not discounted."""


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def params_key(params: Any) -> Hashable:
    """Return a hashable key that is equal for equal parameters of any type."""
    if isinstance(params, np.ndarray) and not params.dtype.hasobject:
        return params.shape, params.tobytes()
    if isinstance(params, list | tuple | np.ndarray):
        return tuple(map(params_key, params))
    if isinstance(params, Mapping):
        return frozenset((name, params_key(item)) for name, item in params.items())
    try:
        hash(params)  # A frozen dataclass claims to be hashable even if it holds a list.
    except TypeError:
        return repr(params)
    return params


@dataclass(frozen=True, eq=False)
class Task:
    """The problem that one episode poses. Equal tasks play out identically."""

    params: Any
    """A point of a box, a grid or an item of a pool."""
    seed: int = 0
    """Fixes everything random in the task."""
    tag: Any = None
    """A label for the teacher's own use. It comes back with the episode, unread."""
    names: tuple[str, ...] = field(default=(), repr=False)
    """The names of a vector's parameters, so that `task["height"]` gives one."""
    start: float = field(default=0.0, kw_only=True)
    """The share of the way to the goal at which the student starts."""
    guided_steps: int = field(default=0, kw_only=True)
    """The number of steps that a guide plays before the student takes over."""
    step_limit: int | None = field(default=None, kw_only=True)
    """The length, a guide's steps included, at which a training episode is truncated."""
    assistance: float = field(default=0.0, kw_only=True)
    """The strength, from 0 to 1, of the forces that hold a walker's hull up and upright."""
    row: Mapping[str, Any] | None = field(default=None, kw_only=True, repr=False)
    """The whole row of the table that a pool's item came from."""

    def __getitem__(self, name: str) -> Any:
        """Return a parameter's real value, an entry of a dict item, or a column of its row."""
        is_dict = isinstance(self.params, Mapping)
        if name not in (known := self.params if is_dict else self.names):
            row = self.row or {}
            if name in row:
                return row[name]
            raise KeyError(f"this task has no parameter {name!r}; it has {[*known, *row]}")
        if is_dict:
            return self.params[name]
        return to_value(self.names, name, self.params[self.names.index(name)])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Task):
            return NotImplemented
        ours, theirs = (
            (task.seed, task.start, task.guided_steps, task.step_limit, task.assistance)
            for task in (self, other)
        )
        if isinstance(self.params, np.ndarray) or isinstance(other.params, np.ndarray):
            return ours == theirs and np.array_equal(self.params, other.params)
        return ours == theirs and params_key(self.params) == params_key(other.params)

    def __hash__(self) -> int:
        return hash(self.seed)


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimates:
    """The critic's estimates for each decision of an episode, in the student's reward units."""

    values: np.ndarray
    """Shape (decisions + 1,). The last is the final state's value: 0 if it is terminal."""
    rewards: np.ndarray
    """Shape (decisions,): the rewards after the student's scaling."""
    gamma: float
    """The student's discount per decision."""
    gae_lambda: float
    """The student's λ of generalised advantage estimation."""

    @property
    def errors(self) -> np.ndarray:
        """Temporal-difference errors."""
        return self.rewards + self.gamma * self.values[1:] - self.values[:-1]

    @property
    def advantages(self) -> np.ndarray:
        """Generalised advantage estimates, not standardised."""
        decay = self.gamma * self.gae_lambda
        backwards = accumulate(self.errors[::-1].tolist(), lambda later, now: now + decay * later)
        return np.array(list(backwards))[::-1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Episode:
    """What a teacher is told about a task that was played. Rewards are the environment's own."""

    task: Task
    """The task object that the teacher issued."""
    total_reward: float
    """The undiscounted return."""
    length: int
    """The number of environment steps."""
    success: bool | None = None
    """Whether it succeeded. None if there is no rule, or the knowledge level withholds it."""
    discounted_return: float | None = None
    """The return, discounted by 0.99 a step."""
    first_observation: np.ndarray | None = None
    """What the student saw at the start, where that is an array."""
    estimates: Estimates | None = None
    """Given to teachers that require "values"."""
    observations: np.ndarray | None = None
    """Given to teachers that require "trajectories": one before each decision, and the last.

    One that uses "observations" gets them too, if they are vectors of whole numbers.
    """
    actions: np.ndarray | None = None
    """Given with "trajectories": one for each decision, as the student chose it."""
    positions: np.ndarray | None = None
    """Given to teachers that require "positions": one before each step, and the last.

    Each is a share of the way to the goal, as `Task.start` is.
    """
    fell: bool | None = None
    """Given with `positions`: whether it ended short of the goal, and not for lack of time."""
    cells: np.ndarray | None = None
    """Given to teachers that require "cells": x, y and heading before each decision, and the last.

    A last step into lava is omitted.
    """


def read_vector(value: Any, names: Sequence[str]) -> np.ndarray:
    """Convert a list of coordinates, or a dict of real values, to a point of a box."""
    if isinstance(value, Mapping):
        given = {match_name("task parameter", key, names): item for key, item in value.items()}
        missing = [name for name in names if name not in given]
        require(not missing, f"the task lacks {', '.join(missing)}")
        value = [to_coordinate(names, name, given[name]) for name in names]
    try:
        vector = np.array(value, dtype=float, ndmin=1)
    except TypeError, ValueError:
        vector = np.empty(0)
    if vector.shape != (len(names),) or not np.isfinite(vector).all():
        shown = " ".join(repr(value).split())[:80]
        wanted = f"{len(names)} finite numbers ({', '.join(names)})"
        wanted += ", or a dict of their real values" if scales_of(names) else ""
        raise InputError(f"a task is {wanted}, not {shown}")
    return vector


class Point(tuple[float, ...]):
    """A tuple of box coordinates, for places where a plain tuple means real values."""


def read_values(value: Any, names: Sequence[str]) -> np.ndarray:
    """Convert real values, given in order or by name, to a point of a box."""
    if scales_of(names) and not isinstance(value, Mapping | Point):
        listed = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
        wanted = f"{len(names)} values ({', '.join(names)})"
        require(len(listed) == len(names), f"a task is {wanted}, not {len(listed)}")
        value = dict(zip(names, listed, strict=True))
    return read_vector(value, names)


class TaskSpace(ABC):
    """The tasks that a teacher chooses from."""

    read_file: Callable[[Path], Any] | None = None
    """A function that reads a task's parameters from a file, for pools whose items are files."""

    @abstractmethod
    def sample(self, rng: np.random.Generator) -> Task:
        """Draw a task from the space's own distribution, with a fresh seed.

        Args:
            rng: Draws the seed, and whatever else is random.
        """

    @abstractmethod
    def task(self, params: Any, rng: np.random.Generator, tag: Any = None) -> Task:
        """Make the task with these parameters and a fresh seed.

        Args:
            params: The task's parameters.
            rng: Draws the seed.
            tag: The teacher's own mark, which comes back with the episode.
        """

    @abstractmethod
    def contains(self, task: Task) -> bool:
        """Return whether the task is in the space, as `task in space` does.

        Args:
            task: Any task.
        """

    @abstractmethod
    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        """Return a task near this one, with a fresh seed.

        Args:
            task: The parent.
            rng: Draws the seed, and whatever else is random.
        """

    @abstractmethod
    def columns(self, task: Task) -> dict[str, float | str]:
        """Return the task's parameters as a row of a results table.

        Args:
            task: A task of this space.
        """

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Describe the space as JSON data, with a "kind"."""

    def __contains__(self, task: Task) -> bool:
        return self.contains(task)


class BoxSpace(TaskSpace):
    """Named parameters, each between two bounds, which may be equal.

    Teachers see a box from `low` to `high`, and `task.params` is a point of it. `task[name]` is the
    real value. The two differ only for an `Integer`, a `LogUniform` or a `Choice`.

    Args:
        bounds: For each name a low and a high, such as `{"height": (0, 3)}`, or one of those three.
    """

    def __init__(self, bounds: Mapping[str, Sequence[float] | Scale]) -> None:
        require(
            isinstance(bounds, Mapping) and bounds,
            "a BoxSpace takes a dict of bounds, such as {'height': (0, 3)}",
        )
        pairs = []
        for name, pair in bounds.items():
            try:
                ends = pair._bounds() if isinstance(pair, Scale) else pair
                low, high = read_vector(ends, ("low", "high"))
            except InputError:
                wanted = "two finite numbers, or an Integer, a LogUniform or a Choice"
                raise InputError(f"bounds of {name!r} must be {wanted}") from None
            require(low <= high, f"bounds of {name!r} are reversed: {low:g} is above {high:g}")
            pairs.append((low, high))
        scales = {str(name): each for name, each in bounds.items() if isinstance(each, Scale)}
        self.names = ScaledNames.of(map(str, bounds), scales)
        self.low, self.high = np.array(pairs).T.copy()

    @property
    def dims(self) -> int:
        return len(self.names)

    @property
    def widths(self) -> np.ndarray:
        return self.high - self.low

    def sample(self, rng: np.random.Generator) -> Task:
        return self.task(self._uniform(rng), rng)

    def _uniform(self, rng: np.random.Generator, *count: int) -> np.ndarray:
        """Draw one point, or (count, dims) of them."""
        return self.low + self.widths * rng.random((*count, self.dims))

    def task(self, params: Any, rng: np.random.Generator, tag: Any = None) -> Task:
        """Make the task with these parameters, clipped to the box, and a fresh seed.

        Args:
            params: A point of the box, or a dict of real values.
            rng: Draws the seed.
            tag: The teacher's own mark, which comes back with the episode.
        """
        vector = np.minimum(np.maximum(read_vector(params, self.names), self.low), self.high)
        vector.flags.writeable = False  # The task that comes back must be the one that went out.
        return Task(vector, draw_seed(rng), tag, self.names)

    def contains(self, task: Task) -> bool:
        params = np.asarray(task.params)
        if params.shape != self.low.shape or params.dtype.kind not in "fiu":
            return False
        return bool(((self.low <= params) & (params <= self.high)).all())

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        """Make ACCEL's three edits: each moves one parameter by -4%, 0 or 4% of its range."""
        params = np.array(task.params, dtype=float)
        for dim in rng.integers(self.dims, size=3):
            params[dim] += rng.integers(-1, 2) * 0.04 * self.widths[dim]
        return self.task(params, rng)

    def values(self, task: Task) -> dict[str, Any]:
        """Return the real value of each parameter.

        Args:
            task: A task of this space.
        """
        pairs = zip(self.names, task.params, strict=True)
        return {name: to_value(self.names, name, coordinate) for name, coordinate in pairs}

    def columns(self, task: Task) -> dict[str, float | str]:
        if scales_of(self.names):
            return {name: cell(value) for name, value in self.values(task).items()}
        return dict(zip(self.names, map(float, task.params), strict=True))

    def describe(self) -> dict[str, Any]:
        scales = {name: scale._describe() for name, scale in scales_of(self.names).items()}
        return {
            "kind": "box",
            "names": list(self.names),
            "low": self.low.tolist(),
            "high": self.high.tolist(),
            **({"scales": scales} if scales else {}),
        }

    def __repr__(self) -> str:
        pairs = zip(self.low.tolist(), self.high.tolist(), strict=True)
        bounds = {**dict(zip(self.names, pairs, strict=True)), **scales_of(self.names)}
        return f"BoxSpace({bounds})"
