"""What students check: their settings, their spaces, their device and their weights."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from teachbench.errors import InputError, require
from teachbench.students.base import Student

_RANGES: list[tuple[str, Callable[[Any], bool], str]] = [
    (
        "at least 1",
        lambda value: value >= 1,
        "n_envs action_repeat batch_size buffer_size train_freq gradient_steps n_steps n_epochs "
        "policy_delay target_update_interval rollout_length sequence_length epochs "
        "imitation_buffer imitation_batch halving_steps noise_steps",
    ),
    (
        "above 0",
        lambda value: value > 0,
        "learning_rate reward_scale max_grad_norm clip_range clip_range_vf target_kl "
        "exploration_fraction clip value_clip imitation_rate subgoal_reward",
    ),
    (
        "0 or more",
        lambda value: value >= 0,
        "learning_starts ent_coef vf_coef action_noise target_policy_noise target_noise_clip "
        "filters memory value_weight entropy_weight advantage_floor imitation_before "
        "imitation_during give_up_after",
    ),
    (
        "between 0 and 1",
        lambda value: 0 <= value <= 1,
        "gamma gae_lambda tau exploration_initial_eps exploration_final_eps subgoal_accuracy "
        "average",
    ),
    (
        "widths of at least 1",
        lambda widths: min(widths, default=0) >= 1,
        "hidden shared convolutions",
    ),
    ("two numbers above 0", lambda pair: min(pair) > 0, "noise"),
]


def check_ranges(**settings: Any) -> None:
    """Check the settings whose names mean the same to every learner. None and words pass."""
    for wanted, holds, names in _RANGES:
        for name in names.split():
            value = settings.get(name)
            if value is not None and not isinstance(value, str):
                require(holds(value), f"student setting {name} must be {wanted}, not {value}")


def kind_of(actions: Space) -> Literal["continuous", "discrete", "multi-discrete"]:
    """As `Student.actions` names it."""
    if isinstance(actions, MultiDiscrete):
        return "multi-discrete"
    return "discrete" if isinstance(actions, Discrete) else "continuous"


def check_spaces(name: str, student: Student) -> None:
    """Observations must be flat vectors, and actions of a kind that the student declares."""
    seen, done = student.observation_space, student.action_space
    require(
        isinstance(seen, Box) and len(seen.shape) == 1,
        f"{name} needs flat observations, not a {type(seen).__name__} of shape {seen.shape}",
    )
    fits = {
        "continuous": isinstance(done, Box) and len(done.shape) == 1 and done.is_bounded(),
        "discrete": isinstance(done, Discrete) and done.start == 0,
        "multi-discrete": isinstance(done, MultiDiscrete)
        and len(done.shape) == 1
        and not done.start.any(),
    }
    meanings = {"continuous": "continuous (a flat, bounded Box)", "discrete": "discrete (from 0)"}
    meanings["multi-discrete"] = "a row of those"
    wanted = " or ".join(meanings[kind] for kind in student.actions)
    require(
        any(fits[kind] for kind in student.actions),
        f"{name} needs actions that are {wanted}, not {' '.join(str(done).split())}",
    )


def read_device(name: str) -> Any:
    """The torch device of this name, if this computer has it."""
    import torch

    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"unknown device {name!r}; try cpu, cuda, cuda:1 or mps") from None
    if device.type != "cpu":
        present = torch.accelerator.current_accelerator(check_available=True)
        count = torch.accelerator.device_count() if present and present.type == device.type else 0
        require((device.index or 0) < count, f"device {name!r} is not available here; use cpu")
    return device


def check_finite(weights: Iterable[Any]) -> None:
    """Of arrays or tensors."""
    if not all((abs(each) < math.inf).all() for each in weights):
        raise FloatingPointError("the student has diverged: its weights are no longer finite")
