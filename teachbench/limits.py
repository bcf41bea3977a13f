"""The largest sizes that our teachers, students and profiles take. docs/sweeps.md states them."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from teachbench.errors import require

MOST_COUNT = 10**7
"""The limit of a setting that declares no `Limit`."""
MOST_LAYERS = 100
MOST_WEIGHTS = 10**8
MOST_ROLLOUT = 10**7
MOST_ENVS = 16_384
"""The limit of `n_envs` in a user's own student."""


def check_sizes(owner: str, settings: Mapping[str, Any], limits: Mapping[str, int]) -> None:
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
