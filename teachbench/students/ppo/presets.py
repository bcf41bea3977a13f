"""Named settings for PPO."""

from typing import Any

# What is customary, where our defaults are tuned to walkers.
_USUAL = {"action_repeat": 1, "activation": "tanh", "gae_lambda": 0.95, "reward_floor": None}
_ON_MAZES = _USUAL | {
    "gamma": 0.995,
    "entropy_weight": 0.01,
    "reward_scale": 1.0,
    "bootstrap_timeouts": False,
    "sample_at_test": True,
}

PRESETS: dict[str, dict[str, Any]] = {
    # TeachMyAgent (Romac et al., 2021).
    "paper": {
        **_USUAL,
        "n_envs": 1,
        "rollout_length": 20_000,
        "shared": (400, 300),
        "hidden": (),
        "epochs": 5,
        "batch_size": 1000,
        "learning_rate": 3e-4,
        "anneal": False,
        "gamma": 0.99,
        "value_clip": 0.2,
        "value_weight": 0.25,
        "noise": None,
        "reward_scale": None,
        "sample_at_test": True,
    },
    "maze": {
        **_ON_MAZES,
        "n_envs": 128,
        "rollout_length": 32,
        "shared": (64,),
        "memory": 64,
        "hidden": (),
        "sequence_length": 16,
        "epochs": 2,
        "batch_size": 1024,
        "learning_rate": 2e-3,
    },
    "maze-lean": {
        **_ON_MAZES,
        "n_envs": 128,
        "rollout_length": 32,
        "planes": ("wall", "goal"),
        "normalise_observations": False,
        "shared": (64,),
        "memory": 64,
        "cell": "mingru",
        "hidden": (64,),
        "sequence_length": 16,
        "epochs": 2,
        "batch_size": 1024,
        "learning_rate": 1e-3,
        "advantage_floor": 0.2,
    },
    # Robust PLR (Jiang et al., 2021), on mazes with 25 walls.
    "maze-paper": {
        **_ON_MAZES,
        "n_envs": 32,
        "rollout_length": 256,
        "filters": 16,
        "memory": 256,
        "hidden": (32,),
        "sequence_length": 256,
        "epochs": 5,
        "batch_size": 8192,
        "learning_rate": 1e-4,
        "anneal": False,
        "value_clip": 0.2,
        "value_weight": 0.25,
        "normalise_observations": False,
    },
}
