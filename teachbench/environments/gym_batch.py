"""A user's own Gymnasium environment as a Batch."""

import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, flatdim, flatten

from teachbench.environments.resetting import ApplyTask, Resetter
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch, Outcome
from teachbench.tasks import Task


def _close(envs: dict[int, gymnasium.Env]) -> None:
    for env in envs.values():
        env.close()


class GymBatch(Batch):
    """An environment per slot. Observations are flattened, and continuous actions span -1 to 1.

    Its state is each slot's task and actions, which it plays again when restored.
    """

    state_fields = "size max_steps episodes observations"
    transient: ClassVar[Any] = ("make_env", "apply_task", "envs", "resetters", "own_actions")

    def __init__(
        self,
        size: int,
        *,
        make_env: Callable[[], gymnasium.Env],
        apply_task: ApplyTask | None,
        max_steps: int,
    ) -> None:
        self.size, self.max_steps = size, max_steps
        self.make_env, self.apply_task = make_env, apply_task
        self.envs: dict[int, gymnasium.Env] = {}
        self.resetters = [Resetter(apply_task) for _ in range(size)]
        weakref.finalize(self, _close, self.envs)
        self.episodes: dict[int, tuple[Task, list[Any]]] = {}
        seen, self.own_actions = self._env(0).observation_space, self.envs[0].action_space
        require(
            seen.is_np_flattenable, f"observations must be numbers, not a {type(seen).__name__}"
        )
        self.observations = np.zeros((size, flatdim(seen)), np.float32)
        self.observation_space = Box(-np.inf, np.inf, self.observations.shape[1:], np.float32)
        if isinstance(self.own_actions, Discrete):
            self.action_space = Discrete(self.own_actions.n)
        elif isinstance(self.own_actions, Box) and self.own_actions.is_bounded():
            self.action_space = Box(-1, 1, (flatdim(self.own_actions),), np.float32)
        else:
            shown = " ".join(str(self.own_actions).split())
            raise InputError(f"actions must be Discrete or a bounded Box, not {shown}")

    def _env(self, slot: int) -> gymnasium.Env:
        if slot not in self.envs:
            env = self.make_env()
            require(isinstance(env, gymnasium.Env), "make_env must return a Gymnasium environment")
            require(env not in self.envs.values(), "make_env must make a new environment each time")
            self.envs[slot] = env
        return self.envs[slot]

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        require(isinstance(value, Task), "this environment takes only tasks from its space")
        return value

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            self._observe(slot, self.resetters[slot].reset(self._env(slot), task)[0])
            require(
                not self.resetters[slot].was_swallowed,
                "a wrapper such as EpisodicLifeEnv plays on when it is reset, so episodes would be "
                "credited to tasks that were never played: leave it out of make_env",
            )
            self.episodes[slot] = task, []

    def _observe(self, slot: int, observation: Any) -> None:
        self.observations[slot] = flatten(self.envs[slot].observation_space, observation)

    def _advance(self, slot: int, action: Any) -> tuple[float, bool, bool]:
        own: Any = self.own_actions
        if isinstance(own, Discrete):
            converted = int(own.start) + int(action)
        else:
            share = (np.clip(action, -1, 1).reshape(own.shape) + 1) / 2
            converted = (own.low + share * (own.high - own.low)).astype(own.dtype)
            converted = converted.clip(own.low, own.high)
        observation, reward, terminated, truncated, _ = self.envs[slot].step(converted)
        self._observe(slot, observation)
        taken = self.episodes[slot][1]
        taken.append(action)
        return float(reward), terminated, truncated or len(taken) >= self.max_steps

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        rewards, terminated, truncated, steps = Outcome.zeros(self.size)
        for slot, action in enumerate(actions.tolist()):
            while steps[slot] < repeats[slot] and not (terminated[slot] or truncated[slot]):
                reward, terminated[slot], truncated[slot] = self._advance(slot, action)
                rewards[slot] += reward
                steps[slot] += 1
        return Outcome(rewards, terminated, truncated, steps)

    def render(self, slot: int) -> np.ndarray:
        env = self.envs[slot]
        can_draw = env.render_mode == "rgb_array"
        require(can_draw, "for pictures, give the environment 'rgb_array' mode")
        return np.asarray(env.render())

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        expected = self.observations.copy()
        for slot, (task, actions) in list(self.episodes.items()):
            self.start([slot], [task])
            for action in actions:
                self._advance(slot, action)
        if not np.array_equal(expected, self.observations, equal_nan=True):
            warnings.warn(
                "the environment played its tasks and actions differently a second time, so this "
                "run does not resume exactly: draw its randomness from `self.np_random`",
                stacklevel=1,
            )
