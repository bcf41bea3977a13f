"""The optimal return on a level, for a policy that sees all of it."""

import math
from itertools import count

import numpy as np

from teachbench.environments.maze import levels, routes
from teachbench.environments.maze.levels import AGENT, FLOOR, GOAL, KEY, LOCKED
from teachbench.environments.maze.spaces import level_of
from teachbench.tasks import DISCOUNT, Task


def _bits(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def fewest_actions(grid: np.ndarray) -> int | None:
    """Count the fewest actions to the goal, with turns, pick-up and unlocking. None if unsolvable.

    The search is breadth first. A set of cells is the bits of an integer, so all move at once.
    """
    goal, key, doors = (_bits(grid == code) for code in (GOAL, KEY, LOCKED))
    floor = _bits((grid == FLOOR) | (grid >= AGENT))
    strides = 1, grid.shape[1], -1, -grid.shape[1]

    def moved(cells: int, stride: int) -> int:
        return cells << stride if stride > 0 else cells >> -stride

    # By heading: where the agent can be without the key, and with it, and the doors just unlocked.
    reached = [(_bits(grid == AGENT + heading), 0, 0) for heading in range(4)]
    for actions in count(1):
        further = []
        for heading, stride in enumerate(strides):
            bare, holding, unlocked = reached[heading]
            left, right = reached[heading - 1], reached[heading - 3]
            faced, faced_holding = moved(bare, stride), moved(holding, stride)
            if (faced | faced_holding) & goal:
                return actions
            bare |= left[0] | right[0] | (faced & floor)
            holding |= left[1] | right[1] | (faced_holding & (floor | key))
            holding |= moved(faced & key, -stride) | unlocked
            further.append((bare, holding, faced_holding & doors))
        if further == reached:
            break
        reached = further
    return None


def optimal_return(task: Task, side: int, max_steps: int | None) -> float:
    """Return the highest `Episode.discounted_return` on a level or on generator settings."""
    grid = level_of(task, side)
    grid = routes.begun_at(grid, task.start) if task.start else grid
    actions, limit = fewest_actions(grid), max_steps or levels.step_limit(grid)
    if actions is None or actions > limit:
        return 0.0
    # Step by step, as an episode is discounted, so that optimal play falls short by exactly 0.
    return math.prod([DISCOUNT] * (actions - 1)) * (1 - 0.9 * (actions / limit))
