"""A teacher on one Gymnasium environment."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from teachbench.environments.gym_batch import ApplyTask, check_apply_task, reset_to
from teachbench.errors import require
from teachbench.tasks import DISCOUNT, Episode, Task
from teachbench.teachers import Teacher
from teachbench.wrappers import time_limits
from teachbench.wrappers.links import Direct, Mailbox

_ABANDONED_BEFORE_WARNING = 20


class CurriculumWrapper(gymnasium.Wrapper):
    """Plays the teacher's next task at each reset, and reports each episode as it ends.

    A reset that is given no seed takes the task's, so a task that is issued again replays. The
    teacher hears the rewards that reach the wrapper, so put reward scaling outside it. A
    `TimeLimit` may be on either side, though one outside is not found once `gc.freeze()` has hidden
    it. An episode that any other reset cuts short is not reported.

    Args:
        env: A single Gymnasium environment.
        teacher: Chooses the tasks. In a worker of a vector environment it may be None, as
            `share_teacher` supplies it.
        apply_task: Called as `apply_task(env, task)` before each reset. Without it, the task goes
            in as `reset(options={"task": task})`, which is how teachbench's own environments take
            it.
        success: A return to exceed (`475`), a key of the last step's info (`"is_success"`), or a
            function of the Episode. Without it, the teacher's `success_threshold` decides, if it
            knows one.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        teacher: Teacher | None,
        apply_task: ApplyTask | None = None,
        success: float | str | Callable[[Episode], bool] | None = None,
    ) -> None:
        require(
            not hasattr(env, "num_envs"),
            "CurriculumWrapper takes a single environment: wrap each worker in it, and the "
            "vector environment in teachbench.share_teacher(envs, teacher)",
        )
        require(isinstance(env, gymnasium.Env), f"give a Gymnasium environment, not {env!r}")
        check_apply_task(apply_task)
        is_rule = success is None or callable(success) or isinstance(success, Real | str)
        require(is_rule, "success is a return to exceed, an info key or a function of the Episode")
        if callable(success):
            require(_takes_one(success), "success is called with one argument, the Episode")
        super().__init__(env)
        self._link: Direct | Mailbox = Mailbox() if teacher is None else Direct(teacher)
        self._apply_task, self._success = apply_task, success
        self._task: Task | None = None
        self._length = self._abandoned = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._task is not None and self._length:
            self._close_unfinished()
        time_limits.begin_episode(self)
        task = self._link.sample()
        observation, info = reset_to(self.env, task, self._apply_task, seed, options)
        self._first = None if isinstance(observation, dict | tuple) else np.array(observation)
        self._task, self._length, self._return, self._discounted = task, 0, 0.0, 0.0
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self._task is not None:
            self._return += float(reward)
            self._discounted += DISCOUNT**self._length * float(reward)
            self._length += 1
            self._info = info
            if terminated or truncated:
                self._report()
        return observation, reward, terminated, truncated, info

    def _report(self) -> None:
        assert self._task is not None
        episode = Episode(
            task=self._task,
            total_reward=self._return,
            length=self._length,
            discounted_return=self._discounted,
            first_observation=self._first,
        )
        self._task = None
        self._link.update(replace(episode, success=self._judge(episode)))

    def _judge(self, episode: Episode) -> bool | None:
        rule = self._success
        if rule is None:
            return None
        if isinstance(rule, str):
            return bool(self._info.get(rule, False))
        return bool(rule(episode) if callable(rule) else episode.total_reward > rule)

    def _close_unfinished(self) -> None:
        """A reset in mid-episode is a time-out if a TimeLimit outside says so. Else it is lost."""
        # Past the warning such resets are the rule, and must not each cost a search.
        count, turn = self._abandoned, _ABANDONED_BEFORE_WARNING
        if time_limits.ended(self, self._length, may_search=count <= turn or count % turn == 0):
            self._report()
            return
        self._abandoned += 1
        if self._abandoned == _ABANDONED_BEFORE_WARNING:
            warnings.warn(
                "episodes are being reset before they end, and the teacher never hears of them: "
                "put whatever ends them beneath CurriculumWrapper",
                stacklevel=3,
            )

    # Vector environments find these by name, through any wrappers outside and across processes.

    def _open_mailbox(self) -> None:
        self._link, self._task = Mailbox(), None

    def _collect_mail(self) -> tuple[list[tuple[int, Episode]], bool]:
        """The finished episodes, and whether a task is wanted."""
        assert isinstance(self._link, Mailbox)
        finished, self._link.finished = self._link.finished, []
        return finished, self._link.spare is None

    def _leave_task(self, task: Task | None) -> None:
        assert isinstance(self._link, Mailbox)
        self._link.spare = task or self._link.spare

    # Gymnasium can give each worker an argument of its own only by setting an attribute.
    _letter_slot = property(lambda self: None, _leave_task)


def _takes_one(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        return False
    return True
