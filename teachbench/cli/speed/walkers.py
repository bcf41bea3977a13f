"""How fast walkers step: random actions through Gymnasium's interface, resets included."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

_PEER = "Gymnasium BipedalWalker-v3"
_SLOTS = {"lanes": 64, "box2d": 8}
_LAP = 2000  # Whole step limits are timed, so that every reset is paid for.


def _rate(step: Callable[[np.ndarray], Any], shape: tuple[int, ...], seconds: float) -> float:
    actions = np.random.default_rng(0).uniform(-1, 1, (_LAP, *shape)).astype(np.float32)
    step(actions[0])
    steps, started = 0, time.process_time()
    while time.process_time() - started < seconds:
        for action in actions:
            step(action)
        steps += _LAP * shape[0]
    return steps / (time.process_time() - started)


def _gymnasium(seconds: float) -> float:
    env = gymnasium.make("BipedalWalker-v3")
    env.reset(seed=0)
    return _rate(lambda action: any(env.step(action[0])[2:4]) and env.reset(), (1, 4), seconds)


def _ours(name: str, engine: str, seconds: float, task: Any = None, **options: Any) -> float:
    envs = gymnasium.make_vec(
        f"teachbench/{name}", _SLOTS[engine], engine=engine, autoreset_mode="SameStep", **options
    )
    envs.reset(seed=0, options={"task": task})
    assert envs.action_space.shape
    return _rate(envs.step, envs.action_space.shape, seconds)


def walker_stepping(seconds: float) -> dict[str, float]:
    rates = {_PEER: _gymnasium(seconds)}
    with suppress(ImportError):
        import envpool

        pool = envpool.make_gymnasium("BipedalWalker-v3", num_envs=64, num_threads=1)
        pool.reset()
        rates["EnvPool BipedalWalker-v3, one thread"] = _rate(pool.step, (64, 4), seconds)
    for engine in ("box2d", "lanes"):
        rates[f"Stump Tracks on {engine}"] = _ours("StumpTracks-v0", engine, seconds)
    return rates


def parkour_stepping(seconds: float) -> dict[str, float]:
    """The walker and the climber get the training space. The fish gets water, which costs more."""
    cases = {
        "walker": ("old_classic_bipedal", None),
        "fish": ("fish", (-0.5, -0.8, -0.2, 1, 0.25, 2, 2.5, 10)),
        "climber": ("climbing_profile_chimpanzee", None),
    }
    return {_PEER: _gymnasium(seconds)} | {
        f"{label} on {engine}": _ours("Parkour-v0", engine, seconds, task, body=body)
        for engine in ("box2d", "lanes")
        for label, (body, task) in cases.items()
    }
