"""The student of an environment that simulates its own learner."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from gymnasium import spaces

from teachbench.declare import Count, Limit, configurable
from teachbench.errors import require
from teachbench.interfaces import Loop, Policy
from teachbench.students.base import Student

_STEPS_PER_CALL = 250


@configurable
class Simulated(Student):
    """Plays one-step episodes with the only action. Its critic recalls the latest rewards.

    Args:
        n_envs: Tasks in play at once. Above 1, episodes come back late, as with a real student.
    """

    offers = ("critic",)
    actions = ("discrete",)
    state_fields = "values"

    n_envs: Annotated[Count, Limit(16_384)] = 1

    def __post_init__(self) -> None:
        is_discrete = isinstance(self.observation_space, spaces.Discrete)
        is_toy = is_discrete and self.action_space == spaces.Discrete(1)
        require(is_toy, "the simulated student fits only the toy")
        self.reset()

    def learn(self, loop: Loop) -> None:
        actions = np.zeros(self.n_envs, int)
        for _ in range(_STEPS_PER_CALL):
            if loop.progress >= 1:
                return
            step = loop.step(actions)
            self.values[step.next_observations[step.learnable]] = step.rewards[step.learnable]

    def policy(self, rng: np.random.Generator, explore: bool = False) -> Policy:
        return lambda observations, starts: np.zeros(len(observations), int)

    def reset(self) -> None:
        self.values = np.zeros(self.observation_space.n)

    def budget_use(self) -> str | None:
        return None

    def critic(self, observations: np.ndarray) -> np.ndarray:
        return self.values[np.asarray(observations, int)]

    def get_policy(self) -> dict[str, np.ndarray]:
        return {"values": self.values.copy()}

    def set_policy(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.values = np.array(arrays["values"])
