"""The shortest path through a level, later starts along it, and the actions that follow it."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from teachbench.environments.maze.levels import AGENT, FLOOR, GOAL, KEY, LAVA, LOCKED, WALL

_LEFT, _RIGHT, _FORWARD, _PICK_UP, _TOGGLE = 0, 1, 2, 3, 5
_TURNS = (), (_RIGHT,), (_RIGHT, _RIGHT), (_LEFT,)
_BEFORE_ENTERING = {KEY: _PICK_UP, LOCKED: _TOGGLE}


@lru_cache(maxsize=1024)
def _route(cells: bytes, width: int) -> tuple[tuple[int, int], ...]:
    """Return the shortest path as (cell, heading on arrival) pairs. Empty if unsolvable.

    The key is fetched by walking onto its cell.
    """
    agent = max(cells)
    first = cells.index(agent), False
    came_from = {first: (first, agent - AGENT)}
    queue = [first]
    for state in queue:
        at, has_key = state
        if cells[at] == GOAL:
            route = [(at, came_from[state][1])]
            while state != first:
                state = came_from[state][0]
                route.append((state[0], came_from[state][1]))
            return tuple(reversed(route))
        for heading, ahead in enumerate((at + 1, at + width, at - 1, at - width)):
            code = cells[ahead]
            if code in (WALL, LAVA) or (code == LOCKED and not has_key):
                continue
            if (reached := (ahead, has_key or code == KEY)) not in came_from:
                came_from[reached] = state, heading
                queue.append(reached)
    return ()


def passed_cells(grid: np.ndarray) -> list[int]:
    """Return the flat indices of the cells on the shortest path. Empty if there is none."""
    return [at for at, _ in _route(grid.tobytes(), grid.shape[1])]


def begun_at(grid: np.ndarray, share: float) -> np.ndarray:
    """Advance the agent by this share of the shortest path, if any, stopping short of the goal.

    A level cannot say that the key is in hand, so once it is fetched the doors are gone too.
    """
    route = _route(grid.tobytes(), grid.shape[1])
    if not route:
        return grid
    moves = len(route) - 1
    passed = [at for at, _ in route[: min(round(share * moves), moves - 1) + 1]]
    cells = grid.flatten()
    if KEY in cells[passed]:
        cells[cells == LOCKED] = FLOOR
    cells[passed] = FLOOR
    cells[passed[-1]] = AGENT + route[len(passed) - 1][1]
    return cells.reshape(grid.shape)


def solution(grid: np.ndarray) -> list[int]:
    """Return the actions that reach the goal in the fewest moves. Empty if there is no way."""
    route, cells = _route(grid.tobytes(), grid.shape[1]), bytearray(grid.tobytes())
    actions: list[int] = []
    for (_, heading), (at, wanted) in pairwise(route):
        actions += _TURNS[(wanted - heading) % 4]
        if cells[at] in _BEFORE_ENTERING:
            actions.append(_BEFORE_ENTERING[cells[at]])
            cells[at] = FLOOR
        actions.append(_FORWARD)
    return actions


def surface_features(grid: np.ndarray) -> list[int]:
    """Count all walls and those between agent and goal, and give the goal's x and y distance."""
    cells, width = grid.tobytes(), grid.shape[1]
    ends = divmod(cells.index(max(cells)), width), divmod(cells.index(GOAL), width)
    (top, bottom), (left, right) = map(sorted, zip(*ends, strict=True))
    between = grid[top : bottom + 1, left : right + 1].tobytes().count(WALL)
    return [cells.count(WALL), between, right - left, bottom - top]
