"""The two spaces of mazes: the levels themselves, and a box of generator settings."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from teachbench.environments.maze import levels, marks, routes
from teachbench.environments.maze.levels import AGENT, FLOOR, GOAL, KEY, LOCKED, WALL
from teachbench.errors import InputError, require
from teachbench.tasks import BoxSpace, Task, TaskSpace, draw_seed

SETTINGS = ("wall_draws", "goal_distance")
MOST_DRAWS = 100_000


@cache
def _room(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return an empty room as a flat grid, and the indices of its inner cells, row by row."""
    cells = np.pad(np.zeros((side, side), np.uint8), 1, constant_values=WALL).ravel()
    return cells, (cells == FLOOR).nonzero()[0]


def generate(side: int, draws: int, rng: Any, goal_distance: float | None = None) -> np.ndarray:
    """Generate a level as the UED papers do: walls with replacement, then agent and goal.

    Unsolvable levels are kept.

    Args:
        side: Cells along a side, within the outer wall.
        draws: How many cells are drawn to be walls.
        rng: The source of randomness.
        goal_distance: Picks the goal among the free cells, from the nearest (0) to the farthest (1)
            with walls ignored. Drawn uniformly, it gives the same levels as None.
    """
    empty, inner = _room(side)
    uniform = rng.random(draws + 3)
    cells = empty.copy()
    cells[inner[(uniform[3:] * len(inner)).astype(int)]] = WALL
    free = np.logical_not(cells).nonzero()[0]
    if len(free) < 2:
        free = inner
    place, heading, other = uniform[:3].tolist()
    start = int(place * len(free))
    if goal_distance is None:
        goal = free.item((start + 1 + int(other * (len(free) - 1))) % len(free))
    else:
        y, x = np.divmod(free, side + 2)
        distances = abs(x - x[start]) + abs(y - y[start]) + rng.random(len(free))
        others = free[distances.argsort()[1:]]
        goal = others[min(int(goal_distance * len(others)), len(others) - 1)]
    cells[free.item(start)], cells[goal] = AGENT + int(4 * heading), GOAL
    return cells.reshape(side + 2, side + 2)


def level_of(task: Task, side: int) -> np.ndarray:
    """Return the level that a task of either space stands for.

    Args:
        task: A level, or an open one or generator settings with the seed that makes the level.
        side: Cells along a side, within the outer wall, of a generated level.
    """
    if task.params.ndim == 2:
        return levels.placed(task.params, task.seed)
    draws, goal_distance = task.params
    return generate(side, round(draws), np.random.default_rng(task.seed), goal_distance)


def _placed_if_valid(grid: np.ndarray) -> np.ndarray:
    try:
        return levels.placed(levels.read_level(grid), 0) if marks.is_open(grid) else grid
    except InputError:
        return grid


def _level_columns(grid: np.ndarray) -> dict[str, float | str]:
    moves = levels.path_length(grid)
    return {
        "grid": levels.to_text(grid, "/"),
        "walls": levels.count_walls(grid),
        "path_length": moves or 0,
        "solvable": int(moves is not None),
    }


def _check_size(side: int, walls: int) -> None:
    largest = levels.LARGEST_SIDE - 2
    require(side in range(2, largest + 1), f"side must be 2 to {largest}, not {side!r}")
    require(walls in range(MOST_DRAWS + 1), f"walls must be 0 to {MOST_DRAWS}, not {walls!r}")


def _drop_on_floor(cells: np.ndarray, inner: np.ndarray, code: int, rng: Any) -> None:
    free = inner[cells[inner] == FLOOR]
    if not len(free):
        free = inner[(cells[inner] < AGENT) & (cells[inner] != GOAL)]
    cells[free[rng.integers(len(free))]] = code


class MazeSpace(TaskSpace):
    """All levels, with the generator and the edits that make new ones.

    Args:
        side: Cells along a side, within the outer wall, of new levels: 2 to 199.
        walls: How many cells `sample` draws to be walls, with replacement.
        vary_walls: Whether `sample` makes any number of wall draws up to `walls`.
        edits: Cells drawn per mutation.
    """

    read_file = staticmethod(levels.from_file)
    has_keys = False

    def __init__(
        self, side: int = 13, walls: int = 25, vary_walls: bool = False, edits: int = 5
    ) -> None:
        _check_size(side, walls)
        require(1 <= edits <= MOST_DRAWS, f"edits must be 1 to {MOST_DRAWS}, not {edits}")
        self.side, self.walls = int(side), int(walls)
        self.vary_walls, self.edits = vary_walls, edits
        self.design_cells = self.side**2
        self.design_length = self.walls + 2

    def sample(self, rng: np.random.Generator) -> Task:
        """Draw a level from `generate`, which may be unsolvable.

        Args:
            rng: The source of randomness.
        """
        draws = int(rng.random() * (self.walls + 1)) if self.vary_walls else self.walls
        return levels.as_task(generate(self.side, draws, rng))

    def simplest(self, rng: np.random.Generator) -> Task:
        """Return an empty room.

        Args:
            rng: Places the agent and the goal.
        """
        return levels.as_task(generate(self.side, 0, rng))

    def task(self, params: Any, rng: np.random.Generator | None = None, tag: Any = None) -> Task:
        """Make the task of a level.

        Args:
            params: A text grid, a Path or an array of codes.
            rng: Draws the seed of an open level. Any other level's seed is its hash.
            tag: A note that comes back with the episode.
        """
        task = levels.as_task(grid := levels.read_level(params), tag)
        return Task(grid, draw_seed(rng), tag) if rng and marks.is_open(grid) else task

    def contains(self, task: Task) -> bool:
        """Return whether the task is a level, of whatever size.

        Args:
            task: Any task.
        """
        grid = task.params
        is_grid = isinstance(grid, np.ndarray) and grid.ndim == 2
        return is_grid and levels.is_level(_placed_if_valid(grid))

    def mutate(self, task: Task, rng: np.random.Generator) -> Task:
        """Make ACCEL's edits: a few cells each become wall, floor or the goal.

        An overwritten agent or goal moves to a random free cell.

        Args:
            task: The level to edit a copy of.
            rng: The source of randomness.
        """
        grid = level_of(task, self.side)
        cells = grid.flatten()
        inner = np.arange(grid.size).reshape(grid.shape)[1:-1, 1:-1].ravel()
        agent = int(cells.max())
        edited = dict.fromkeys(inner[rng.integers(len(inner), size=self.edits)].tolist())
        for cell, edit in zip(edited, rng.integers(3, size=len(edited)).tolist(), strict=True):
            code = (WALL, FLOOR, GOAL)[edit]
            if code == GOAL:
                cells[cells == GOAL] = FLOOR
            cells[cell] = code
        for code in (GOAL, agent):
            if code not in cells:
                _drop_on_floor(cells, inner, code, rng)
        return levels.as_task(cells.reshape(grid.shape))

    def free_cells(self, task: Task) -> np.ndarray:
        """Return the x and y of each cell that holds floor, the agent or the goal, a row each.

        Args:
            task: A task of this space.
        """
        grid = level_of(task, self.side)
        return np.argwhere(((grid == FLOOR) | (grid == GOAL) | (grid >= AGENT)).T)

    def moved(self, task: Task, walk: np.ndarray, goal: Sequence[int]) -> Task:
        """Return the level with the agent at the end of a walk, and with another goal.

        A level cannot say that the key is in hand, so once the agent has walked through a door or
        over the key, the key and all doors are gone.

        Args:
            task: The level to change a copy of.
            walk: Rows of x, y and heading, as in `Episode.cells`.
            goal: The x and y of a free or visited cell, other than the walk's last.
        """
        grid = level_of(task, self.side).copy()
        if {KEY, LOCKED} & {*grid[walk[:, 1], walk[:, 0]].tolist()}:
            grid[(grid == KEY) | (grid == LOCKED)] = FLOOR
        grid[(grid == GOAL) | (grid >= AGENT)] = FLOOR
        x, y, heading = walk[-1]
        grid[y, x], grid[goal[1], goal[0]] = AGENT + heading, GOAL
        return levels.as_task(grid)

    def design(self, choices: Sequence[int], rng: np.random.Generator) -> Task:
        """Build a level as PAIRED does: walls, then the goal, then the agent.

        Args:
            choices: Inner cells, numbered row by row from 0. All are walls but the last two: the
                goal, then the agent.
            rng: Draws the agent's heading, and a free cell for it if it was put on the goal.
        """
        require(len(choices) >= 2, "a design needs at least two cells: the goal's and the agent's")
        cells, places = self._draft(choices, len(choices) - 2)
        agent = AGENT + int(rng.integers(4))
        if places[-1] == places[-2]:
            _drop_on_floor(cells, _room(self.side)[1], agent, rng)
        else:
            cells[places[-1]] = agent
        return levels.as_task(cells.reshape(self.side + 2, -1))

    def canvas(self, choices: Sequence[int]) -> np.ndarray:
        """Return a designer's observation: MiniGrid's codes so far, indexed [x, y, channel].

        Args:
            choices: The cells chosen so far, as for `design`.
        """
        cells, _ = self._draft(choices, self.walls)
        return levels.ENCODING.take(cells.reshape(self.side + 2, -1).T, axis=0)

    def _draft(self, choices: Sequence[int], walls: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat room with its walls and any goal so far, and the choices' indices."""
        empty, inner = _room(self.side)
        chosen = np.asarray(choices, int)
        in_range = ((chosen >= 0) & (chosen < len(inner))).all()
        require(in_range, f"a design's cells are numbered 0 to {len(inner) - 1}")
        cells, places = empty.copy(), inner[chosen]
        cells[places[:walls]] = WALL
        cells[places[walls : walls + 1]] = GOAL
        return cells, places

    def columns(self, task: Task) -> dict[str, float | str]:
        """Return the level's `grid`, `walls`, `path_length` (0 if unsolvable) and `solvable`.

        Args:
            task: A task of this space.
        """
        return _level_columns(level_of(task, self.side))

    def difficulty(self, task: Task) -> float:
        """Return the path length, which is infinite for an unsolvable level.

        Args:
            task: A task of this space.
        """
        return levels.path_length(level_of(task, self.side)) or np.inf

    def features(self, task: Task) -> list[int]:
        """Count all walls and those between agent and goal, and give the goal's two offsets.

        Args:
            task: A task of this space.
        """
        return routes.surface_features(level_of(task, self.side))

    def describe(self) -> dict[str, Any]:
        return {"kind": "maze", **self._settings()}

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("side", "walls", "vary_walls", "edits")}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self._settings().items())
        return f"{type(self).__name__}({settings})"


class MazeBox(BoxSpace):
    """The arguments of `generate`: `wall_draws` and `goal_distance`.

    A task's seed makes its level.

    Args:
        side: Cells along a side, within the outer wall: 2 to 199.
        walls: The most wall draws.
    """

    def __init__(self, side: int = 13, walls: int = 60) -> None:
        _check_size(side, walls)
        super().__init__(dict(zip(SETTINGS, [(0, walls), (0, 1)], strict=True)))
        self.side = side

    def columns(self, task: Task) -> dict[str, float | str]:
        """Return the settings and the level's columns. A test level's settings are NaN.

        Args:
            task: A task of this box, or a level.
        """
        is_level = np.ndim(task.params) == 2
        settings = dict.fromkeys(SETTINGS, np.nan) if is_level else super().columns(task)
        return {**settings, **_level_columns(level_of(task, self.side))}
