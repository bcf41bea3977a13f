"""The base class of students, and the checks of their spaces, device and weights."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from teachbench.declare import Count, Limit, Smoke
from teachbench.errors import InputError, require
from teachbench.extras import TORCH
from teachbench.interfaces import Loop, Policy, Trajectory
from teachbench.state import Stateful
from teachbench.tasks import Estimates

Slots = Annotated[Count, Limit(16_384), Smoke(16)]
Widths = tuple[Annotated[Count, Limit(16_384)], ...]
BufferSize = Annotated[Count, Limit(10**8)]


class Student(Stateful, ABC):
    """A learner. Settings are the constructor's keyword arguments.

    The constructor refuses spaces that it cannot handle with an InputError.

    Args:
        observation_space: The space of one slot's observation.
        action_space: The space of one slot's action.
        seed: Seeds `self.rng`, from which all of the student's randomness comes.
    """

    offers: ClassVar[tuple[str, ...]] = ()
    """The services that it provides to a teacher, such as "critic"."""
    actions: ClassVar[tuple[str, ...]] = ("continuous", "discrete")
    """The kinds of action space that it can learn in. A third is "multi-discrete"."""
    _plays_groups: ClassVar[bool] = False
    """Whether `learn` takes a GroupLoop, to make several attempts at each task."""
    presets: ClassVar[Mapping[str, dict[str, Any]]] = {}
    state_fields = "rng"
    transient: ClassVar[tuple[str, ...]] = ("observation_space", "action_space")

    n_envs = 1
    """How many slots it trains on."""
    action_repeat = 1
    """For how many environment steps it holds each action."""
    give_up_after = 0
    """If positive, a walker's training episode times out after so many steps without progress."""

    def __init__(self, observation_space: Space, action_space: Space, seed: int = 0) -> None:
        self.observation_space: Any = observation_space
        self.action_space: Any = action_space
        self.rng = np.random.default_rng(seed)

    @abstractmethod
    def learn(self, loop: Loop) -> None:
        """Train briefly, such as for one rollout and update. Called until the budget is spent.

        Between calls, `get_state` holds everything.

        Args:
            loop: The slots to play. It starts episodes by itself, and says how much of the budget
                is spent.
        """

    @abstractmethod
    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        """Return the test-time policy or, with `explore`, the training policy.

        It may be called from within `loop.step`. Playing it draws on `rng` alone and changes
        nothing in the student.

        Args:
            rng: The generator for any actions that are sampled.
            explore: Whether to act as in training.
        """

    @abstractmethod
    def reset(self) -> None:
        """Forget everything learned. It is called between two calls of `learn`."""

    @abstractmethod
    def get_policy(self) -> dict[str, np.ndarray]:
        """Return all that `policy` depends on: the weights and the normaliser."""

    @abstractmethod
    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Load a saved policy.

        Args:
            arrays: What `get_policy` returned, on a student with the same spaces and network.
        """

    def diagnostics(self) -> dict[str, float]:
        """Return statistics of the latest `learn` by name, such as its losses.

        A run asks about 100 times. Answering may change nothing that the student learns.
        """
        return {}

    def budget_use(self) -> str | None:
        """Say which schedule depends on `loop.progress`. With None, runs can be continued."""
        return "the student's `budget_use` does not rule out a schedule"

    def critic(self, observations: np.ndarray) -> np.ndarray:
        """Return each observation's value in the environment's units, if "critic" is offered.

        Args:
            observations: A row for each observation.
        """
        raise NotImplementedError

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]:
        """Estimate values along these episodes with the present critic, if "values" is offered.

        Args:
            trajectories: Whole episodes, with the environment's own rewards.
        """
        raise NotImplementedError


def kind_of(actions: Space) -> Literal["continuous", "discrete", "multi-discrete"]:
    """Return the kind of action space, as `Student.actions` names it."""
    if isinstance(actions, MultiDiscrete):
        return "multi-discrete"
    return "discrete" if isinstance(actions, Discrete) else "continuous"


def check_spaces(name: str, student: Student) -> None:
    """Refuse observations that are not flat, and actions of a kind that the student lacks."""
    observations, actions = student.observation_space, student.action_space
    require(
        isinstance(observations, Box) and len(observations.shape) == 1,
        f"{name} needs flat observations, "
        f"not a {type(observations).__name__} of shape {observations.shape}",
    )
    fits = {
        "continuous": isinstance(actions, Box) and len(actions.shape) == 1 and actions.is_bounded(),
        "discrete": isinstance(actions, Discrete) and actions.start == 0,
        "multi-discrete": isinstance(actions, MultiDiscrete)
        and len(actions.shape) == 1
        and not actions.start.any(),
    }
    meanings = {"continuous": "continuous (a flat, bounded Box)", "discrete": "discrete (from 0)"}
    meanings["multi-discrete"] = "a row of those"
    wanted = " or ".join(meanings[kind] for kind in student.actions)
    require(
        any(fits[kind] for kind in student.actions),
        f"{name} needs actions that are {wanted}, not {' '.join(str(actions).split())}",
    )


def read_device(name: str) -> Any:
    """Return the torch device of this name, if this computer has it."""
    TORCH.require(f"device {name!r}")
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
    """Raise if these arrays or tensors hold an infinity or a NaN."""
    if not all((abs(each) < math.inf).all() for each in weights):
        raise FloatingPointError("the student has diverged: its weights are no longer finite")
