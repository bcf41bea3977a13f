"""Subgoal rewards (Ruiz-Gonzalez, Andres, Bascoy and Del Ser, 2024; arXiv 2410.08632).

A subgoal is a cell, given as its place in the flattened level.
"""

from collections.abc import Callable, Sequence

import numpy as np

from teachbench.environments.maze import levels, routes
from teachbench.environments.maze.box_batch import BoxMazes
from teachbench.environments.maze.levels import GOAL, KEY, LOCKED, WALL
from teachbench.environments.maze.numba_engine import LIMIT, STEPS, WIDTH, X, Y
from teachbench.interfaces import Shaping
from teachbench.tasks import Task


def objects(grid: np.ndarray) -> list[int]:
    """Return the cells of the key, the doors and the goal, in reading order."""
    return np.flatnonzero((grid == KEY) | (grid == LOCKED) | (grid == GOAL)).tolist()


def solved(grid: np.ndarray) -> list[int]:
    """Return the key, doors and goal on the shortest path, or the goal if no door helps."""
    cells = grid.tobytes()
    if KEY in cells and (moves := levels.path_length(grid)):
        walled = np.where(grid == LOCKED, np.uint8(WALL), grid)
        if levels.path_length(walled) != moves:
            passed = routes.passed_cells(grid)
            return list(dict.fromkeys(at for at in passed if cells[at] in (KEY, LOCKED, GOAL)))
    return [cells.index(GOAL)]


def corrupted(grid: np.ndarray, accuracy: float, seed: int) -> list[int]:
    """Return the solver's subgoals, each replaced by another object with chance 1 − accuracy.

    Like a stored answer, the list is the same whenever the level comes up.
    """
    subgoals = solved(grid)
    if accuracy == 1 or len(present := objects(grid)) == 1:
        return subgoals
    rng = np.random.default_rng([seed, levels.as_task(grid).seed])
    wrong = ([other for other in present if other != at] for at in subgoals)
    return [
        at if rng.random() < accuracy else others[rng.integers(len(others))]
        for at, others in zip(subgoals, wrong, strict=True)
    ]


class SubgoalRewards(Shaping):
    """Pays `reward` × (1 − t/T) for the current subgoal, t steps after the one before it.

    It is reached when the agent enters its cell, or the object there changes.
    """

    state_fields = "plans targets since looks places"
    transient = ("batch", "plan", "reward")

    def __init__(
        self, batch: BoxMazes, plan: Callable[[Task, np.ndarray], Sequence[int]], reward: float
    ) -> None:
        self.batch, self.plan, self.reward = batch, plan, reward
        self.plans: list[list[int]] = [[] for _ in range(batch.size)]
        """Each slot's subgoals after the current one."""
        self.targets = np.zeros(batch.size, int)
        """Each slot's current subgoal. Cell 0, a corner of the outer wall, stands for none."""
        self.since = np.zeros(batch.size, int)
        self.looks = np.zeros(batch.size, np.uint8)
        """What each target's cell held when it became the target."""
        self.places = np.zeros(batch.size, int)
        """Where each agent stood before the step, since turning on a cell is not entering it."""

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            grid, cells = self.batch.box.level(task), self.batch.engine.cells[slot]
            plan = list(self.plan(task, grid))
            # A later start has left some objects behind.
            self.plans[slot] = [at for at in plan if not task.start or cells[at] == grid.flat[at]]
            self._next_target(slot)
        self.places = self._places()

    def _places(self) -> np.ndarray:
        agents = self.batch.engine.agents
        return agents[:, Y] * agents[:, WIDTH] + agents[:, X]

    def _next_target(self, slot: int) -> None:
        engine, plan = self.batch.engine, self.plans[slot]
        self.targets[slot] = target = plan.pop(0) if plan else 0
        self.since[slot], self.looks[slot] = engine.agents[slot, STEPS], engine.cells[slot, target]

    def bonuses(self) -> np.ndarray:
        cells, agents = self.batch.engine.cells, self.batch.engine.agents
        is_changed = cells[np.arange(len(cells)), self.targets] != self.looks
        before, self.places = self.places, self._places()
        is_entered = (self.places == self.targets) & (self.places != before)
        waited, bonuses = agents[:, STEPS] - self.since, np.zeros(len(cells))
        for slot in np.flatnonzero(is_changed | is_entered).tolist():
            bonuses[slot] = self.reward * (1 - waited[slot] / agents[slot, LIMIT])
            self._next_target(slot)
        return bonuses
