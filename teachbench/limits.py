"""The largest sizes that our teachers, students and profiles take. docs/sweeps.md states them."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from teachbench.errors import require

MOST_COUNT = 10**7
"""For whatever is not listed."""
MOST_LAYERS = 100
MOST_WEIGHTS = 10**8
MOST_ROLLOUT = 10**7
_LIMITS = {
    1_000: """filters convolutions min_components max_components copies test_episodes
        cvar_episodes""",
    4_096: "memory hidden_size",
    10_000: "particles stages attempts plays_per_task probe_episodes",
    16_384: "n_envs hidden shared",
    65_536: "imitation_batch",
    10**6: "pool_size arms candidates batch tasks_per_update targets cvar_levels box_walls",
    10**8: "buffer_size batch_size period",
    # These count up to something, and claim no memory in advance.
    10**12: """fit_period copy_period first_update alpha_offset patience horizon search_steps
        learning_starts train_freq target_update_interval max_steps halving_steps noise_steps""",
}
LIMITS = {name: most for most, names in _LIMITS.items() for name in names.split()}


def check_sizes(owner: str, settings: Mapping[str, Any], limits: Mapping[str, int] = {}) -> None:
    limits = {**LIMITS, **limits}

    def check(what: str, size: int, most: int) -> None:
        require(size <= most, f"{owner} setting {what} is {size:,}; the limit is {most:,}")

    for name, value in settings.items():
        if name != "seed" and type(value) is int:
            check(name, value, limits.get(name, MOST_COUNT))
        elif name in limits and isinstance(value, tuple | list):
            check(f"{name}'s number of layers", len(value), MOST_LAYERS)
            check(f"{name}'s widest layer", max(value, default=0), limits[name])
            weights = sum(first * second for first, second in pairwise(value))
            check(f"{name}'s number of weights", weights, MOST_WEIGHTS)
    for name in settings.keys() & {"rollout_length", "n_steps"}:
        size = (settings.get("n_envs") or 1) * (settings[name] or 1)
        check(f"n_envs × {name}", size, MOST_ROLLOUT)
