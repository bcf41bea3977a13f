"""What the call stack tells. Wrappers link only inward, so it alone shows what lies outside one."""

import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any

from teachbench.environments.resetting import layers_of

_CALLBACK_EVENTS = frozenset(["on_step", "on_rollout_start", "on_rollout_end"])


def _frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def resetting_layers(env: Any) -> Iterator[Any]:
    """The wrappers outside `env` through which the present reset has come."""
    for frame in _frames():
        if frame.f_code.co_name == "reset":
            outer = frame.f_locals.get("self")
            if outer is not env and any(layer is env for layer in layers_of(outer)):
                yield outer


def is_in_evaluation() -> bool:
    """Whether this is within Stable-Baselines3's `evaluate_policy`, which EvalCallback uses too."""
    return any(
        frame.f_code.co_name == "evaluate_policy"
        and frame.f_globals.get("__name__", "").startswith(("stable_baselines3.", "sb3_contrib."))
        for frame in _frames()
    )


def is_in_rollout() -> bool:
    """Whether an on-policy learner of Stable-Baselines3 is itself the caller, not its callbacks."""
    for frame in _frames():
        if (name := frame.f_code.co_name) in _CALLBACK_EVENTS:
            return False
        if name == "collect_rollouts":
            return True
    return False
