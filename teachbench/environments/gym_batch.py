"""A user's own Gymnasium environment as a Batch."""

import warnings
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from teachbench.environments.gym_spaces import Actions, Observations
from teachbench.environments.judging import EPISODES_WITHOUT_KEY, Judge, Success, SuccessAt
from teachbench.environments.resetting import ApplyTask, Resetter, layers_of
from teachbench.errors import require
from teachbench.interfaces import Batch, Outcome
from teachbench.rollout.collector import Collector
from teachbench.tasks import Episode, Task

_WARM_UP_STEPS = 2000


def _close(envs: dict[int, gymnasium.Env]) -> None:
    for env in envs.values():
        env.close()


def _check_layers(env: gymnasium.Env) -> None:
    for layer in layers_of(env):
        require(
            not hasattr(layer, "_open_queue"),
            "a CurriculumWrapper would put its own tasks in place of the run's: leave it out of "
            "make_env, and give apply_task to gym_profile",
        )
        require(
            not (
                isinstance(layer, NormalizeObservation | NormalizeReward)
                and layer.update_running_mean
            ),
            f"{type(layer).__name__} starts afresh in every test, so scores would be wrong: "
            "leave it out of make_env, since students normalise for themselves",
        )


class GymBatch(Batch):
    """An environment per slot. Observations are flattened, and continuous actions span -1 to 1.

    Its state is each slot's task and actions, which it plays again when restored.
    """

    state_fields = "size max_steps episodes observations"
    transient = ("make_env", "apply_task", "envs", "resetters", "encoder", "decoder", "rule")

    def __init__(
        self,
        size: int,
        *,
        make_env: Callable[[], gymnasium.Env],
        apply_task: ApplyTask | None,
        max_steps: int,
        success: Success = None,
        success_at: SuccessAt = "last",
    ) -> None:
        self.rule = Judge(success, success_at)
        self.size, self.max_steps = size, max_steps
        self.make_env, self.apply_task = make_env, apply_task
        self.envs: dict[int, gymnasium.Env] = {}
        self.resetters = [Resetter(apply_task) for _ in range(size)]
        weakref.finalize(self, _close, self.envs)
        self.episodes: dict[int, tuple[Task, list[Any]]] = {}
        self.encoder = Observations(self._env(0).observation_space)
        self.decoder = Actions(self.envs[0].action_space)
        self.observation_space, self.action_space = self.encoder.space, self.decoder.space
        self.observations = np.zeros((size, *self.encoder.space.shape), np.float32)

    def _env(self, slot: int) -> gymnasium.Env:
        if slot not in self.envs:
            env = self.make_env()
            require(isinstance(env, gymnasium.Env), "make_env must return a Gymnasium environment")
            require(env not in self.envs.values(), "make_env must make a new environment each time")
            _check_layers(env)
            self.envs[slot] = env
        return self.envs[slot]

    def start(self, slots: Sequence[int], tasks: Sequence[Task]) -> None:
        for slot, task in zip(slots, tasks, strict=True):
            self._observe(slot, self.resetters[slot].reset(self._env(slot), task)[0])
            require(
                not self.resetters[slot].was_swallowed,
                "a wrapper such as EpisodicLifeEnv plays on when it is reset, so episodes would be "
                "credited to tasks that were never played: leave it out of make_env",
            )
            self.episodes[slot] = task, []
            self.rule.begin(slot)

    def _observe(self, slot: int, observation: Any) -> None:
        self.observations[slot] = self.encoder.row(observation)

    def _advance(self, slot: int, action: Any) -> tuple[float, bool, bool]:
        own = self.decoder.converted(action)
        observation, reward, terminated, truncated, info = self.envs[slot].step(own)
        self._observe(slot, observation)
        self.rule.observe(info, slot)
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

    def judge(self, slot: int, episode: Episode) -> Episode:
        self.resetters[slot].end_episode()
        verdict = self.rule.verdict(episode, self.envs[slot], slot)
        return episode if verdict is None else replace(episode, success=verdict)

    def warm_up(self, task: Task) -> None:
        """Play a step, or whole episodes if an unread task or success key shows only at the end."""
        episodes = EPISODES_WITHOUT_KEY if isinstance(self.rule.rule, str) else 1
        needs_episodes = self.apply_task is None or self.rule.rule is not None
        collector = Collector(self, 0)
        collector.start([0], [task])
        self.action_space.seed(0)
        for _ in range(_WARM_UP_STEPS if needs_episodes else 1):
            if collector.step(np.array([self.action_space.sample()]), np.ones(1, int))[1]:
                if not (episodes := episodes - 1):
                    return
                collector.start([0], [task])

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
