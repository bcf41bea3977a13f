"""Passes through a pool, without replacement."""

from typing import Literal

import numpy as np

from teachbench.errors import require
from teachbench.pools import PoolSpace
from teachbench.state import Stateful
from teachbench.tasks import Task, TaskSpace
from teachbench.teachers.common.batches import Taken

Order = Literal["shuffled", "listed"]


class Passes(Stateful):
    """Issues every item of a pool once, and then begins again."""

    state_fields = "left"
    transient = ("pool", "order")

    def __init__(self, pool: TaskSpace, order: Order) -> None:
        require(isinstance(pool, PoolSpace), f"order={order} needs a pool of tasks")
        assert isinstance(pool, PoolSpace)
        self.pool, self.order = pool, order
        self.left: list[int] = []
        """The items that this pass has yet to issue. The next is last."""

    def next(self, rng: np.random.Generator, taken: Taken | None = None) -> Task:
        """Return the next task that is not `taken`. Skipped items keep their turn."""
        place = len(self.left)
        while True:
            if not place:
                place = size = len(self.pool)
                items = rng.permutation(size) if self.order == "shuffled" else np.arange(size)
                self.left[:0] = items[::-1].tolist()
            place -= 1
            task = self.pool.task(self.pool.items[self.left[place]], rng)
            if taken is None or task not in taken:
                del self.left[place]
                return task
