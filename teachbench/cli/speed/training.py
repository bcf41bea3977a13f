"""How fast whole training goes: environment, curriculum, acting and updates."""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO as StockPPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from teachbench.benchmarks.training.curriculum import Curriculum
from teachbench.environments.player import Player
from teachbench.names import PROFILES
from teachbench.settings import resolve_settings
from teachbench.students.ppo import PPO
from teachbench.teachers import make_teacher

Trainer = Callable[[], int]
"""Does one rollout and its update, and returns the environment steps so far."""

_ROLLOUT = 8192


def _ours(profile_name: str, **given: Any) -> Trainer:
    profile, settings = PROFILES.load(profile_name)(), resolve_settings(PPO, given, "student")
    batch = profile.make_batch(settings["n_envs"], None)
    student = PPO(batch.observation_space, batch.action_space, **settings)
    teacher, player = make_teacher("random", profile.space), Player(batch, 0)
    curriculum = Curriculum(teacher, player, budget=10**12, action_repeat=student.action_repeat)
    curriculum.begin()
    # One step loads or compiles the environment's code, which is no part of its speed.
    curriculum.step(student.policy(student.rng)(curriculum.observations, player.lengths == 0))
    before = curriculum.steps

    def train() -> int:
        student.learn(curriculum)
        return curriculum.steps - before

    return train


def _stock(model: Any) -> Trainer:
    return lambda: model.learn(_ROLLOUT, reset_num_timesteps=False).num_timesteps


def _rates(trainers: dict[str, Trainer], seconds: float) -> dict[str, float]:
    """Whoever has had least time goes next, so that a busy computer slows all of them alike."""
    steps, spent = dict.fromkeys(trainers, 0), dict.fromkeys(trainers, 0.0)
    with threadpool_limits(1):
        while min(spent.values()) <= seconds:
            label, started = min(spent, key=spent.__getitem__), time.process_time()
            steps[label] = trainers[label]()
            spent[label] += time.process_time() - started
    return {label: steps[label] / spent[label] for label in trainers}


def walker_training(seconds: float) -> dict[str, float]:
    """Steps per CPU-second, each measured for about this long and for at least one rollout.

    All but the last have 64-64 tanh networks, 8,192 steps per rollout, 5 epochs of minibatches of
    1,024, and no action repeat.
    """
    envs = DummyVecEnv([lambda: gymnasium.make("BipedalWalker-v3")] * 16)
    stock = StockPPO(
        "MlpPolicy", envs, n_steps=_ROLLOUT // 16, batch_size=1024, n_epochs=5, device="cpu", seed=0
    )
    trainers = {"Stable-Baselines3 PPO, 16 BipedalWalker-v3": _stock(stock)}
    equal = {"hidden": (64, 64), "batch_size": 1024, "epochs": 5, "action_repeat": 1}
    equal["activation"] = "tanh"
    for slots in 16, 64:
        trainers[f"teachbench, equal settings, {slots} slots"] = _ours(
            "baseline", n_envs=slots, rollout_length=_ROLLOUT // slots, **equal
        )
    return _rates(trainers | {"teachbench, default student": _ours("baseline")}, seconds)


class _PapersEncoder(BaseFeaturesExtractor):
    """Stable-Baselines3 hands it the heading as one-hot."""

    def __init__(self, space: gymnasium.Space) -> None:
        super().__init__(space, features_dim=149)
        self.convolution, self.heading = nn.Conv2d(3, 16, 3), nn.Linear(4, 5)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        image = self.convolution(observations["image"].permute(0, 3, 1, 2)).relu().flatten(1)
        return torch.cat([image, self.heading(observations["direction"].flatten(1))], dim=1)


def _farama(seed: int) -> gymnasium.Env:
    """Farama's minigrid, with a new random level at each reset."""
    from teachbench.environments.maze.minigrid_engine import MinigridLevel

    space, rng = PROFILES.load("maze")().space, np.random.default_rng(seed)

    class RandomLevels(MinigridLevel):
        def _gen_grid(self, width: int, height: int) -> None:
            self.level = space.sample(rng).params
            super()._gen_grid(width, height)

    env = RandomLevels(space.sample(rng).params)
    image = gymnasium.spaces.Box(0, 1, (5, 5, 3), np.float32)
    return gymnasium.wrappers.TransformObservation(
        env,
        lambda seen: {"image": seen["image"] / np.float32(10), "direction": seen["direction"]},
        gymnasium.spaces.Dict(image=image, direction=gymnasium.spaces.Discrete(4)),
    )


def _recurrent_ppo() -> Any:
    from sb3_contrib import RecurrentPPO

    paper = resolve_settings(PPO, {"preset": "maze-paper"}, "student")
    return RecurrentPPO(
        "MultiInputLstmPolicy",
        DummyVecEnv([partial(_farama, seed) for seed in range(paper["n_envs"])]),
        n_steps=paper["rollout_length"],
        n_epochs=paper["epochs"],
        clip_range_vf=paper["value_clip"],
        ent_coef=paper["entropy_weight"],
        vf_coef=paper["value_weight"],
        **{name: paper[name] for name in ("batch_size", "learning_rate", "gamma", "gae_lambda")},
        policy_kwargs={
            "features_extractor_class": _PapersEncoder,
            "lstm_hidden_size": paper["memory"],
            "shared_lstm": True,
            "enable_critic_lstm": False,
            "net_arch": list(paper["hidden"]),
        },
        device="cpu",
        seed=0,
    )


def maze_training(seconds: float) -> dict[str, float]:
    """As `walker_training`. All but the last have the network and settings of "maze-paper".

    The peer is left out unless sb3-contrib and minigrid are installed.
    """
    trainers = {}
    if find_spec("sb3_contrib") and find_spec("minigrid"):
        trainers["sb3-contrib RecurrentPPO, Farama minigrid"] = _stock(_recurrent_ppo())
    trainers["teachbench, the papers' network"] = _ours("maze", preset="maze-paper")
    trainers["teachbench, default student"] = _ours("maze", preset="maze")
    return _rates(trainers, seconds)
