"""MiniGrid's rules and observations, compiled. Each slot's grid is flattened into one row."""

from collections.abc import Sequence

import numpy as np

from teachbench.environments.maze.levels import (
    AGENT,
    CLOSED,
    ENCODING,
    FLOOR,
    GOAL,
    KEY,
    LAVA,
    LOCKED,
    OPEN,
    WALL,
)
from teachbench.interfaces import Outcome, Routine
from teachbench.kernels.compiling import inlined, kernel
from teachbench.kernels.routines import bind
from teachbench.state import Stateful

LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE = range(6)
_EVERY_ACTION = np.arange(7)
X, Y, HEADING, HELD, STEPS, LIMIT, WIDTH, HEIGHT = range(8)
_DX, _DY = np.array([1, 0, -1, 0]), np.array([0, 1, 0, -1])
_PACKED = (ENCODING @ [1, 1 << 8, 1 << 16]).astype(np.uint32)


@inlined
def _act(cells: np.ndarray, agent: np.ndarray, action: int) -> int:
    """Take one action. Returns the cell that the agent walked onto, or else FLOOR."""
    x, y = agent[X] + _DX[agent[HEADING]], agent[Y] + _DY[agent[HEADING]]
    at = y * agent[WIDTH] + x
    ahead = cells[at]
    agent[HEADING] = (agent[HEADING] + (action == RIGHT) - (action == LEFT)) & 3
    if action == FORWARD and (ahead == FLOOR or ahead in (GOAL, LAVA, OPEN)):
        agent[X], agent[Y] = x, y
        return ahead
    if (ahead == KEY and action == PICK_UP) or (agent[HELD] and ahead == FLOOR and action == DROP):
        agent[HELD], cells[at] = ahead, agent[HELD]
    elif ahead == OPEN and action == TOGGLE:
        cells[at] = CLOSED
    elif (ahead == CLOSED or (ahead == LOCKED and agent[HELD] == KEY)) and action == TOGGLE:
        cells[at] = OPEN
    return FLOOR


@inlined
def _offset(agent: np.ndarray, heading: int, distance: int) -> int:
    """Return the flat offset to the cell this far along a heading, clamped to the grid."""
    x = min(max(agent[X] + _DX[heading & 3] * distance, 0), agent[WIDTH] - 1)
    y = min(max(agent[Y] + _DY[heading & 3] * distance, 0), agent[HEIGHT] - 1)
    return (y - agent[Y]) * agent[WIDTH] + x - agent[X]


@inlined
def _write(row: np.ndarray, pixel: int, packed: int) -> None:
    for channel in range(3):
        row[np.uint64(3 * pixel + channel)] = packed >> 8 * channel  # Unsigned is quicker.


@inlined
def _occlude(cells: np.ndarray, scratch: np.ndarray, row: np.ndarray) -> None:
    """Blank the cells hidden by walls and shut doors, spreading visibility row by row."""
    across, along, seen, seen_next = scratch[0], scratch[1], scratch[2], scratch[3]
    view = len(seen)
    for i in range(view):
        seen_next[i] = i == view // 2
    for j in range(view - 1, -1, -1):
        for i in range(view):
            seen[i], seen_next[i] = seen_next[i], False
        for first, step in ((0, 1), (view - 1, -1)):
            for count in range(view - 1):
                i = first + step * count
                if seen[i] and cells[across[i] + along[j]] not in (WALL, LOCKED, CLOSED):
                    seen[i + step] = seen_next[i + step] = seen_next[i] = True
        for i in range(view):
            if not seen[i]:
                _write(row, i * view + j, 0)


@inlined
def _observe(
    cells: np.ndarray, agent: np.ndarray, see_through: bool, scratch: np.ndarray, row: np.ndarray
) -> None:
    """Write the egocentric view, with the agent in the middle of its last row, facing up."""
    across, along = scratch[0], scratch[1]
    view, here = len(across), agent[Y] * agent[WIDTH] + agent[X]
    for i in range(view):
        across[i] = here + _offset(agent, agent[HEADING] + 1, i - view // 2)
        along[i] = _offset(agent, agent[HEADING], view - 1 - i)
    for i in range(view):
        nearest = across[i]
        for j in range(view):
            _write(row, i * view + j, _PACKED[cells[np.uint64(nearest + along[j])]])
    _write(row, view // 2 * view + view - 1, _PACKED[agent[HELD]])
    row[-1] = agent[HEADING]
    if not see_through:
        _occlude(cells, scratch, row)


@kernel
def _begin(
    cells: np.ndarray,
    agents: np.ndarray,
    see_through: bool,
    scratch: np.ndarray,
    observations: np.ndarray,
    slot: int,
    limit: int,
    height: int,
    width: int,
) -> None:
    at, agent = 0, agents[slot]
    while cells[slot, at] < AGENT:
        at += 1
    agent[X], agent[Y], agent[HEADING] = at % width, at // width, cells[slot, at] - AGENT
    agent[STEPS], agent[LIMIT], agent[WIDTH], agent[HEIGHT] = 0, limit, width, height
    agent[HELD] = cells[slot, at] = FLOOR
    _observe(cells[slot], agent, see_through, scratch, observations[slot])


@kernel
def _begin_picked(
    cells: np.ndarray,
    agents: np.ndarray,
    see_through: bool,
    scratch: np.ndarray,
    observations: np.ndarray,
    grids: np.ndarray,
    sizes: np.ndarray,
    picks: np.ndarray,
) -> None:
    """Start the level that each slot picks, unless -1. `sizes` has (limit, height, width) rows."""
    for slot, pick in enumerate(picks):
        if pick >= 0:
            limit, height, width = sizes[pick]
            for i in range(np.uint64(height * width)):
                cells[slot, i] = grids[pick, i]
            _begin(cells, agents, see_through, scratch, observations, slot, limit, height, width)


@kernel
def _step(
    cells: np.ndarray,
    agents: np.ndarray,
    see_through: bool,
    scratch: np.ndarray,
    observations: np.ndarray,
    actions: np.ndarray,
    codes: np.ndarray,
    repeats: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    steps: np.ndarray,
) -> None:
    for slot in range(len(agents)):
        agent = agents[slot]
        wanted = repeats[slot] if agent[LIMIT] else 0  # A slot that never started has no cells.
        while steps[slot] < wanted and not (terminated[slot] or truncated[slot]):
            entered = _act(cells[slot], agent, codes[actions[slot]])
            steps[slot] += 1
            agent[STEPS] += 1
            if entered == GOAL:
                rewards[slot] = 1 - 0.9 * (agent[STEPS] / agent[LIMIT])
            terminated[slot] = entered in (GOAL, LAVA)
            truncated[slot] = agent[STEPS] >= agent[LIMIT]
        if steps[slot]:
            _observe(cells[slot], agent, see_through, scratch, observations[slot])


class NumbaEngine(Stateful):
    state_fields = "cells agents sight"

    def __init__(self, size: int, view: int, see_through: bool) -> None:
        self.cells = np.zeros((size, 0), np.uint8)  # It grows to hold the largest level.
        self.agents = np.zeros((size, HEIGHT + 1), np.int64)
        self.sight = see_through, np.zeros((4, view), np.int64)

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, bool, np.ndarray]:
        """The first four arguments of every kernel."""
        return self.cells, self.agents, *self.sight

    def _make_room(self, size: int) -> None:
        if (more := size - self.cells.shape[1]) > 0:
            self.cells = np.pad(self.cells, ((0, 0), (0, more)))

    def start(self, slot: int, grid: np.ndarray, limit: int, observations: np.ndarray) -> None:
        self._make_room(grid.size)
        self.cells[slot, : grid.size] = grid.ravel()
        _begin(*self._arrays, observations, slot, limit, *grid.shape)

    def starter(
        self, levels: Sequence[tuple[np.ndarray, int]], observations: np.ndarray, picks: np.ndarray
    ) -> Routine:
        """Return `Batch.starter`'s routine for these (level, step limit) pairs."""
        self._make_room(largest := max((grid.size for grid, _ in levels), default=0))
        rows = bytearray().join([grid.tobytes().ljust(largest) for grid, _ in levels])
        grids = np.frombuffer(rows, np.uint8).reshape(len(levels), largest)
        sizes = np.array([(limit, *grid.shape) for grid, limit in levels], np.int64).reshape(-1, 3)
        return bind(_begin_picked, *self._arrays, observations, grids, sizes, picks)

    def step(
        self, actions: np.ndarray, repeats: np.ndarray, observations: np.ndarray, outcome: Outcome
    ) -> None:
        _step(*self._arrays, observations, actions, _EVERY_ACTION, repeats, *outcome)

    def stepper(
        self,
        actions: np.ndarray,
        codes: np.ndarray,
        repeats: np.ndarray,
        observations: np.ndarray,
        outcome: Outcome,
    ) -> Routine:
        """Return `Batch.stepper`'s routine. `codes` has MiniGrid's number for each action."""
        return bind(_step, *self._arrays, observations, actions, codes, repeats, *outcome)

    def scene(self, slot: int) -> tuple[np.ndarray, bool]:
        """Return the present grid, and whether the agent holds the key."""
        x, y, heading, held, _, _, width, height = self.agents[slot].tolist()
        grid = self.cells[slot, : height * width].reshape(height, width).copy()
        grid[y, x] = AGENT + heading
        return grid, held == KEY
