"""One teacher for all the workers of a vector environment."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from teachbench.environments.gym_api import VectorEnv
from teachbench.environments.resetting import layers_of
from teachbench.errors import InputError, require
from teachbench.interfaces import Batch, Outcome
from teachbench.rollout.collector import Collector
from teachbench.tasks import Task
from teachbench.teachers import Teacher
from teachbench.wrappers.dispatch import UNWRAPPED, Dispatcher
from teachbench.wrappers.learner import Learner
from teachbench.wrappers.links import LocalLink
from teachbench.wrappers.served import (
    ServedVectorEnv,
    autoreset_mode,
    check_probes_see_alike,
    reset_mask,
)
from teachbench.wrappers.services import LearnerServices
from teachbench.wrappers.view import VectorView


class SharedVectorEnv(gymnasium.vector.VectorWrapper):
    def __init__(self, envs: gymnasium.vector.VectorEnv, teacher: Teacher) -> None:
        super().__init__(envs)
        workers: Any = envs.unwrapped
        require(
            hasattr(workers, "call"),
            "share_teacher needs separate workers: make them with vectorization_mode='sync', or "
            "keep the environment batched and use teachbench.BatchedCurriculum",
        )
        require(all(workers.call("has_wrapper_attr", "_open_queue")), UNWRAPPED)
        self._mode, self._ended = autoreset_mode(envs), np.zeros(envs.num_envs, bool)
        self._dispatcher = workers._teaching = Dispatcher(
            teacher,
            envs.num_envs,
            lambda slots: enumerate(workers.call("_collect_episodes")),
            lambda messages: workers.set_attr("_queued_task", messages),
            ahead=self._mode is AutoresetMode.SAME_STEP,
        )
        workers.call("_open_queue")

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        self._dispatcher.before_reset(mask := reset_mask(self, options))
        result = self.env.reset(seed=seed, options=options)
        self._dispatcher.after_reset(mask)
        self._ended = self._ended & ~mask
        return result

    def step(self, actions: Any) -> Any:
        due = self._ended & (self._mode is AutoresetMode.NEXT_STEP)
        if due.any():
            self._dispatcher.deliver(due)
        result = self.env.step(actions)
        self._ended = np.asarray(result[2]) | np.asarray(result[3])
        self._dispatcher.after_step(self._ended, restarted=due | self._dispatcher.ahead)
        return result


class _TaughtBatch:
    """Stands in for the batch of one of our own vector environments, which have no workers."""

    def __init__(self, batch: Batch, teacher: Teacher) -> None:
        batch = getattr(batch, "untaught", batch)  # A new teacher replaces the old.
        self.untaught, self.link = batch, LocalLink(teacher, batch.size)
        self.collector = Collector(batch, math.inf, lambda task: batch.read_task(task, teacher.rng))
        self.observations, self.render = batch.observations, batch.render
        self.start_options, self.is_reported = (), np.zeros(batch.size, bool)

    def read_task(self, value: Any, rng: np.random.Generator) -> Task:
        return self.link.sample()

    def start(self, slots: list[int], tasks: Sequence[Task]) -> None:
        self.collector.start(slots, tasks)
        self.is_reported[slots] = not self.link.is_paused

    def step(self, actions: np.ndarray, repeats: np.ndarray) -> Outcome:
        self.is_reported &= not self.link.is_paused
        outcome, ended = self.collector.step(actions, repeats)
        for slot, episode in ended.items():
            self.link.update(
                replace(episode, success=None) if self.is_reported[slot] else None, slot
            )
        return outcome

    def _pause(self, tests: Iterator[Task] | None) -> None:
        self.link.tests = tests


def _shared(envs: Any, teacher: Teacher) -> Any:
    ours = SharedVectorEnv, ServedVectorEnv
    while isinstance(envs, ours):  # A new teacher replaces the old.
        envs = envs.env
    is_free = not any(isinstance(layer, ours) for layer in layers_of(envs))
    require(is_free, "these environments share a teacher already, beneath another wrapper")
    inner: Any = envs.unwrapped
    if not isinstance(inner, VectorEnv):
        return SharedVectorEnv(envs, teacher)
    inner.batch = vars(inner)["_teaching"] = cast(Batch, _TaughtBatch(inner.batch, teacher))
    return envs


def share_teacher(
    envs: Any,
    teacher: Teacher,
    *,
    learner: Learner | None = None,
    probe_env: Any = None,
    budget: int | str | None = None,
) -> Any:
    """Give all the workers of a vector environment one teacher, and give the teacher its services.

    Where workers reset within a step, as Stable-Baselines3's do, each holds its next task in
    advance. A task is then chosen one episode before it is played. A simulator that steps
    all its environments as arrays has no workers, and takes a `BatchedCurriculum` instead.

    Args:
        envs: Gymnasium's `SyncVectorEnv` or `AsyncVectorEnv`, in any autoreset mode, or
            Stable-Baselines3's `DummyVecEnv` or `SubprocVecEnv`. Each worker's environment must
            hold a CurriculumWrapper, at any depth. teachbench's own vector environments need no
            wrapper.
        teacher: Stays in this process, and replaces any that the workers were given.
        learner: Your learner on a Gymnasium vector environment, for teachers that need its values
            or probes. It must act on the very observations that `envs` gives.
        probe_env: One more environment made like a worker's, CurriculumWrapper included, where the
            learner plays tasks without learning. A list of them plays several tasks at once.
        budget: The steps that training will take in all, by which teachers pace themselves. Those
            that the teacher has counted already, as before it was saved, are part of it.

    Returns:
        The vector environment to use in place of `envs`.
    """
    is_served = any(each is not None for each in (learner, probe_env, budget))
    if hasattr(envs, "env_method"):
        from teachbench.wrappers.sb3 import teach_in_place

        remedy = "give probe_env and budget to teachbench.TeacherCallback, which is the learner"
        require(not is_served, f"with Stable-Baselines3's environments, {remedy}")
        teach_in_place(envs.unwrapped, teacher)
        return envs
    if not isinstance(envs, gymnasium.vector.VectorEnv):
        raise InputError(
            f"share_teacher takes a vector environment, not a {type(envs).__name__}; for a batched "
            "simulator, use teachbench.BatchedCurriculum"
        )
    if not is_served:
        return _shared(envs, teacher)
    services = LearnerServices(teacher, learner, view := VectorView(envs), probe_env, budget)
    if probe_env is not None:
        check_probes_see_alike(view)
    shared = _shared(envs, teacher)
    services.links = [link := shared.unwrapped._teaching.link]
    teacher.services = services
    return ServedVectorEnv(shared, link, services)
