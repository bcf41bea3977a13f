"""How fast whole training goes: environment, curriculum, acting and updates."""

import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from stable_baselines3.common.logger import Logger
from threadpoolctl import threadpool_limits

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.cli.speed.learners import (
    BATCH_SIZE,
    EPOCHS,
    HIDDEN,
    ROLLOUT,
    envpool_walkers,
    gymnasium_walkers,
    recurrent_ppo,
    sb3_ppo,
    sbx_ppo,
)
from teachbench.names import PROFILES
from teachbench.rollout.collector import Collector
from teachbench.settings import resolve_settings
from teachbench.students.ppo import PPO
from teachbench.teachers import make_teacher

Trainer = Callable[[], int]
"""Does one rollout and its update, and returns the environment steps so far."""


def _ours(profile_name: str, **given: Any) -> Trainer:
    """Build our PPO with these settings, or else with the profile's own."""
    profile = PROFILES.load(profile_name)()
    settings = resolve_settings(PPO, given or profile.student_settings["ppo"], "student")
    batch = profile.make_batch(settings["n_envs"], None)
    student = PPO(batch.observation_space, batch.action_space, **settings)
    teacher, player = make_teacher("random", profile.space), Collector(batch, 0)
    batch.patience, repeat = student.give_up_after, student.action_repeat
    curriculum = Curriculum(
        teacher, player, budget=10**12, action_repeat=repeat, queue=profile.queue
    )
    curriculum.begin()

    def train() -> int:
        student.learn(curriculum)
        return curriculum.steps

    return train


def _peer(model: Any) -> Trainer:
    # The default logger makes a temporary folder at every call.
    model.set_logger(Logger(None, []))
    return lambda: model.learn(1, reset_num_timesteps=False).num_timesteps


def _rates(trainers: dict[str, Trainer], seconds: float) -> dict[str, float]:
    """Measure steps per CPU-second, interleaving the trainers so that load slows all alike."""
    with threadpool_limits(1):
        # The first rollout and update compile or load code, which is no part of anyone's speed.
        untimed = {label: train() for label, train in trainers.items()}
        steps, spent = dict(untimed), dict.fromkeys(trainers, 0.0)
        while min(spent.values()) <= seconds:
            label, started = min(spent, key=spent.__getitem__), time.process_time()
            steps[label] = trainers[label]()
            spent[label] += time.process_time() - started
    return {label: (steps[label] - untimed[label]) / spent[label] for label in trainers}


def _walker_peers() -> dict[str, Any]:
    models = {"Stable-Baselines3 PPO, 16 BipedalWalker-v3": sb3_ppo(gymnasium_walkers(16))}
    if find_spec("sbx"):
        models["SBX PPO, 256 BipedalWalker-v3"] = sbx_ppo(gymnasium_walkers(256))
    if find_spec("envpool"):
        models["Stable-Baselines3 PPO, 256 on EnvPool"] = sb3_ppo(envpool_walkers(256))
    if find_spec("sbx") and find_spec("envpool"):
        models["SBX PPO, 256 on EnvPool"] = sbx_ppo(envpool_walkers(256))
    return models


def walker_training(seconds: float) -> dict[str, float]:
    """Steps per CPU-second, each measured for about this long and for at least one rollout.

    All but the last have 64-64 tanh networks, 8,192 steps per rollout, 5 epochs of minibatches of
    1,024, and no action repeat.
    """
    trainers = {label: _peer(model) for label, model in _walker_peers().items()}
    equal = {"hidden": HIDDEN, "batch_size": BATCH_SIZE, "epochs": EPOCHS, "action_repeat": 1}
    for slots in 16, 64:
        trainers[f"teachbench, equal settings, {slots} slots"] = _ours(
            "baseline", n_envs=slots, rollout_length=ROLLOUT // slots, activation="tanh", **equal
        )
    return _rates(trainers | {"teachbench, default student": _ours("baseline")}, seconds)


def maze_training(seconds: float) -> dict[str, float]:
    """As `walker_training`. All but the last have the network and settings of "maze-paper".

    The peer is left out unless sb3-contrib and minigrid are installed.
    """
    trainers = {}
    if find_spec("sb3_contrib") and find_spec("minigrid"):
        trainers["sb3-contrib RecurrentPPO, Farama minigrid"] = _peer(recurrent_ppo())
    trainers["teachbench, the papers' network"] = _ours("maze", preset="maze-paper")
    trainers["teachbench, default student"] = _ours("maze-60")
    return _rates(trainers, seconds)
