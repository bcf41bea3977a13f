"""The peers' learners, at the settings of the rows of ours that they are compared with."""

import os
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO as StockPPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from torch import Tensor, nn

from teachbench.cli.speed.pool_adapter import PoolVecEnv
from teachbench.names import PROFILES
from teachbench.settings import resolve_settings
from teachbench.students.ppo import PPO

ROLLOUT, BATCH_SIZE, EPOCHS, HIDDEN = 8192, 1024, 5, (64, 64)
"""The walkers' equal settings. Every peer's activation is tanh."""


def gymnasium_walkers(count: int) -> VecEnv:
    return DummyVecEnv([lambda: gymnasium.make("BipedalWalker-v3")] * count)


def envpool_walkers(count: int, **options: Any) -> VecEnv:
    import envpool

    options = {"num_envs": count, "num_threads": 1, "seed": 0, **options}
    return PoolVecEnv(envpool.make_gymnasium("BipedalWalker-v3", **options))


def _at_equal_settings(algorithm: Any, envs: VecEnv) -> Any:
    return algorithm(
        "MlpPolicy",
        envs,
        n_steps=ROLLOUT // envs.num_envs,
        batch_size=BATCH_SIZE,
        n_epochs=EPOCHS,
        policy_kwargs={"net_arch": list(HIDDEN)},
        device="cpu",
        seed=0,
    )


def sb3_ppo(envs: VecEnv) -> Any:
    return _at_equal_settings(StockPPO, envs)


def sbx_ppo(envs: VecEnv) -> Any:
    import jax

    # Handing such small arrays to other threads only costs CPU time. JAX reads these when it
    # first computes.
    os.environ["PJRT_NPROC"] = "1"
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jax.config.update("jax_platforms", "cpu")
    import sbx

    model = _at_equal_settings(sbx.PPO, envs)
    # The value of one observation would be compiled at the first time-out, long after warm-up.
    observation = model.policy.prepare_obs(envs.observation_space.sample())[0]
    model.vf.apply(model.policy.vf_state.params, observation).flatten()
    return model


class _PapersEncoder(BaseFeaturesExtractor):
    """The maze papers' encoder. Stable-Baselines3 gives it the heading as a one-hot vector."""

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


def recurrent_ppo() -> Any:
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
