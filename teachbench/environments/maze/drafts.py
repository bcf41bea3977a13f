"""Mazes whose cells are decided during play, as they come into the student's view."""

from collections.abc import Sequence

import numpy as np

from teachbench.environments.maze import levels
from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.levels import FLOOR, GOAL, KEY, LOCKED, OPEN, WALL
from teachbench.environments.maze.numba_engine import HEADING, HELD, LIMIT, STEPS, X, Y
from teachbench.environments.maze.spaces import MazeSpace
from teachbench.errors import require
from teachbench.interfaces import CELL_KINDS, UNDECIDED, Design, Outcome, Policy, Sight
from teachbench.rollout.collector import PLAYED, Collector
from teachbench.tasks import Episode, Task

_CODES = np.array([FLOOR, WALL, GOAL, KEY, LOCKED], np.uint8)  # In the order of CELL_KINDS.
_KINDS = np.zeros(OPEN + 1, np.int8)  # An open door counts as floor.
_KINDS[_CODES] = range(len(CELL_KINDS))
_IDLE = 6  # MiniGrid's action "done".


class Drafts(Mazes):
    """A level in each slot, of which only a uniform start is decided at first.

    Before the student is shown a view, `design` decides its cells. So every episode is one that
    the finished level would have given. The rules are those of the batch `like`.
    """

    def __init__(
        self, size: int, like: Mazes, space: MazeSpace, design: Design, rng: np.random.Generator
    ) -> None:
        actions = len(like.action_codes)
        super().__init__(size, like.view, like.see_through, like.max_steps, actions=actions)
        self.design, self.rng, self.width = design, rng, space.side + 2
        self.grids = np.array([space.simplest(rng).params.ravel() for _ in range(size)])
        self.grids[self.grids == GOAL] = FLOOR
        self.undecided = self.grids == FLOOR
        self.allowed = np.ones((size, len(CELL_KINDS)), bool)
        self.allowed[:, CELL_KINDS.index("key") :] = space.has_keys
        self.doors = np.zeros(size, int)  # Cell 0 is a wall, and so stands for no door.
        self.windows = np.zeros((size, self.view**2), int)

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        """Begin an episode on each slot's own level, whatever the tasks are."""
        for slot in slots:
            grid = self.grids[slot].reshape(self.width, -1)
            limit = self.max_steps or levels.step_limit(grid)
            self.engine.start(slot, grid, limit, self.observations)
        self._decide_views()

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        outcome = super().step(actions, repeats)
        self._decide_views()
        return outcome

    def play(self, collector: Collector, policy: Policy, steps: int) -> list[Episode]:
        """Take `steps` steps in every slot. An episode's task holds only the number of its slot."""
        everyone = np.arange(self.size)
        episodes: list[Episode] = []
        for _ in range(steps):
            if idle := [slot for slot in range(self.size) if slot not in collector.tasks]:
                collector.start(idle, [*map(Task, idle)])
            self.design(self._sight(everyone)._replace(observations=self.observations))
            actions = policy(self.observations, collector.lengths == 0)
            episodes += collector.step(actions, np.ones(self.size, int))[1].values()
            PLAYED.decisions += 1
        return [*episodes, *map(collector.cut, list(collector.tasks))]

    def _sight(self, slots: np.ndarray) -> Sight:
        """Return what the designer sees in these slots."""
        agents, cells, rows = self.engine.agents[slots], self.engine.cells, slots[:, None]
        windows, allowed = self.windows[slots], self.allowed[slots]
        views = np.where(self.undecided[rows, windows], UNDECIDED, _KINDS[cells[rows, windows]])
        left = self.undecided[slots].sum(axis=1)
        status = np.empty((len(slots), 11), np.float32)
        status[:, 0] = agents[:, STEPS] / agents[:, LIMIT]
        status[:, 1] = left / self.width**2
        status[:, 2:6] = agents[:, HEADING, None] == np.arange(4)
        status[:, 6:9] = allowed[:, 2:]
        status[:, 9] = agents[:, HELD] == KEY
        status[:, 10] = cells[slots, self.doors[slots]] == OPEN
        if 1 in left:  # A level must have a goal, so the last cell is kept for it.
            allowed[(left == 1) & allowed[:, _KINDS[GOAL]]] = _CODES == GOAL
        return Sight(slots, views, allowed, status)

    def _decide_views(self) -> None:
        """Ask for one cell at a time in each slot, until no view has an undecided one."""
        self._find_windows()
        slots = everyone = np.arange(self.size)
        changed = np.zeros(self.size, int)
        while len(slots := slots[self.undecided[slots[:, None], self.windows[slots]].any(axis=1)]):
            sight, changed[slots] = self._sight(slots), 1
            places, kinds = self.design(sight)
            rows = everyone[: len(slots)]
            is_legal = (sight.views[rows, places] == UNDECIDED) & sight.allowed[rows, kinds]
            require(is_legal.all(), "a design must give an undecided cell a kind that is allowed")
            at, codes = self.windows[slots, places], _CODES[kinds]
            self.grids[slots, at] = self.engine.cells[slots, at] = codes
            self.undecided[slots, at] = False
            self.allowed[slots, kinds] = codes <= WALL  # The other kinds are placed once.
            self.doors[slots] += at * (codes == LOCKED)
        if changed.any():  # An idle step, which is not counted, renews the observation.
            self.engine.agents[:, STEPS] -= changed
            idle, unused = np.full(self.size, _IDLE), Outcome.zeros(self.size)
            self.engine.step(idle, changed, self.observations, unused)

    def _find_windows(self) -> None:
        """Find the flat index of each cell in view, in the order of the student's image."""
        x, y, heading = (self.engine.agents[:, column, None] for column in (X, Y, HEADING))
        dx, dy = np.array([[1, 0, -1, 0], [0, 1, 0, -1]])[:, heading]
        across, along = np.divmod(np.arange(self.view**2), self.view)
        right, ahead = across - self.view // 2, self.view - 1 - along
        x, y = np.clip(
            [x + dx * ahead - dy * right, y + dy * ahead + dx * right], 0, self.width - 1
        )
        self.windows = y * self.width + x

    def finished(self, slot: int) -> Task:
        """Return a level. Unseen cells get the others' share of walls, and a missing goal."""
        cells, unseen = self.grids[slot].copy(), self.undecided[slot].nonzero()[0]
        grid = cells.reshape(self.width, -1)
        share = levels.count_walls(grid) / ((self.width - 2) ** 2 - len(unseen))
        cells[unseen] = np.where(self.rng.random(len(unseen)) < share, WALL, FLOOR)
        if GOAL not in cells:
            cells[self.rng.choice(unseen)] = GOAL
        return levels.as_task(grid)
