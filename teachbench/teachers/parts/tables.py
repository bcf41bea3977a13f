"""Any task space as a numbered pool, and that pool cut into arms."""

import heapq
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np

from teachbench.declare import Count
from teachbench.pools import Difficulty, PoolSpace
from teachbench.settings import convert
from teachbench.state import Stateful
from teachbench.tasks import BoxSpace, Task, TaskSpace, draw_seed

Arms = list[np.ndarray]
"""For each arm, the numbers of its items."""


class TaskTable(Stateful):
    """A fixed, numbered set of tasks, which a bandit can split into arms.

    Args:
        space: A PoolSpace gives its own items, and any other space `size` draws.
        size: The number of draws.
        rng: Gives the seed of the draws, which is all that is stored of them.
    """

    state_fields = "seed size"
    transient = ("space", "items", "features")

    def __init__(self, space: TaskSpace, size: int, rng: np.random.Generator) -> None:
        self.space, self.seed = space, draw_seed(rng)
        self.size = len(space) if isinstance(space, PoolSpace) else convert(size, Count, "size")

    def set_state(self, state: dict[str, Any]) -> None:
        if state["seed"] != self.seed:
            for name in ("items", "features"):
                vars(self).pop(name, None)
        super().set_state(state)

    @cached_property
    def items(self) -> Sequence[Any]:
        """The parameters of each task."""
        space, rng = self.space, np.random.default_rng(self.seed)
        if isinstance(space, PoolSpace):
            return space.items
        if type(space).sample is BoxSpace.sample and isinstance(space, BoxSpace):
            return list(space._uniform(rng, self.size))
        return [space.sample(rng).params for _ in range(self.size)]

    def task(self, item: int, rng: np.random.Generator, tag: Any = None) -> Task:
        """Make a task of an item, with a fresh seed."""
        return self.space.task(self.items[item], rng, tag)

    def draw(self, arm: np.ndarray, rng: np.random.Generator, tag: Any = None) -> Task:
        """Make a task of an item drawn uniformly from an arm."""
        return self.task(arm[rng.integers(len(arm))], rng, tag)

    @cached_property
    def features(self) -> np.ndarray:
        """Standardised features, of shape (size, d). d is 0 if nothing tells the items apart."""
        table = self._raw_features()
        table = table[:, np.ptp(table, axis=0) > 0]
        return (table - table.mean(axis=0)) / table.std(axis=0)

    def _raw_features(self) -> np.ndarray:
        space: Any = self.space
        if isinstance(space, PoolSpace):
            if space.features is not None or not space.within:
                return np.empty((self.size, 0)) if space.features is None else space.features
            space = space.within
        if isinstance(space, BoxSpace):
            return np.array(self.items)
        if hasattr(space, "features"):
            return np.array([space.features(Task(item)) for item in self.items], float)
        rows = (space.columns(Task(item)).values() for item in self.items)
        return np.array([[cell for cell in row if isinstance(cell, Real)] for row in rows], float)

    def difficulties(self, scale: Difficulty | None) -> np.ndarray | None:
        """Return (size,) difficulties by `scale`, or the pool's own. Infinity ties with the top."""
        if scale is None:
            return self.space.difficulties if isinstance(self.space, PoolSpace) else None
        names = getattr(getattr(self.space, "within", None) or self.space, "names", ())
        rows = getattr(self.space, "rows", None) or repeat(None)
        tasks = (Task(x, names=names, row=row) for x, row in zip(self.items, rows, strict=False))
        rated = np.array(list(map(scale, tasks)), float)
        possible = np.isfinite(rated)
        return np.where(possible, rated, max(rated[possible], default=0))

    def arms(self, count: int, scale: Difficulty | None = None) -> Arms:
        """Split the items into arms, each an array of item numbers.

        They are the pool's groups, or at most `count`: by difficulty, features or listed order.
        """
        count = convert(count, Count, "the number of arms")
        if groups := getattr(self.space, "groups", None):
            return by_value(np.array(groups))
        if (difficulties := self.difficulties(scale)) is not None:
            return bands(difficulties, count)
        if self.features.shape[1]:
            return cells(self.features, count)
        return bands(np.arange(self.size), count)


def by_value(values: np.ndarray) -> Arms:
    order = values.argsort(kind="stable")
    return np.split(order, np.unique(values[order], return_index=True)[1][1:])


def bands(values: np.ndarray, count: int) -> Arms:
    """Split into at most `count` even arms, lowest values first. Equal values stay together."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= count:
        return by_value(values)
    band = (counts.cumsum() - counts / 2) * count // len(values)
    return by_value(band[distinct.searchsorted(values)])


def cells(features: np.ndarray, count: int) -> Arms:
    """Halve the largest cell along its widest feature until there are `count`."""
    whole: Arms = []
    divisible = [(0, 0, np.arange(len(features)))]
    while divisible and len(whole) + len(divisible) < count:
        *_, cell = heapq.heappop(divisible)
        values = features[cell, features[cell].std(axis=0).argmax()]
        if np.ptp(values) == 0:
            whole.append(cell)
            continue
        middle = np.median(values)
        lower = values <= middle if middle < values.max() else values < middle
        for half in (cell[lower], cell[~lower]):
            heapq.heappush(divisible, (-len(half), int(half[0]), half))
    return whole + [cell for *_, cell in divisible]
