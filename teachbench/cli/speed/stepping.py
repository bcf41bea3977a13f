"""How fast environments step under random actions, resets included."""

import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import cycle, islice
from typing import Any

import gymnasium
import numpy as np

from teachbench.environments.maze.batch import Mazes
from teachbench.environments.maze.spaces import MazeSpace

Stepper = Callable[[np.ndarray], Any]
"""Takes an action per slot, and starts a new episode where one ends."""

_PEER = "Gymnasium BipedalWalker-v3"
_SLOTS = {"lanes": 64, "box2d": 8}
_POOL_SIZE = 64
# Whole step limits are timed, so that every reset is paid for.
_WALKER_LAP, _MAZE_LAP = 2000, 250


def _rate(step: Stepper, actions: np.ndarray, lap: int, seconds: float) -> float:
    """Steps per CPU-second. `actions` has shape (steps, slots, ...), and is played in a circle."""
    rows = cycle(actions)
    step(next(rows))
    steps, started = 0, time.process_time()
    while not steps or time.process_time() - started < seconds:
        for row in islice(rows, lap):
            step(row)
        steps += lap * actions.shape[1]
    return steps / (time.process_time() - started)


def _vector(name: str, slots: int, task: Any = None, **options: Any) -> Any:
    envs = gymnasium.make_vec(f"teachbench/{name}", slots, autoreset_mode="SameStep", **options)
    envs.reset(seed=0, options={"task": task})
    return envs


def _walker_rate(step: Stepper, shape: tuple[int, ...], seconds: float) -> float:
    actions = np.random.default_rng(0).uniform(-1, 1, (_WALKER_LAP, *shape)).astype(np.float32)
    return _rate(step, actions, _WALKER_LAP, seconds)


def _gymnasium(seconds: float) -> float:
    env = gymnasium.make("BipedalWalker-v3")
    env.reset(seed=0)
    return _walker_rate(lambda row: any(env.step(row[0])[2:4]) and env.reset(), (1, 4), seconds)


def _ours(name: str, engine: str, seconds: float, task: Any = None, **options: Any) -> float:
    envs = _vector(name, _SLOTS[engine], task, engine=engine, **options)
    return _walker_rate(envs.step, envs.action_space.shape, seconds)


def _envpool(name: str, **options: Any) -> Stepper:
    """Make an EnvPool stepper. Its resets take a step each, which count in its favour."""
    import envpool

    pool = envpool.make_gymnasium(name, num_envs=_POOL_SIZE, num_threads=1, seed=0, **options)
    pool.reset()
    return pool.step


def walker_stepping(seconds: float) -> dict[str, float]:
    rates = {_PEER: _gymnasium(seconds)}
    if find_spec("envpool"):
        step = _envpool("BipedalWalker-v3")
        rates["EnvPool BipedalWalker-v3"] = _walker_rate(step, (_POOL_SIZE, 4), seconds)
    for engine in ("box2d", "lanes"):
        rates[f"teachbench, Stump Tracks on {engine}"] = _ours("StumpTracks-v0", engine, seconds)
    return rates


def parkour_stepping(seconds: float) -> dict[str, float]:
    """The walker and the climber get the training space. The fish gets water, which costs more."""
    cases = {
        "walker": ("old_classic_bipedal", None),
        "fish": ("fish", (-0.5, -0.8, -0.2, 1, 0.25, 2, 2.5, 10)),
        "climber": ("climbing_profile_chimpanzee", None),
    }
    return {_PEER: _gymnasium(seconds)} | {
        f"teachbench, {label} on {engine}": _ours("Parkour-v0", engine, seconds, task, body=body)
        for engine in ("box2d", "lanes")
        for label, (body, task) in cases.items()
    }


def _farama() -> Stepper:
    from teachbench.environments.maze.minigrid_engine import MinigridLevel

    rng, space = np.random.default_rng(0), MazeSpace()
    env = MinigridLevel(space.sample(rng).params)
    env.reset(seed=0)

    def step(actions: np.ndarray) -> None:
        if any(env.step(actions.item())[2:4]):
            env.level = space.sample(rng).params
            env.reset()

    return step


def _empty_room() -> Stepper:
    """EnvPool plays no level of ours, so it gets a room of the same size, view and step limit.

    Its FourRooms and SimpleCrossing have walls, but corrupt memory when given a 5 x 5 view.
    """
    return _envpool("MiniGrid-Empty-16x16-v0", size=15, agent_view_size=5, max_episode_steps=250)


def _mazes(size: int) -> Stepper:
    rng, batch, once = np.random.default_rng(0), Mazes(size), np.ones(size, int)
    batch.start(range(size), [batch.space.sample(rng) for _ in range(size)])

    def step(actions: np.ndarray) -> None:
        outcome = batch.step(actions, once)
        ended = (outcome.terminated | outcome.truncated).nonzero()[0].tolist()
        batch.start(ended, [batch.space.sample(rng) for _ in ended])

    return step


def maze_stepping(seconds: float) -> dict[str, float]:
    """Steps per CPU-second under random actions, each measured for about this long.

    All have a 5 x 5 view, and all but EnvPool the same kind of level. Observations and resets
    count.
    """

    def rate(step: Stepper, slots: int) -> float:
        actions = np.random.default_rng(0).integers(7, size=(997, slots))
        return _rate(step, actions, _MAZE_LAP, seconds)

    peers = {}
    if find_spec("minigrid"):
        peers["Farama minigrid"] = rate(_farama(), 1)
    if find_spec("envpool"):
        peers["EnvPool MiniGrid, an empty room"] = rate(_empty_room(), _POOL_SIZE)
    return peers | {
        "teachbench, 64 slots": rate(_mazes(64), 64),
        "teachbench, 256 slots": rate(_mazes(256), 256),
        "teachbench, 256 slots, through Gymnasium": rate(_vector("Maze-v0", 256).step, 256),
    }
