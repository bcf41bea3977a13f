"""A teacher's services in a user's own loop, by the harness's own Collector and Recorder."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space

from teachbench.errors import InputError, require
from teachbench.interfaces import CutTrajectory, Policy, Trajectory
from teachbench.knowledge import is_success
from teachbench.rollout.collector import Collector, probe_limit
from teachbench.settings import parse_count
from teachbench.tasks import Episode, Estimates, Task
from teachbench.teachers import Teacher
from teachbench.wrappers.learner import Learner
from teachbench.wrappers.probes import ProbeBatch
from teachbench.wrappers.view import View

_OWN_RUNS = "which only teachbench's own runs have: see teachbench.gym_profile"
_REMEDY = (
    "use teachbench.share_teacher(envs, teacher, learner=teachbench.Learner({}){}), or "
    "Stable-Baselines3 with callback=teachbench.TeacherCallback(model, teacher{})"
)
_PROBE_ENV = ", probe_env=..."
_SERVICES = {
    "rival": f"a second student, {_OWN_RUNS}",
    "classroom": f"a classroom, {_OWN_RUNS}",
    "guide": f"a guide, {_OWN_RUNS}",
    "guide_values": f"a guide's values, {_OWN_RUNS}",
    "frozen_student": f"a frozen copy of the student, {_OWN_RUNS}",
    "step_limit": f"a step limit for each task, {_OWN_RUNS}",
    "positions": f"positions along a track, {_OWN_RUNS}",
    "probe": "to play tasks without learning: " + _REMEDY.format("act", _PROBE_ENV, _PROBE_ENV),
    "preview": "its tasks' first observations: " + _REMEDY.format("...", _PROBE_ENV, _PROBE_ENV),
    "values": "a critic's estimates: " + _REMEDY.format("value=...", "", ""),
    "critic": "a critic: " + _REMEDY.format("value=...", "", ""),
    "trajectories": "whole episodes: " + _REMEDY.format("...", "", ""),
}


def check_services(teacher: Teacher, offered: Sequence[str]) -> None:
    for service, remedy in _SERVICES.items():
        if service in teacher.requires and service not in offered:
            raise InputError(f"{type(teacher).__name__} needs {remedy}")


def judged(episode: Episode, teacher: Teacher) -> Episode:
    """Where the wrapper has no rule for success, the threshold that the teacher knows decides."""
    threshold = teacher.knowledge.success_threshold
    if episode.success is not None or threshold is None:
        return episode
    return replace(episode, success=is_success(episode.total_reward, threshold, episode.task))


def read_budget(budget: int | str | None) -> int | None:
    steps = None if budget is None else parse_count(budget, "budget")
    require(steps is None or steps >= 1, f"budget must be at least 1 step, not {budget}")
    return steps


class LearnerServices:
    """A teacher's Services. Whoever steps the environment counts steps, and passes `held` on."""

    def __init__(
        self,
        teacher: Teacher,
        learner: Learner | None,
        view: View,
        probe_env: Any,
        budget: int | str | None,
    ) -> None:
        require(isinstance(teacher, Teacher), f"give a teacher, not {teacher!r}")
        require(isinstance(learner, Learner | None), "learner must be a teachbench.Learner")
        offered = ["trajectories", *(["preview"] if probe_env is not None else [])]
        offered += ["critic", "values"] if learner and learner.value else []
        offered += ["probe"] if learner and learner.act and probe_env is not None else []
        check_services(teacher, offered)
        self.teacher, self.view, self.total = teacher, view, read_budget(budget)
        self._learner = learner
        self.batch = None if probe_env is None else ProbeBatch(probe_env, view)
        if self.batch and learner and learner.act:
            require(
                learner._takes_masks or not self.batch.has_masks,
                "probe_env has action_masks(), which probes would ignore: give the learner's act "
                "an argument `masks`",
            )
        self.gives_values = "values" in teacher.requires
        self.gives_trajectories = "trajectories" in teacher.requires
        self.links: list[Any] = []
        """Those of the environment that the learner trains on."""
        self.held: list[tuple[int, Episode | None]] = []
        """The slots whose episodes are over, each with what the teacher is to hear, if anything."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled or copied teacher leaves the learner and its workers behind."""
        return type(None), ()

    @property
    def learner(self) -> Learner:
        if self._learner is None:
            raise InputError("this teacher needs the learner: give share_teacher one")
        return self._learner

    def count(self, name: str) -> int:
        """Return one of the counts of steps, which are kept in the teacher to be saved with it."""
        return self.teacher._step_counts.get(name, 0)

    def set_count(self, name: str, steps: int) -> None:
        self.teacher._step_counts = {**self.teacher._step_counts, name: steps}

    def add_steps(self, name: str, steps: int) -> None:
        self.set_count(name, self.count(name) + steps)

    @property
    def steps(self) -> int:
        return self.count("trained") + self.count("scouting")

    @property
    def budget(self) -> int:
        if self.total is None:
            name = type(self.teacher).__name__
            raise InputError(f"{name} paces itself by the total steps: give share_teacher a budget")
        return self.total

    def _probe_limit(self) -> int:
        return probe_limit(self.budget)

    def note_step(self, is_paused: bool) -> None:
        """Called before each step of the learner's environment, by whomever."""

    def hold(self, slot: int, episode: Episode | None) -> None:
        self.held.append((slot, episode))

    def spaces(self) -> tuple[Space, Space]:
        return self.view.row_space, self.view.action_space

    def _values(self, rows: Any, state: Any = None, is_first: bool = True) -> tuple[Any, Any]:
        starts = np.full(len(rows), is_first)
        values, state = self.learner._call("value", self.view.batch(rows), state, starts)
        return values.astype(float).ravel(), state

    def critic(self, observations: np.ndarray) -> np.ndarray:
        return self.view.unscaled(self._values(observations)[0] / self.learner.reward_scale)

    def _values_along(self, episodes: list[np.ndarray]) -> list[np.ndarray]:
        """With memory, the episodes are replayed side by side."""
        lengths = list(map(len, episodes))
        if not self.learner.recurrent:
            return np.split(self._values(np.concatenate(episodes))[0], np.cumsum(lengths)[:-1])
        table, state = np.zeros((len(episodes), max(lengths))), None
        for t in range(max(lengths)):
            rows = [each[min(t, len(each) - 1)] for each in episodes]
            table[:, t], state = self._values(rows, state, is_first=t == 0)
        return [row[:length] for row, length in zip(table, lengths, strict=True)]

    def appraise(self, trajectories: Sequence[Trajectory]) -> list[Estimates]:
        along = self._values_along([each.observations for each in trajectories])
        estimates = []
        for values, each in zip(along, trajectories, strict=True):
            bootstraps = self.learner.bootstrap_timeouts or isinstance(each, CutTrajectory)
            last = values[-1] if bootstraps and not each.terminated else 0
            estimates.append(self.estimates(np.append(values[:-1], last), each.rewards))
        return estimates

    def estimates(self, values: Any, rewards: Any) -> Estimates:
        learner = self.learner
        return Estimates(
            values=np.array(values, float),
            rewards=learner.reward_scale * np.array(rewards, float),
            gamma=learner.gamma,
            gae_lambda=learner.gae_lambda,
        )

    def _probes(self) -> ProbeBatch:
        if self.batch is None:
            raise InputError("to show or play tasks without learning, give a probe_env")
        self.batch.check_own()
        return self.batch

    def preview(self, tasks: Sequence[Task]) -> np.ndarray:
        require(len(tasks), "preview needs at least one task")
        batch, rows = self._probes(), []
        for task in tasks:
            batch.start([0], [task])
            rows.append(batch.observations[0].copy())
        return np.array(rows)

    def _policy(self, batch: ProbeBatch) -> Policy:
        learner, state = self.learner, None
        takes_masks = learner._takes_masks

        def act(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
            nonlocal state
            more = {"masks": batch.masks()} if takes_masks else {}
            actions, state = learner._call("act", self.view.batch(rows), state, starts, **more)
            return actions

        return act

    def probe(self, tasks: Sequence[Task]) -> list[Episode]:
        scout = Collector(batch := self._probes(), math.inf)
        scout.record(for_critic=self.gives_values, for_teacher=self.gives_trajectories)
        episodes = scout.play(self._policy(batch), tasks, 1, self._probe_limit())
        self.add_steps("scouting", sum(episode.length for episode in episodes))
        if self.gives_values:
            episodes = scout.with_estimates(episodes, self.appraise)
        return [judged(episode, self.teacher) for episode in episodes]
