"""MiniGrid's rules and view, compiled."""

import numpy as np

from teachbench.environments.compiling import inlined, kernel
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
    find_agent,
)
from teachbench.interfaces import Outcome
from teachbench.state import Stateful

LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE = range(6)
X, Y, HEADING, HELD, STEPS, LIMIT, WIDTH, HEIGHT = range(8)
_DX, _DY = (1, 0, -1, 0), (0, 1, 0, -1)


@inlined
def _act(cells: np.ndarray, agent: np.ndarray, action: int) -> int:
    """Take one action. Returns the cell that the agent walked onto, or else FLOOR."""
    x, y = agent[X] + _DX[agent[HEADING]], agent[Y] + _DY[agent[HEADING]]
    ahead = cells[y, x]
    if action == LEFT:
        agent[HEADING] = (agent[HEADING] + 3) & 3
    elif action == RIGHT:
        agent[HEADING] = (agent[HEADING] + 1) & 3
    elif action == FORWARD and ahead in (FLOOR, GOAL, LAVA, OPEN):
        agent[X], agent[Y] = x, y
        return ahead
    elif (action == PICK_UP and ahead == KEY) or (action == DROP and ahead == FLOOR):
        agent[HELD], cells[y, x] = ahead, agent[HELD]
    elif action == TOGGLE and ahead == OPEN:
        cells[y, x] = CLOSED
    elif action == TOGGLE and (ahead == CLOSED or (ahead == LOCKED and agent[HELD] == KEY)):
        cells[y, x] = OPEN
    return FLOOR


@inlined
def _occlude(window: np.ndarray, seen: np.ndarray) -> None:
    """Sight spreads from the agent sideways and ahead, row by row, but not past what is shut."""
    view = len(window)
    seen[:] = False
    seen[view // 2, view - 1] = True
    for j in range(view - 1, -1, -1):
        for first, step in ((0, 1), (view - 1, -1)):
            for count in range(view - 1):
                i = first + step * count
                if seen[i, j] and window[i, j] not in (WALL, LOCKED, CLOSED):
                    seen[i + step, j] = True
                    if j > 0:
                        seen[i + step, j - 1] = seen[i, j - 1] = True


@inlined
def _observe(
    cells: np.ndarray,
    agent: np.ndarray,
    see_through: bool,
    window: np.ndarray,
    seen: np.ndarray,
    row: np.ndarray,
) -> None:
    """The agent stands in the middle of the window's last row, and faces its first."""
    view, width, height = len(window), agent[WIDTH], agent[HEIGHT]
    dx, dy = _DX[agent[HEADING]], _DY[agent[HEADING]]
    for i in range(view):
        x = agent[X] + dx * (view - 1) - dy * (i - view // 2)
        y = agent[Y] + dy * (view - 1) + dx * (i - view // 2)
        for j in range(view):
            # Whatever lies outside reads as the nearest cell of the outer wall.
            window[i, j] = cells[min(max(y, 0), height - 1), min(max(x, 0), width - 1)]
            x, y = x - dx, y - dy
    window[view // 2, view - 1] = agent[HELD]
    if not see_through:
        _occlude(window, seen)
    at = 0
    for i in range(view):
        for j in range(view):
            code, visible = window[i, j], seen[i, j]
            for channel in range(3):
                row[at + channel] = ENCODING[code, channel] * visible
            at += 3
    row[at] = agent[HEADING]


@kernel
def _step(
    cells: np.ndarray,
    agents: np.ndarray,
    see_through: bool,
    window: np.ndarray,
    seen: np.ndarray,
    observations: np.ndarray,
    actions: np.ndarray,
    repeats: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    steps: np.ndarray,
) -> None:
    for slot in range(len(agents)):
        agent = agents[slot]
        while steps[slot] < repeats[slot] and not (terminated[slot] or truncated[slot]):
            entered = _act(cells[slot], agent, actions[slot])
            steps[slot] += 1
            agent[STEPS] += 1
            if entered == GOAL:
                rewards[slot] = 1 - 0.9 * (agent[STEPS] / agent[LIMIT])
            terminated[slot] = entered in (GOAL, LAVA)
            truncated[slot] = agent[STEPS] >= agent[LIMIT]
        if steps[slot]:
            _observe(cells[slot], agent, see_through, window, seen, observations[slot])


@kernel
def _first_look(
    cells: np.ndarray,
    agents: np.ndarray,
    see_through: bool,
    window: np.ndarray,
    seen: np.ndarray,
    observations: np.ndarray,
    slot: int,
) -> None:
    _observe(cells[slot], agents[slot], see_through, window, seen, observations[slot])


class NumbaEngine(Stateful):
    def __init__(self, size: int, view: int, see_through: bool) -> None:
        self.cells = np.zeros((size, 0, 0), np.uint8)  # It grows to hold the largest level.
        self.agents = np.zeros((size, HEIGHT + 1), np.int64)
        self.sight = see_through, np.zeros((view, view), np.uint8), np.ones((view, view), bool)

    def start(self, slot: int, grid: np.ndarray, limit: int, observations: np.ndarray) -> None:
        (height, width), (_, tallest, widest) = grid.shape, self.cells.shape
        if height > tallest or width > widest:
            more = (0, 0), (0, max(0, height - tallest)), (0, max(0, width - widest))
            self.cells = np.pad(self.cells, more)
        x, y, heading = find_agent(grid)
        self.cells[slot, :height, :width] = grid
        self.cells[slot, y, x] = FLOOR
        self.agents[slot] = x, y, heading, FLOOR, 0, limit, width, height
        _first_look(self.cells, self.agents, *self.sight, observations, slot)

    def step(
        self, actions: np.ndarray, repeats: np.ndarray, observations: np.ndarray, outcome: Outcome
    ) -> None:
        _step(self.cells, self.agents, *self.sight, observations, actions, repeats, *outcome)

    def scene(self, slot: int) -> tuple[np.ndarray, bool]:
        """The grid as it stands now, and whether the agent holds the key."""
        x, y, heading, held, _, _, width, height = self.agents[slot].tolist()
        grid = self.cells[slot, :height, :width].copy()
        grid[y, x] = AGENT + heading
        return grid, held == KEY
