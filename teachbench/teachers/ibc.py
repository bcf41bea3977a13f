"""After the Implicit and Bidirectional Curriculum (Kim et al., 2023; arXiv 2305.09943)."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from teachbench.declare import Count, Limit, NonNegative, Positive, Smoke, configurable
from teachbench.errors import InputError
from teachbench.rollout.collector import DISCOUNTS
from teachbench.state import record
from teachbench.tasks import Episode, Task
from teachbench.teachers.common.base import Teacher
from teachbench.teachers.common.outcomes import succeeded
from teachbench.teachers.common.regret.designable import require_maze

_MOST_WAITING = 4096  # Far above any number of slots. It bounds the state if tasks are replayed.


@record("ibc block")
@dataclass(frozen=True)
class Block:
    """The episodes on one layout so far. It travels in the tag of the one that is in play."""

    targets: np.ndarray
    """Shape (2, targets, 2): the x and y of the target starts, and of the target goals."""
    arrivals: np.ndarray
    """A row for each cell of each kept trajectory: its episode, x, y and step of first arrival."""
    goals: tuple[np.ndarray, ...] = ()
    """The matched cells, for forward episodes and for return episodes."""
    episodes: int = 0
    is_return: bool = False


@configurable
class Ibc(Teacher):
    """Goes on from where the last episode ended, to visited cells that lie toward target goals.

    Args:
        block: The number of episodes on one layout.
        targets: The number of target pairs of start and goal on a layout.
        trajectories: How many of a layout's latest trajectories are kept.
        period: The number of episodes between two matchings of targets to trajectories.
        start_weight: The weight, in a match's cost, of the distance between the two starts.
        lipschitz: A cell first reached at step t costs (1 − 0.99^t)·D/`lipschitz`, for the largest
            target distance D.
    """

    requires = ("cells", "success_threshold")
    designs: ClassVar[bool] = True
    state_fields = "waiting"

    block: Count = 100
    targets: Annotated[Count, Limit(1000)] = 8
    trajectories: Count = 64
    period: Annotated[Count, Smoke(4)] = 20
    start_weight: NonNegative = 3.0
    lipschitz: Positive = 5.0

    def __post_init__(self) -> None:
        require_maze(self.space, "ibc")
        self.waiting: deque[Task] = deque(maxlen=_MOST_WAITING)
        """The next task of each block that has none in play."""

    def sample(self) -> Task:
        if self.waiting:
            return self.waiting.popleft()
        layout = self.space.sample(self.rng)
        free = self.space.free_cells(layout)
        starts = self.rng.integers(len(free), size=self.targets)
        goals = (starts + self.rng.integers(1, len(free), size=self.targets)) % len(free)
        targets = free[np.array([starts, goals])]
        start = np.append(targets[0, 0], self.rng.integers(4))
        task = self.space.moved(layout, start[None], targets[1, 0])
        return replace(task, tag=Block(targets, np.empty((0, 4), np.int32)))

    def update(self, episode: Episode) -> None:
        if (cells := episode.cells) is None:
            raise InputError("this teacher needs Episode.cells, which only teachbench's runs have")
        block, has_failed = episode.task.tag, not succeeded(episode, self.knowledge)
        if not isinstance(block, Block) or block.episodes + 1 >= self.block:
            return
        first = {(x, y): step for step, (x, y, _) in reversed([*enumerate(cells.tolist())])}
        new = np.array([(block.episodes, *cell, step) for cell, step in first.items()], np.int32)
        kept = block.arrivals[block.arrivals[:, 0] > block.episodes - self.trajectories]
        arrivals, episodes, goals = np.vstack([kept, new]), block.episodes + 1, block.goals
        if episodes % self.period == 0 or episodes <= self.targets:
            starts, ends = block.targets
            goals = self._match(starts, ends, arrivals), self._match(ends, starts, arrivals)
        is_return = has_failed and not block.is_return
        self.log(return_episodes=is_return)
        # The student may stand on the only matched cell. If it has visited no other, it is stuck.
        for options in goals[is_return], arrivals[:, 1:3]:
            if len(options := options[(options != cells[-1, :2]).any(axis=1)]):
                task = self.space.moved(episode.task, cells, self.rng.choice(options))
                block = Block(block.targets, arrivals, goals, episodes, is_return)
                self.waiting.append(replace(task, tag=block))
                return

    def _match(self, starts: np.ndarray, goals: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
        """Match targets to trajectories at least total cost, and return each match's best cell."""
        cells, steps = arrivals[:, 1:3], arrivals[:, 3]
        longest = np.sqrt(np.square(starts - goals).sum(axis=1).max())
        delays = (1 - DISCOUNTS.take(steps, mode="clip")) * longest / self.lipschitz
        costs = cdist(goals, cells) + delays
        edges = np.diff(arrivals[:, 0], prepend=-1, append=-1).nonzero()[0]
        totals = np.minimum.reduceat(costs, edges[:-1], axis=1)
        totals += self.start_weight * cdist(starts, cells[steps == 0])
        matches = zip(*linear_sum_assignment(totals), strict=True)
        return cells[[edges[j] + costs[i, edges[j] : edges[j + 1]].argmin() for i, j in matches]]
