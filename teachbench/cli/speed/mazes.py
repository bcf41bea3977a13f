"""How fast mazes step."""

import time
from collections.abc import Callable
from functools import partial
from itertools import cycle

import gymnasium
import numpy as np

from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.minigrid_engine import MinigridLevel
from teachbench.environments.maze.spaces import MazeSpace

Stepper = Callable[[np.ndarray], int]
"""Takes an action per slot, starts a new random level where one ends, and counts its steps."""


def _farama(size: int) -> Stepper:
    rng, space = np.random.default_rng(0), MazeSpace()
    env = MinigridLevel(space.sample(rng).params)
    env.reset(seed=0)

    def step(actions: np.ndarray) -> int:
        if any(env.step(actions.item())[2:4]):
            env.level = space.sample(rng).params
            env.reset()
        return 1

    return step


def _batch(size: int) -> Stepper:
    rng, batch, once = np.random.default_rng(0), Mazes(size), np.ones(size, int)
    batch.start(range(size), [batch.space.sample(rng) for _ in range(size)])

    def step(actions: np.ndarray) -> int:
        outcome = batch.step(actions, once)
        ended = (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
        batch.start(ended, [batch.space.sample(rng) for _ in ended])
        return size

    return step


def _vector(size: int) -> Stepper:
    envs = gymnasium.make_vec("teachbench/Maze-v0", size, autoreset_mode="SameStep")
    envs.reset(seed=0)
    return lambda actions: len(envs.step(actions)[1])


def _rate(make: Callable[[int], Stepper], size: int, seconds: float) -> float:
    step, actions = make(size), cycle(np.random.default_rng(0).integers(7, size=(997, size)))
    step(next(actions))
    steps, started = 0, time.process_time()
    while not steps or time.process_time() - started < seconds:
        # Whole step limits, so that the resets are all counted.
        steps += sum(step(next(actions)) for _ in range(250))
    return steps / (time.process_time() - started)


def maze_stepping(seconds: float) -> dict[str, float]:
    """Steps per CPU-second under random actions, each measured for about this long.

    All play the same kind of level with the same 5 x 5 view. Observations and resets count.
    """
    rate = partial(_rate, seconds=seconds)
    return {
        "Farama minigrid": rate(_farama, 1),
        "teachbench, 64 slots": rate(_batch, 64),
        "teachbench, 256 slots": rate(_batch, 256),
        "teachbench, 256 slots, through Gymnasium": rate(_vector, 256),
    }
