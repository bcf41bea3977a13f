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
_LEAN = {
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
}
_PARKOUR = {
    "give_up_after": 200,
    "rollout_length": 32,
    "batch_size": 512,
    "optimiser": "soap",
    "anneal": False,
    "halving_steps": 1_000_000,
    "average": 0.05,
    "gamma": 0.99,
    "gae_lambda": 0.93,
    "noise_steps": 4_000_000,
}

PRESETS: dict[str, dict[str, Any]] = {
    "stumps": {
        "give_up_after": 600,
        "batch_size": 512,
        "anneal": False,
        "halving_steps": 2_000_000,
        "average": 0.03,
        "gamma": 0.98,
        "gae_lambda": 0.8,
        "noise": (0.55, 0.15),
        "noise_steps": 4_800_000,
    },
    "parkour-walker": _PARKOUR,
    "parkour-fish": _PARKOUR | {"action_repeat": 2, "hidden": (64, 64)},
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
    "maze-lean": _LEAN,
    "maze-soap": {
        **_LEAN,
        "optimiser": "soap",
        "epochs": 1,
        "batch_size": 512,
        "learning_rate": 1.5e-3,
        "anneal": False,
        "noise": None,  # Unused here, but its schedule would put the budget into the weights.
        "average": 0.3,
        "sequence_length": 32,
        "gamma": 0.998,
        "gae_lambda": 0.97,
        "advantage_floor": 0.1,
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
