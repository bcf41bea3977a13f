"""One teacher for all the workers of a vector environment."""

import math
from dataclasses import replace
from typing import Any, cast

import gymnasium
import numpy as np

from teachbench.environments.gym_api import VectorEnv
from teachbench.environments.player import Player
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch, Outcome
from teachbench.tasks import Task
from teachbench.teachers import Teacher
from teachbench.wrappers.links import UNWRAPPED, Direct, Round


class SharedVectorEnv(gymnasium.vector.VectorWrapper):
    def __init__(self, envs: gymnasium.vector.VectorEnv, teacher: Teacher) -> None:
        super().__init__(envs)
        workers: Any = envs.unwrapped
        require(
            hasattr(workers, "call"),
            "share_teacher needs separate workers: make them with vectorization_mode='sync'",
        )
        require(all(workers.call("has_wrapper_attr", "_open_mailbox")), UNWRAPPED)
        self._round = Round(
            teacher,
            envs.num_envs,
            lambda: workers.call("_collect_mail"),
            lambda tasks: workers.set_attr("_letter_slot", tasks),
        )
        workers.call("_open_mailbox")

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        self._round.make()
        result = self.env.reset(seed=seed, options=options)
        self._round.make()
        return result

    def step(self, actions: Any) -> Any:
        result = self.env.step(actions)
        if result[2].any() or result[3].any():
            self._round.make()
        return result


class _TaughtBatch:
    """Stands in for the batch of one of our own vector environments, which have no workers."""

    def __init__(self, batch: Batch, teacher: Teacher) -> None:
        batch = getattr(batch, "untaught", batch)  # A new teacher replaces the old.
        self.untaught, self.link = batch, Direct(teacher)
        self.player = Player(batch, math.inf, lambda task: batch.read_task(task, teacher.rng))
        self.observations, self.render = batch.observations, batch.render
        self.start, self.start_options = self.player.start, ()

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        return self.link.sample()

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        outcome, ended = self.player.step(actions, repeats)
        for episode in ended.values():
            self.link.update(replace(episode, success=None))
        return outcome


def share_teacher(envs: Any, teacher: Teacher) -> Any:
    """Give all the workers of a vector environment one teacher.

    A worker holds its next task in advance, so a task is chosen one episode before it is played.

    Args:
        envs: Gymnasium's `SyncVectorEnv` or `AsyncVectorEnv`, in any autoreset mode, or
            Stable-Baselines3's `DummyVecEnv` or `SubprocVecEnv`. Each worker's environment must
            hold a CurriculumWrapper, at any depth. teachbench's own vector environments need no
            wrapper.
        teacher: Stays in this process, and replaces any that the workers were given.

    Returns:
        The vector environment to use in place of `envs`.
    """
    if isinstance(envs, gymnasium.vector.VectorEnv):
        if isinstance(ours := envs.unwrapped, VectorEnv):
            ours.batch = cast(Batch, _TaughtBatch(ours.batch, teacher))
            return envs
        return SharedVectorEnv(envs, teacher)
    if hasattr(envs, "env_method"):
        from teachbench.wrappers.sb3 import SharedVecEnv

        return SharedVecEnv(envs, teacher)
    raise InputError(f"share_teacher takes a vector environment, not a {type(envs).__name__}")
