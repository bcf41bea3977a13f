"""A user's learner as two functions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from teachbench.errors import require
from teachbench.own_code.annotations import signature


def _takes(function: Callable[..., Any], name: str) -> bool:
    try:
        return name in signature(function).parameters
    except ValueError:  # A built-in function.
        return False


def _is_number(value: Any) -> bool:
    return isinstance(value, Real)


def _array(result: Any) -> np.ndarray:
    return np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)


@dataclass(frozen=True)
class Learner:
    """Your learner, as `share_teacher` needs it: arrays in, arrays or tensors out, a row each.

    Observations are batched as your vector environment batches them, in any number. Both functions
    may be called from within its `step` and `reset`.

    Args:
        act: `act(observations)` gives actions, sampled as in training. Probes need it. If it has an
            argument `masks`, that gets the environment's `action_masks()` or `info["action_mask"]`.
        value: `value(observations)` gives the critic's values. Without it, there are none.
        gamma: Your discount.
        gae_lambda: Your λ of generalised advantage estimation.
        recurrent: Whether both are called as `(observations, state, starts)`, and return their
            result with the next state. The state is yours, and None at first. `starts` marks the
            rows whose episode has just begun.
        reward_scale: What your loop multiplies rewards by before the critic learns from them.
        bootstrap_timeouts: Whether your loop takes the critic's value after a truncated episode. If
            not, as in CleanRL's PPO, a time-out is terminal in the teacher's values too.
    """

    act: Callable[..., Any] | None = None
    value: Callable[..., Any] | None = None
    gamma: float = 0.99
    gae_lambda: float = 0.95
    recurrent: bool = False
    reward_scale: float = 1.0
    bootstrap_timeouts: bool = True

    def __post_init__(self) -> None:
        require(self.act or self.value, "a Learner needs act, value or both")
        for name in ("act", "value"):
            given = getattr(self, name)
            require(given is None or callable(given), f"{name} is a function of the observations")
        for name in ("gamma", "gae_lambda"):
            given = getattr(self, name)
            require(_is_number(given) and 0 <= given <= 1, f"{name} must be from 0 to 1")
        scale = self.reward_scale
        require(_is_number(scale) and 0 < scale < math.inf, "reward_scale must be above 0")

    @property
    def _takes_masks(self) -> bool:
        return self.act is not None and _takes(self.act, "masks")

    def _call(
        self, name: str, observations: Any, state: Any, starts: np.ndarray, **more: Any
    ) -> tuple[np.ndarray, Any]:
        """Call `act` or `value`, and return its checked result with the next state."""
        function = getattr(self, name)
        require(function, f"this teacher needs the learner's {name}: give it to teachbench.Learner")
        if self.recurrent:
            pair = function(observations, state, starts, **more)
            is_pair = isinstance(pair, tuple) and len(pair) == 2
            require(is_pair, f"a recurrent learner's {name} returns its result and the next state")
            result, state = pair
        else:
            result = function(observations, **more)
            require(not isinstance(result, tuple), f"{name} must return one array, not a tuple")
        array, rows = _array(result), len(starts)
        fits = array.size == rows if name == "value" else array.shape[:1] == (rows,)
        require(fits, f"{name} was given {rows} observations, and returned shape {array.shape}")
        return array, state
