"""Scripted maze policies. They see what a student sees, through walls."""

from typing import Any

import numpy as np

from teachbench.interfaces import Policy

_LEFT, _RIGHT, _FORWARD, _PICK_UP, _TOGGLE = range(5)  # In the set of five actions.
_WALL, _DOOR, _KEY, _GOAL, _LAVA = 2, 4, 5, 8, 9
_TURN = 0.2  # How often a bouncer turns unforced.


class _View:
    """Arrays over slots. Those with cells are indexed [slot, x, y], as MiniGrid's image is."""

    def __init__(self, observations: np.ndarray, view: int) -> None:
        image = observations[:, :-1].reshape(-1, view, view, 3)
        objects, self.middle = image[..., 0], view // 2
        self.holding = objects[:, self.middle, -1] == _KEY
        holding, shut = self.holding[:, None, None], (objects == _DOOR) & (image[..., 2] > 0)
        self.goals = objects == _GOAL
        self.keys = (objects == _KEY) & ~holding
        self.doors = shut & holding
        blocked = (objects == _WALL) | (objects == _LAVA) | (shut & ~holding)
        self.ahead = blocked[:, self.middle, -2]
        self.left, self.right = blocked[:, self.middle - 1, -1], blocked[:, self.middle + 1, -1]

    def using_things(self, actions: np.ndarray) -> np.ndarray:
        """Override the actions to pick up a key ahead, or to unlock a door ahead."""
        met = self.keys[:, self.middle, -2], self.doors[:, self.middle, -2]
        return np.select(met, (_PICK_UP, _TOGGLE), actions)


def uniform(batch: Any, rng: np.random.Generator) -> Policy:
    return lambda observations, starts: rng.integers(batch.action_space.n, size=len(starts))


def bouncer(batch: Any, rng: np.random.Generator) -> Policy:
    """Go straight, and turn to a free side when blocked or by chance. It has no memory."""

    def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
        seen, (side, chance) = _View(observations, batch.view), rng.random((2, len(starts)))
        to_right = np.where(seen.left == seen.right, side < 0.5, seen.left)
        turns = seen.ahead | ((chance < _TURN) & ~(seen.left & seen.right))
        return seen.using_things(np.where(turns, np.where(to_right, _RIGHT, _LEFT), _FORWARD))

    return act


def _follow(seen: _View, was_touching: np.ndarray) -> np.ndarray:
    """Turn left where the left wall has just ended, right when blocked, and else go straight."""
    return np.select((was_touching & ~seen.left, seen.ahead), (_LEFT, _RIGHT), _FORWARD)


def wall_follower(batch: Any, rng: np.random.Generator) -> Policy:
    """Walk to a wall, and follow it by the left-hand rule. Lava counts as a wall."""
    touching = np.zeros(batch.size, bool)

    def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
        seen = _View(observations, batch.view)
        actions = seen.using_things(_follow(seen, touching & ~starts))
        touching[:] = seen.left
        return actions

    return act


def seeker(batch: Any, rng: np.random.Generator) -> Policy:
    """Follow walls, but steer for a key in sight and, holding it, for doors and the goal."""
    touching, keyless = np.zeros(batch.size, bool), batch.action_space.n <= _PICK_UP

    def act(observations: np.ndarray, starts: np.ndarray) -> np.ndarray:
        seen = _View(observations, batch.view)
        wanted = seen.keys | seen.doors | (seen.goals & (seen.holding | keyless)[:, None, None])
        ways = (
            wanted[:, :, :-1].any((1, 2)) & ~seen.ahead,
            wanted[:, : seen.middle].any((1, 2)) & ~seen.left,
            wanted[:, seen.middle + 1 :].any((1, 2)) & ~seen.right,
        )
        actions = np.select(ways, (_FORWARD, _LEFT, _RIGHT), _follow(seen, touching & ~starts))
        touching[:] = seen.left
        return seen.using_things(actions)

    return act
