"""A teacher on one Gymnasium environment."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import Autoreset, NormalizeReward, TimeLimit

from teachbench.environments.judging import Judge, Success, SuccessAt
from teachbench.environments.resetting import (
    ApplyTask,
    Resetter,
    check_apply_task,
    doubt,
    layers_of,
    resetting_layers,
)
from teachbench.errors import require
from teachbench.introspection import forwards_refusals
from teachbench.tasks import DISCOUNT, Episode, Task
from teachbench.teachers import Teacher
from teachbench.wrappers.dispatch import Reply, TaskMessage, TaskQueue
from teachbench.wrappers.links import LocalLink
from teachbench.wrappers.specs import spec_of

_MOST_STEPS_PAST_THE_END = 100


class CurriculumWrapper(gymnasium.Wrapper):
    """Plays the teacher's next task at each reset, and reports each episode as it ends.

    A reset that is given no seed takes the task's, so a task that is issued again replays. The
    teacher gets the rewards that reach the wrapper, so put reward scaling outside it. A
    `TimeLimit` may be on either side. An episode that any other reset cuts short is not reported.

    Args:
        env: A single Gymnasium environment.
        teacher: Chooses the tasks. In a worker of a vector environment it may be None, as
            `share_teacher` supplies it.
        apply_task: Called as `apply_task(env, task)` before each reset. Without it, the task goes
            in as `reset(options={"task": task})`, which is how teachbench's own environments take
            it.
        success: A return to exceed (`475`), a key of `info` (`"is_success"`), or a
            function of the Episode. Without it, the teacher's `success_threshold` decides, if it
            knows one.
        success_at: Whether a key of `info` counts at the `"last"` step only, or at `"any"` step.
    """

    @forwards_refusals
    def __init__(
        self,
        env: gymnasium.Env,
        teacher: Teacher | None,
        apply_task: ApplyTask | None = None,
        success: Success = None,
        *,
        success_at: SuccessAt = "last",
    ) -> None:
        require(
            not hasattr(env, "num_envs"),
            "CurriculumWrapper takes a single environment: wrap each worker in it, and the "
            "vector environment in teachbench.share_teacher(envs, teacher)",
        )
        require(isinstance(env, gymnasium.Env), f"give a Gymnasium environment, not {env!r}")
        check_apply_task(apply_task)
        self._judge, self._resetter = Judge(success, success_at), Resetter(apply_task)
        super().__init__(env)
        self._link: LocalLink | TaskQueue = TaskQueue() if teacher is None else LocalLink(teacher)
        self._task: Task | None = None
        self._is_playing = self._is_reported = False
        self._length = self._overrun = 0
        beneath = list(layers_of(env))
        self._restarts_itself = any(isinstance(layer, Autoreset) for layer in beneath)
        for layer in beneath:
            require(
                not isinstance(layer, CurriculumWrapper),
                "the CurriculumWrapper beneath this one would apply its own task last: use only "
                "one, whose teacher's space has all the parameters",
            )
            require(
                not (isinstance(layer, NormalizeReward) and layer.update_running_mean),
                "the teacher would hear returns on the drifting scale of NormalizeReward: put that "
                "outside CurriculumWrapper",
            )

    @property
    def spec(self) -> EnvSpec:  # type: ignore[override]
        return spec_of(self)

    @forwards_refusals
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._is_playing and self._length:
            self._end(is_cut=not self._has_timed_out())
        task = self._link.sample()
        outside = resetting_layers(self)
        observation, info = self._resetter.reset(self.env, task, seed, options, outside)
        if self._resetter.was_swallowed and self._task is not None:  # The old task goes on.
            self._link.put_back(task)
            self._resetter.apply(self.env, self._task)
        else:
            self._task, self._is_reported = task, not self._link.is_paused
        self._first = None if isinstance(observation, dict | tuple) else np.array(observation)
        self._is_playing, self._length, self._return, self._discounted = True, 0, 0.0, 0.0
        self._overrun = 0
        self._judge.begin()
        return observation, info

    @forwards_refusals
    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._task is not None and not self._is_playing:
            if self._restarts_itself:  # Autoreset would, and with the old task.
                observation, info = self.reset()
                return observation, 0.0, False, False, info
            self._step_past_the_end()
        self._link.note_step()
        self._is_reported &= not self._link.is_paused
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._is_playing:
            self._return += float(reward)
            self._discounted += DISCOUNT**self._length * float(reward)
            self._length += 1
            self._judge.observe(info)
            if terminated or truncated:
                self._end(is_cut=False)
        return observation, reward, terminated, truncated, info

    def _step_past_the_end(self) -> None:
        self._overrun += not self._link.is_paused
        if self._overrun >= _MOST_STEPS_PAST_THE_END:
            doubt(
                self.env,
                "the environment plays on after its episode has ended, and so gets no new task: "
                "call reset when an episode ends",
            )

    def _has_timed_out(self) -> bool:
        """Return whether a TimeLimit outside has ended the episode. Its limit is not public."""
        limits = (each for each in resetting_layers(self) if isinstance(each, TimeLimit))
        return any(self._length >= limit._max_episode_steps for limit in limits)

    def _episode(self) -> Episode:
        """Return the latest episode, as far as it has been played."""
        assert self._task is not None
        episode = Episode(
            task=self._task,
            total_reward=self._return,
            length=self._length,
            discounted_return=self._discounted,
            first_observation=self._first,
        )
        return replace(episode, success=self._judge.verdict(episode, self.env))

    def _end(self, is_cut: bool) -> None:
        self._is_playing = False
        self._resetter.end_episode()
        episode = self._episode() if self._is_reported else None
        (self._link.cut if is_cut else self._link.update)(episode)

    def _around(self, env: gymnasium.Env) -> CurriculumWrapper:
        teacher = self._link.teacher if isinstance(self._link, LocalLink) else None
        rule, at = self._judge.rule, self._judge.at
        return CurriculumWrapper(env, teacher, self._resetter.apply_task, rule, success_at=at)

    def _pause(self, tests: Iterator[Task] | None) -> None:
        assert isinstance(self._link, LocalLink)
        self._link.tests = tests

    # Vector environments find these by name, through any wrappers outside and across processes.

    def _open_queue(self) -> None:
        self._link, self._task, self._is_playing = TaskQueue(), None, False

    def _collect_episodes(self) -> Reply:
        assert isinstance(self._link, TaskQueue)
        return self._link.collect()

    def _queue_task(self, message: TaskMessage | None) -> None:
        assert isinstance(self._link, TaskQueue)
        self._link.spare = message or self._link.spare

    # Gymnasium can give each worker an argument of its own only by setting an attribute.
    _queued_task = property(lambda self: None, _queue_task)
