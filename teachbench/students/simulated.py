"""The student of an environment that simulates its own learner."""

from collections.abc import Mapping

import numpy as np
from gymnasium import Space, spaces

from teachbench.errors import require
from teachbench.interfaces import Loop, Policy
from teachbench.students.base import Student

_STEPS_PER_CALL = 250


class Simulated(Student):
    """Plays one-step episodes with the only action. Its critic recalls the latest rewards.

    Args:
        n_envs: Tasks in play at once. Above 1, episodes come back late, as with a real student.
    """

    offers = ("critic",)
    actions = ("discrete",)
    state_fields = "n_envs values"

    def __init__(
        self, observation_space: Space, action_space: Space, seed: int = 0, *, n_envs: int = 1
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        require(
            isinstance(observation_space, spaces.Discrete) and action_space == spaces.Discrete(1),
            "the simulated student fits only the toy",
        )
        require(n_envs >= 1, f"n_envs must be at least 1, not {n_envs}")
        self.n_envs = n_envs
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
